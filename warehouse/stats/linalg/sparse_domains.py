"""Divides the unknowns of a sparse symmetric matrix into domains that share no entry, and a shared rest.

The plots of many fields are too many to order together. Each field is a domain, along with the effects that
only its plots inform, and can be ordered alone.
"""

import numpy as np

from warehouse.genetics.arrays import Indices

MIN_DOMAIN = 24  # unknowns; fewer are ordered with the rest


def grow_domains(seeds: Indices, low: Indices, high: Indices) -> Indices:
    """Return each unknown's domain, or −1. One joins a domain if that has all of its neighbouring seeds."""
    lowest, highest = np.full(len(seeds), len(seeds)), np.full(len(seeds), -1)
    for ends, others in (low, high), (high, low):
        labels = seeds.take(others)
        is_beside_seed = labels >= 0
        np.minimum.at(lowest, ends[is_beside_seed], labels[is_beside_seed])
        np.maximum.at(highest, ends[is_beside_seed], labels[is_beside_seed])
    domains = np.where((seeds < 0) & (lowest == highest), highest, seeds)
    for may_leave in seeds < 0, seeds >= 0:
        first, second = domains.take(low), domains.take(high)
        is_across = (first != second) & (first >= 0) & (second >= 0)
        ends = np.concatenate([low[is_across], high[is_across]])
        domains[ends[may_leave.take(ends)]] = -1
    return np.where(np.bincount(domains + 1).take(domains + 1) >= MIN_DOMAIN, domains, -1)
