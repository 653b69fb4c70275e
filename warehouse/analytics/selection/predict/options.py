"""The options of `predict`."""

from dataclasses import dataclass
from typing import Annotated

from warehouse.analytics.shared import common, relationships
from warehouse.analytics.shared.trials.residual import ResidualOption
from warehouse.analytics.shared.values import ValueOptions
from warehouse.errors import UsageError
from warehouse.schema.analysis import Between, Needs


@dataclass(frozen=True, kw_only=True)
class Options(relationships.ChoiceOptions, ValueOptions, common.CommonOptions):
    min_reliability: Annotated[
        float | None,
        "Leave out accessions with less reliable BLUPs. Default: 0.02 if they are weighted, else 0.1.",
        Between(0, 1),
    ] = None  # type: ignore[assignment]
    dominance: Annotated[
        bool, "Also fit dominance, and give total genetic values beside breeding values.", Needs("genotypes")
    ] = False
    together: Annotated[
        tuple[str, ...], "Fit these traits in one model, so that each informs the others; repeat for each."
    ] = ()
    by_location: Annotated[bool, "Also predict a breeding value at each location."] = False
    formula: Annotated[
        str | None,
        'Fit the plots in one stage with this model, such as "y ~ trial + fa(location|G(accession), 2)".',
    ] = None
    residual: ResidualOption = None
    weighted: Annotated[
        bool, "Weight values by their precision, and keep the residual above their error, where it is known."
    ] = True
    folds: Annotated[int, "Folds of the cross-validation over accessions; 0 for none.", Between(0, 100)] = 5
    leave_family_out: Annotated[bool, "Also predict each family from all the others."] = False
    leave_trial_out: Annotated[bool, "Also predict each trial from all the others."] = False
    leave_year_out: Annotated[bool, "Also predict each year from all the others."] = False
    seed: Annotated[int, "Random seed for assigning accessions to folds.", Between(0)] = 1

    @property
    def is_one_stage(self) -> bool:
        return (
            self.formula is not None or self.residual is not None or self.by_location or bool(self.together)
        )

    @property
    def plot_schemes(self) -> list[str]:
        """The kinds of cross-validation that leave out some plots of an accession, and keep its others."""
        return [
            name for name, is_on in (("trial", self.leave_trial_out), ("year", self.leave_year_out)) if is_on
        ]


def check_options(options: Options) -> None:
    if options.folds == 1:
        raise UsageError("One fold leaves nothing to train on.", fix="Give --folds 2 or more, or 0 for none.")
    if options.plot_schemes and options.environment is not None:
        problem = f"--leave-{options.plot_schemes[0]}-out needs all trials."
        raise UsageError(problem, fix="Leave out --environment.")
    if options.is_one_stage and (options.environment is not None or not options.weighted):
        problem = "--together, --by-location, --formula and --residual fit all the plots, in one stage."
        raise UsageError(problem, fix="Leave out --environment and --no-weighted.")
    if len(options.together) == 1:
        raise UsageError("--together needs two traits or more.", fix="Write --together yield --together dm.")
    if options.formula is not None and (options.dominance or options.together or options.by_location):
        raise UsageError(
            "--formula is fitted as written, so --dominance, --together and --by-location cannot add to it.",
            fix='Write their terms, as in "yield + dm ~", (1|D(accession)) or fa(location|G(accession), 2).',
        )
    if options.together and options.by_location:
        raise UsageError("--by-location fits one trait at a time.", fix="Leave out --together.")
    if options.dominance and options.relationship == "pedigree":
        raise UsageError("Dominance is estimated from markers.", fix="Leave out --relationship pedigree.")
