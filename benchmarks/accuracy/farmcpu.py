"""Counts the planted and the false loci that FarmCPU finds here and in PANICLE.

    python -m benchmarks.accuracy.farmcpu GENOTYPES FOLDER REPLICATES SEED PANICLE_PYTHON [QTN_P]

Traits alternate between 10 loci (50% of the variance) and 20 loci (60%, and 10% polygenic), and between
3 principal components and none. A SNP past Bonferroni finds a locus within 1 Mb; other such SNPs are false,
and count once per megabase. FOLDER keeps the traits and PANICLE's p-values.
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.accuracy.planted_panels import read_genotypes, reader, scaled

WINDOW, MAX_LOCI = 1_000_000, 20


def plant(source: Path, folder: Path, replicates: int, seed: int) -> None:
    panel, rng = read_genotypes(source), np.random.default_rng(seed)
    x = panel["dosages"].astype(np.float32)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(min=1e-6)
    traits, planted = [], np.full((replicates, MAX_LOCI), -1)
    for index in range(replicates):
        size, share, polygenic = (20, 0.6, 0.1) if index % 2 else (10, 0.5, 0)
        loci = planted[index, :size] = rng.choice(len(x), size, replace=False)
        y = scaled(rng.normal(size=size) @ x[loci], share)
        y += scaled(rng.standard_normal(len(x), np.float32) @ x, polygenic)
        traits.append(y + scaled(rng.normal(size=len(y)), 1 - share - polygenic))
    pcs = np.linalg.eigh((x.T @ x).astype(np.float64))[1][:, -3:].T
    n_pcs = 3 * (np.arange(replicates) // 2 % 2)
    np.savez(folder / "panel.npz", traits=traits, planted=planted, pcs=pcs, n_pcs=n_pcs, **panel)


def score(panel: dict[str, np.ndarray], p: np.ndarray) -> np.ndarray:
    """Return the found and the false loci of each replicate."""
    place, counts = panel["chrom"] * 10**10 + panel["pos"], []
    for own, planted in zip(p, panel["planted"], strict=True):
        hits = np.sort(place[own <= 0.05 / len(own)])
        is_near = np.abs(hits[:, None] - place[planted[planted >= 0]]) <= WINDOW
        false = hits[~is_near.any(axis=1)]
        counts.append((is_near.any(axis=0).sum(), (np.diff(false, prepend=-(10**10)) > WINDOW).sum()))
    return np.array(counts)


def ours(panel: dict[str, np.ndarray], stay_p: float) -> np.ndarray:
    from warehouse.stats.scan.farmcpu import Markers, farmcpu

    markers = Markers(
        reader(panel["dosages"]), panel["chrom"], panel["pos"].astype(float), len(panel["pcs"].T)
    )
    traits = zip(panel["traits"], panel["n_pcs"], strict=True)
    return 10 ** -np.array(
        [farmcpu(markers, y, panel["pcs"][:pcs], stay_p=stay_p).neg_log10_p for y, pcs in traits]
    )


def main(source: str, folder: str, replicates: str, seed: str, python: str, qtn_p: str = "0.001") -> None:
    if not Path(folder, "panicle.npz").exists():
        Path(folder).mkdir(parents=True, exist_ok=True)
        plant(Path(source).resolve(), Path(folder), int(replicates), int(seed))
        subprocess.run([python, Path(__file__).parents[1] / "peers/panicle_farmcpu.py", folder], check=True)
    panel, peer = dict(np.load(Path(folder, "panel.npz"))), np.load(Path(folder, "panicle.npz"))
    start, p = time.process_time(), ours(panel, float(qtn_p))
    seconds = time.process_time() - start
    own, other = score(panel, p), score(panel, peer["p"])
    print(f"{panel['dosages'].shape} SNPs and accessions; {(panel['planted'] >= 0).sum()} planted")
    print(f"warehouse: found, false {own.sum(axis=0)}; {seconds / len(p):.2f} CPU s a trait")
    print(f"PANICLE: found, false {other.sum(axis=0)}; {peer['seconds'] / len(p):.2f} CPU s a trait")
    print(
        f"Standard errors of the differences: {((own - other).std(axis=0, ddof=1) * len(p) ** 0.5).round(1)}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
