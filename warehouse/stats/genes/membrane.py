"""Finds membrane-spanning helices with a sliding window over a hydrophobicity scale."""

import numpy as np

from warehouse.genetics.arrays import Floats

# The transmembrane tendency of Zhao and London (2006). An unknown residue counts as the scale's mean.
TENDENCY = {
    "A": 0.38, "C": -0.30, "D": -3.27, "E": -2.90, "F": 1.98, "G": -0.19, "H": -1.44, "I": 1.97, "K": -3.46,
    "L": 1.82, "M": 1.40, "N": -1.62, "P": -1.44, "Q": -1.84, "R": -2.57, "S": -0.53, "T": -0.32, "V": 1.46,
    "W": 1.53, "Y": 0.49,
}  # fmt: skip
UNKNOWN = sum(TENDENCY.values()) / len(TENDENCY)
WINDOW = 19
MIN_LOOP, MAX_LOOP = 2, 60
STRONG, WEAK = 0.75, 0.35


def tendency_profile(protein: str) -> Floats:
    """Return the mean tendency of the window around each residue; NaN where the window passes an end."""
    profile = np.full(len(protein), np.nan)
    if len(protein) >= WINDOW:
        sums = np.convolve([TENDENCY.get(residue, UNKNOWN) for residue in protein], np.ones(WINDOW), "valid")
        profile[WINDOW // 2 : -(WINDOW // 2)] = sums.round(6) / WINDOW
    return profile


def helix_centres(profile: Floats) -> list[int]:
    """Return the 0-based centres of the non-overlapping windows with the largest total excess over WEAK.

    Helices in a bundle are often less hydrophobic than a single helix. Weak windows are therefore kept,
    but only in a run of windows (with loops of at most MAX_LOOP) that includes one of at least STRONG.
    """
    step, gains = WINDOW + MIN_LOOP, np.nan_to_num(profile - WEAK, nan=-1)
    best = np.zeros(len(profile) + step)  # the highest total from each centre on
    for at in range(len(profile) - 1, -1, -1):
        best[at] = max(best[at + 1], gains[at] + best[at + step])
    centres, at = [], 0
    while at < len(profile):
        if is_taken := best[at] > best[at + 1]:
            centres.append(at)
        at += step if is_taken else 1
    runs = np.split(centres, np.flatnonzero(np.diff(centres) > WINDOW + MAX_LOOP) + 1)
    return [centre for run in runs if len(run) and profile[run].max() >= STRONG for centre in run.tolist()]
