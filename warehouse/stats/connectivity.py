"""How well trials are linked by the accessions that they share."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int64]


def shared_accessions(trials: Codes, accessions: Codes) -> NDArray[np.float32]:
    """Return the (trials, trials) numbers of accessions in common, leaving out those in one trial only."""
    n_trials = int(trials.max()) + 1
    one_trial = np.zeros(int(accessions.max()) + 1, np.int64)
    one_trial[accessions] = trials
    recurs = np.bincount(accessions, trials != one_trial[accessions]) > 0
    kept = recurs[accessions]
    grown = np.zeros((n_trials, recurs.sum()), np.float32)
    grown[trials[kept], np.cumsum(recurs)[accessions[kept]] - 1] = 1
    return grown @ grown.T


def linked_groups(is_linked: NDArray[np.bool_]) -> Codes:
    """Label each trial with the first trial of the group that links connect it to."""
    groups = np.full(len(is_linked), -1)
    for first in range(len(groups)):
        reached = np.array([first] if groups[first] < 0 else [], np.int64)
        while reached.size:
            groups[reached] = first
            reached = np.flatnonzero(is_linked[reached].any(axis=0) & (groups < 0))
    return groups
