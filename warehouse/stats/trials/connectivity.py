"""How well trials are linked by the accessions that they share."""

import numpy as np

from warehouse.genetics.arrays import Codes, Flags, Singles

FEW_TRIALS = 40


def shared_accessions(trials: Codes, accessions: Codes) -> Singles:
    """Return the (trials, trials) numbers of accessions in common, leaving out those in one trial only."""
    n_trials = int(trials.max()) + 1
    keys = np.sort(accessions * n_trials + trials)
    accession, trial = np.divmod(keys[np.diff(keys, prepend=-1) > 0], n_trials)
    sizes = np.bincount(accession)[accession]
    # Use a matrix product for accessions in many trials, such as checks. Count pairs for the others.
    is_wide = sizes > FEW_TRIALS
    columns = np.cumsum(np.diff(accession[is_wide], prepend=-1) > 0) - 1
    grown = np.zeros((n_trials, columns.max(initial=-1) + 1), np.float32)
    grown[trial[is_wide], columns] = 1
    shared = grown @ grown.T
    for size in range(2, min(n_trials, FEW_TRIALS) + 1):
        members = trial[sizes == size].reshape(-1, size)
        np.add.at(shared.ravel(), (members[:, :, None] * n_trials + members[:, None]).ravel(), np.float32(1))
    return shared


def linked_groups(is_linked: Flags) -> Codes:
    """Label each trial with the first trial of its connected group."""
    groups = np.full(len(is_linked), -1)
    for first in range(len(groups)):
        reached = np.array([first] if groups[first] < 0 else [], np.int64)
        while reached.size:
            groups[reached] = first
            reached = np.flatnonzero(is_linked[reached].any(axis=0) & (groups < 0))
    return groups
