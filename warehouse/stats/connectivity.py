"""How well trials are linked by the accessions that they share."""

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int64]


def shared_accessions(trials: Codes, accessions: Codes) -> NDArray[np.float32]:
    """Return the (trials, trials) numbers of accessions in common, leaving out those in one trial only."""
    n_trials = int(trials.max()) + 1
    accession, trial = np.divmod(np.unique(accessions * n_trials + trials), n_trials)
    recurs = np.bincount(accession)[accession] > 1
    kept, column = np.unique(accession[recurs], return_inverse=True)
    grown = np.zeros((n_trials, len(kept)), np.float32)
    grown[trial[recurs], column] = 1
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
