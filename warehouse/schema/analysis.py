"""The records that declare an analysis to the runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from warehouse.errors import DataError
from warehouse.notes import Note
from warehouse.schema.plot_choice import PlotChoice

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import NDArray

    from warehouse.genetics.genotypes import Genotypes


@dataclass(frozen=True)
class Between:
    """Annotates an option with its inclusive range."""

    low: float
    high: float = float("inf")


class NamesOrFile:
    """Annotates an option that takes names, or the path of a file of names."""


@dataclass(frozen=True)
class ResultOf:
    """Annotates an option that names results of another analysis. A study runs those first."""

    analysis: str
    is_prefixed: bool = False  # only the values ANALYSIS and ANALYSIS:NAME refer to a result

    def result_name(self, value: str) -> str | None:
        if not self.is_prefixed:
            return value
        prefix, _, name = value.partition(":")
        return name or "default" if prefix == self.analysis else None


@dataclass(frozen=True)
class RunsAfter:
    """Annotates a flag that may read this result. A study runs it first, and continues if it fails."""

    analysis: str
    name: str


@dataclass(frozen=True)
class Needs:
    """Annotates an option that needs a kind of data (see `runs.needs`) if it is set, or set to `value`."""

    kind: str
    value: str | None = None


@dataclass(frozen=True)
class LimitsPlots:
    """Annotates a flag that makes so many results that a run draws only the first ones."""

    max_results: int
    advice: str  # how to draw the others


@dataclass(frozen=True)
class Read:
    """A request for the rows of a view that have the given values.

    `genotypes`, `raw_calls` and `genome` return objects of a dataset. `file` returns the path `name`.
    A table of the very result that is being made returns a function, which fetches the rows of the result
    that it replaces. They are history and not an input, so they never make it stale.
    `plot_choice` returns the choice of plots behind a result of the analysis `attribute`.
    `plots` limits a view of plots, or a result that is made from them. By default it is the run's own choice.
    """

    view: str
    trait: str | None = None
    name: str | None = None
    dataset: str | None = None
    attribute: str | None = None
    plots: PlotChoice | None = None


@dataclass(frozen=True)
class RawCalls:
    """The result of reading `raw_calls`. Its variants also have raw_r2, the file's imputation quality."""

    genotypes: "Genotypes"
    is_stranded: bool
    is_oriented: bool


@dataclass(frozen=True)
class NewCalls:
    sites: "pl.DataFrame"  # variant, chrom, pos, ref, alt, ploidy and r2
    call: "NDArray[Any]"  # (variants, samples), as is dosage
    dosage: "NDArray[Any]"
    phase: "NDArray[Any] | None" = None  # as in `Calls`
    phase_sets: "NDArray[Any] | None" = None


@dataclass(frozen=True)
class NewDataset:
    """A dataset that a run derives from another. Its blocks are computed while they are stored."""

    name: str
    origin: str
    samples: "pl.DataFrame"  # sample and accession
    n_variants: int
    blocks: Iterator[NewCalls]


@dataclass(frozen=True)
class Result:
    tables: dict[str, "pl.DataFrame"]
    notes: Sequence[Note]
    dataset: NewDataset | None = None


Reader = Callable[[Read], Any]
Outcomes = Iterator[tuple[str, Result | DataError]]


def limited(read: Reader, plots: PlotChoice) -> Reader:
    """Return a reader with another default choice of plots. An empty choice reads all plots."""
    return lambda wanted: read(replace(wanted, plots=plots) if wanted.plots is None else wanted)


def plots_behind(analysis: str, trait: str, name: str, read: Reader) -> Reader:
    """Return a reader of the plots and checks that a stored result was made from."""
    return limited(read, read(Read("plot_choice", trait=trait, name=name, attribute=analysis)))


@dataclass(frozen=True)
class Analysis:
    """An analysis has two steps, so that its inputs are recorded and several traits can share work.

    `gather(options, trait, read)` returns one trait's inputs. `read` is its only access to the data.
    `compute(options, inputs_by_trait)` yields each trait with its result or its error.
    `traits(options, read)` lists the results of a run. By default these are the chosen numeric traits.
    A joint analysis has a single result, whose trait is "".
    `implied` maps result names to the options that they imply. Such results are computed on demand.
    `defaults_from_data(options, given, read)` returns options that are recorded as if they had been given.
    `fallbacks` maps the code of a note, which says that something optional was lacking, to a function of the
    options. Once the thing is there, that returns the reason why a result with the note is stale.
    """

    options: type
    gather: Callable[[Any, str, Reader], Any]
    compute: Callable[[Any, Mapping[str, Any]], Outcomes]
    writes: tuple[str, ...]  # the main table first
    revision: int
    revision_reason: str = ""  # what this revision does differently, shown as the reason for staleness
    traits: Callable[[Any, Reader], list[str]] | None = None
    is_joint: bool = False
    implied: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    defaults_from_data: Callable[[Any, Mapping[str, Any], Reader], Mapping[str, Any]] | None = None
    fallbacks: Mapping[str, Callable[[Any], str | None]] = field(default_factory=dict)
