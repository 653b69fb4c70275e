"""Finds a well-filled block of an accession-by-environment table."""

from dataclasses import dataclass

import numpy as np

from warehouse.genetics.arrays import Flags, Places

TOLERANCE = 1e-9  # so that 7 of 10 meets 0.7


@dataclass(frozen=True)
class Core:
    accessions: Places
    environments: Places
    df: int  # of the interaction: filled cells - accessions - environments + 1


def core_of(grown: Flags, environments: Places, coverage: float) -> Core:
    """Take the accessions grown in a share `coverage` of these environments.

    While some environment has less than that share of them, drop the accessions missing from the emptiest.
    """
    block = grown[:, environments]
    accessions = np.flatnonzero(block.sum(axis=1) >= coverage * len(environments) - TOLERANCE)
    while (counts := block[accessions].sum(axis=0)).min() < coverage * len(accessions) - TOLERANCE:
        accessions = accessions[block[accessions, counts.argmin()]]
    return Core(accessions, environments, int(counts.sum()) - len(accessions) - len(environments) + 1)


def find_core(grown: Flags, coverage: float, min_accessions: int, min_environments: int) -> Core | None:
    """Return the core with the most degrees of freedom that a greedy search finds, if any is large enough.

    The search starts from each environment that is in no earlier core. It repeatedly adds the environment
    that has most of the core's accessions. Ties go to the first.
    """

    def is_usable(core: Core) -> bool:
        return len(core.accessions) >= min_accessions and len(core.environments) >= min_environments

    everywhere = np.arange(grown.shape[1])
    if len((whole := core_of(grown, everywhere, coverage)).accessions) == len(grown):
        return whole if is_usable(whole) else None
    recurring = np.flatnonzero(grown.sum(axis=1) >= coverage * min_environments - TOLERANCE)
    grown = np.asfortranarray(grown[recurring])
    found, is_covered = [core_of(grown, everywhere, coverage)], np.zeros(len(everywhere), bool)
    for seed in np.argsort(-grown.sum(axis=0), kind="stable"):
        cores = [] if is_covered[seed] else _grow(grown, seed, coverage, min_accessions)
        if candidates := list(filter(is_usable, cores)):
            found.append(max(candidates, key=lambda core: core.df))
            is_covered[found[-1].environments] = True
    best = max(filter(is_usable, found), key=lambda core: core.df, default=None)
    return best and Core(recurring[best.accessions], best.environments, best.df)


def _grow(grown: Flags, seed: int, coverage: float, min_accessions: int) -> list[Core]:
    cores = [core_of(grown, np.array([seed]), coverage)]
    while len((last := cores[-1]).accessions) >= min_accessions and len(cores) < grown.shape[1]:
        shared = grown[last.accessions].sum(axis=0)
        shared[last.environments] = -1
        cores.append(core_of(grown, np.sort(np.append(last.environments, shared.argmax())), coverage))
    return cores
