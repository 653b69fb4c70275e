"""The options of `impute`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from warehouse.analytics.shared.common import ResultOptions
from warehouse.errors import UsageError
from warehouse.schema.analysis import Between
from warehouse.schema.file_options import InputFile


@dataclass(frozen=True, kw_only=True)
class Options(ResultOptions):
    name: Annotated[str, "The same as --into: the result has the name of its dataset."] = "default"
    dataset: Annotated[str | None, "Genotype dataset to impute. Needed only if there are several."] = None
    into: Annotated[str | None, "Name of the new dataset. Default: DATASET_imputed."] = None
    method: Annotated[
        Literal["knn", "beagle"], "knn is the built-in LD-kNN; beagle also phases, and needs Beagle 5."
    ] = "knn"
    reference: Annotated[
        str | None, "Phased VCF as a reference panel for Beagle. Its other variants are added.", InputFile
    ] = None
    chromosome: Annotated[tuple[str, ...], "Impute this chromosome alone; repeat for several."] = ()
    min_call_rate: Annotated[float, "Lowest call rate of a variant to impute.", Between(0, 1)] = 0.2
    hide: Annotated[float, "Share of the calls to hide in the test of accuracy.", Between(0.001, 0.5)] = 0.05
    effective_size: Annotated[int, "Effective population size for Beagle (its ne).", Between(1)] = 100_000
    seed: Annotated[int, "Seed for the hidden calls and for Beagle.", Between(0, 2**31 - 1)] = 1

    def __post_init__(self) -> None:
        if self.reference is not None and self.method != "beagle":
            raise UsageError("Only Beagle takes a reference panel.", fix="Add --method beagle.")
        into = self.name if self.name != "default" else self.dataset and f"{self.dataset}_imputed"
        if self.into is not None:
            if self.name not in ("default", self.into):
                raise UsageError("--name and --into both name the new dataset.", fix="Give one of them.")
            into = self.into
        if into is not None:
            object.__setattr__(self, "into", into.strip())
            object.__setattr__(self, "name", into.strip())
