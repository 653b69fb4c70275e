"""Counts the planted and the false loci that FarmCPU finds here and in PANICLE.

    python -m benchmarks.accuracy.farmcpu GENOTYPES FOLDER REPLICATES SEED PANICLE_PYTHON [QTN_P]

Traits alternate between 10 loci (50% of the variance) and 20 loci (60%, and 10% polygenic), and between
3 principal components and none. A SNP past Bonferroni finds a locus within 1 Mb; other such SNPs are false,
and count once per megabase. Twenty more traits have no locus: they alternate between noise and a polygenic
trait (50%, from all SNPs). FOLDER keeps the traits and PANICLE's p-values.
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy.planted_panels import read_genotypes, reader, scaled
from warehouse.stats.scan import farmcpu
from warehouse.stats.scan.association import null_model_of, summed_scanner
from warehouse.stats.scan.calibration import Calibration
from warehouse.stats.scan.scanner import Method

WINDOW, MAX_LOCI, NULL_TRAITS = 1_000_000, 20, 20


def plant(source: Path, folder: Path, replicates: int, seed: int) -> None:
    panel, rng = read_genotypes(source), np.random.default_rng(seed)
    x = panel["dosages"].astype(np.float32)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True).clip(min=1e-6)
    traits, planted = [], np.full((replicates + NULL_TRAITS, MAX_LOCI), -1)
    for index in range(replicates):
        size, share, polygenic = (20, 0.6, 0.1) if index % 2 else (10, 0.5, 0)
        loci = planted[index, :size] = rng.choice(len(x), size, replace=False)
        y = scaled(rng.normal(size=size) @ x[loci], share)
        y += scaled(rng.standard_normal(len(x), np.float32) @ x, polygenic)
        traits.append(y + scaled(rng.normal(size=len(y)), 1 - share - polygenic))
    for share in [0, 0.5] * (NULL_TRAITS // 2):
        background = scaled(rng.standard_normal(len(x), np.float32) @ x, share)
        traits.append(background + scaled(rng.normal(size=len(background)), 1 - share))
    pcs = np.linalg.eigh((x.T @ x).astype(np.float64))[1][:, -3:].T
    n_pcs = 3 * (np.arange(len(traits)) // 2 % 2)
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
    dosages, n, scores = reader(panel["dosages"]), len(panel["pcs"].T), []
    markers = farmcpu.Markers(dosages, panel["chrom"], panel["pos"].astype(float), n)
    scanner = summed_scanner(dosages, [np.arange(markers.n_snps)], (1, n), Method(loco=False))
    for y, n_pcs in zip(panel["traits"], panel["n_pcs"], strict=True):
        pcs = panel["pcs"][:n_pcs]
        model = partial(null_model_of, scanner, y, Calibration(), scanner.fixed_effects(pcs), None)
        qtns = farmcpu.confirmed(farmcpu.search(markers, y, pcs, stay_p=stay_p).qtns, model, markers.n_snps)
        scores.append(farmcpu.final_scan(markers, y, pcs, qtns).neg_log10_p)
    return 10 ** -np.array(scores)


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
    for name, counts, cpu in (("warehouse", own, seconds), ("PANICLE", other, peer["seconds"])):
        noise, polygenic = counts[-NULL_TRAITS:, 1].reshape(-1, 2).sum(axis=0)
        print(f"{name}: found, false {counts[:-NULL_TRAITS].sum(axis=0)}; {cpu / len(p):.2f} CPU s a trait")
        print(f"  false loci without a planted one: {noise} in noise, {polygenic} in polygenic traits")
    differences = (own - other)[:-NULL_TRAITS]
    errors = differences.std(axis=0, ddof=1) * len(differences) ** 0.5
    print(f"Standard errors of the differences: {errors.round(1)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
