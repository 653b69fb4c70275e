"""Cross-validates the models of ΔΔG of `protein`. Run from the root:

    python -m benchmarks.accuracy.stability MEASUREMENTS [--profiles FOLDER] [--cache FOLDER]

MEASUREMENTS is a folder with proteins.faa and mutations.csv (protein, mutation, ddg; positive destabilises):
FireProtDB (Stourac et al. 2021), in the training and validation sets of ThermoMPNN (Dieckhaus et al. 2024).
--profiles is results_replication/ of github.com/compbiomed-unito/acdc-nn at 5b0bc4c, which has the
frequencies of amino acids among homologues. ESM-2 is measured if the extra `proteins` is installed.

Homologous proteins share a fold, and each outer fold chooses its penalty from the other nine.
"""

import argparse
import functools
import gzip
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from Bio import SeqIO
from Bio.SeqUtils import seq1
from scipy.linalg import solve
from scipy.sparse.csgraph import connected_components

from warehouse.analytics.genes.protein import esm
from warehouse.analytics.genes.protein.options import DEFAULT_ESM
from warehouse.analytics.shared.proteins.alignment import pairwise_aligner
from warehouse.stats.genes import stability
from warehouse.stats.genes.alignments import log_profile

ESM_MODELS = (DEFAULT_ESM, "facebook/esm2_t6_8M_UR50D")
MEMBRANE = ["1QJP", "1THQ"]  # the β-barrels OmpA and PagP, whose folding into lipid is another reaction
N_FOLDS, PENALTIES = 10, (30, 100, 300, 1000, 3000)
HOMOLOGY_SCORE = 70  # of a local alignment; the E-value is about 1e-5
MIN_PER_PROTEIN = 20  # mutations, for a correlation within one protein


@dataclass(frozen=True)
class Measurements:
    sequences: dict[str, str]
    rows: pl.DataFrame  # protein, mutation, ddg (negative destabilises), fold and weight

    def __getitem__(self, column):
        return self.rows[column].to_numpy()

    @property
    def changes(self):
        return stability.substitutions_of(self["mutation"])

    def by_protein(self):
        for name, sequence in self.sequences.items():
            is_own = self["protein"] == name
            yield name, sequence, is_own, stability.substitutions_of(self["mutation"][is_own])


def read_measurements(folder):
    """Each family has a weight of the root of its size, as two proteins have 40% of the mutations."""
    with (folder / "proteins.faa").open(encoding="utf-8") as file:
        sequences = {r.id: str(r.seq) for r in SeqIO.parse(file, "fasta") if r.id not in MEMBRANE}
    rows = pl.read_csv(folder / "mutations.csv").filter(~pl.col("protein").is_in(MEMBRANE))
    aligner, texts = pairwise_aligner("local", is_protein=True), sequences.values()
    are_alike = [[a < b and aligner.score(a, b) >= HOMOLOGY_SCORE for b in texts] for a in texts]
    family_of = dict(zip(sequences, connected_components(np.array(are_alike))[1].tolist(), strict=True))
    families = rows["protein"].replace_strict(family_of).to_numpy()
    sizes, filled = np.bincount(families), np.zeros(N_FOLDS)
    folds = np.zeros_like(sizes)
    for family in np.argsort(-sizes, kind="stable"):
        folds[family] = filled.argmin()
        filled[folds[family]] += sizes[family]
    weights = sizes[families] ** -0.5
    rows = rows.with_columns(-pl.col("ddg"), fold=folds[families], weight=weights / weights.mean())
    return Measurements(sequences, rows)


class Ridge:
    """Weighted ridge regressions that leave out some folds. The first feature is not penalised."""

    def __init__(self, features, measured):
        self.x, self.y, self.weights, self.folds = features, *(measured[c] for c in ("ddg", "weight", "fold"))
        self._weighted = features * self.weights[:, None]
        self._gram = self._weighted.T @ features
        self._path = functools.cache(self._path)

    def _path(self, left_out):
        is_out = np.isin(self.folds, list(left_out))
        gram = self._gram - self._weighted[is_out].T @ self.x[is_out]
        right, ridge = self._weighted[~is_out].T @ self.y[~is_out], np.diag(np.arange(len(gram)) > 0)
        return np.column_stack([solve(gram + size * ridge, right, assume_a="pos") for size in PENALTIES])

    def fit(self, *left_out):
        """Return the coefficients at the penalty that cross-validates best among the other folds."""
        losses = 0
        for fold in set(range(N_FOLDS)) - set(left_out):
            is_test = self.folds == fold
            errors = self.x[is_test] @ self._path(frozenset([*left_out, fold])) - self.y[is_test, None]
            losses += self.weights[is_test] @ errors**2
        return self._path(frozenset(left_out))[:, np.argmin(losses)]

    def slope(self, gains, *left_out):
        """Return the coefficient of a further feature, fitted to the residuals of the rows that have it."""
        is_used = ~np.isnan(gains) & ~np.isin(self.folds, left_out)
        weighted, residuals = (self.weights * gains)[is_used], self.y - self.x @ self.fit(*left_out)
        return weighted @ residuals[is_used] / (weighted @ gains[is_used])

    def held_out(self, gains=None):
        """Predict each row from the other folds."""
        predicted = np.zeros(len(self.y))
        for fold in range(N_FOLDS):
            values = self.x @ self.fit(fold)
            if gains is not None:
                values += self.slope(gains, fold) * np.nan_to_num(gains)
            predicted[self.folds == fold] = values[self.folds == fold]
        return predicted


def accuracy(predicted, measured, is_used=True):
    rows = measured.rows.with_columns(predicted=predicted, is_used=is_used).filter("is_used")
    r = pl.corr("predicted", "ddg")
    within = rows.filter(pl.len().over("protein") >= MIN_PER_PROTEIN).group_by("protein").agg(r=r)["r"]
    return rows.select(
        n=pl.len(),
        n_proteins=pl.n_unique("protein"),
        r=r.round(3),
        rmse=((pl.col("predicted") - pl.col("ddg")) ** 2).mean().sqrt().round(2),
        sd=pl.std("ddg").round(2),
        median_r_within=round(within.median(), 2),
    ).row(0, named=True)


def load_esm(name):
    return esm.LanguageModel(esm.cached_folder(name) or esm.download(name))


def embedded(model, measured, cache):
    key = hashlib.sha256(repr([model.sha256, measured.sequences, list(measured["mutation"])]).encode())
    path = cache and cache / f"{key.hexdigest()[:16]}.npz"
    if path and path.exists():
        return stability.Embedding(**np.load(path))
    parts = [(np.flatnonzero(own), *model.embed(text, c.places)) for _, text, own, c in measured.by_protein()]
    rows, *arrays = map(np.concatenate, zip(*parts, strict=True))
    embedding = stability.Embedding(*(array[np.argsort(rows)] for array in arrays))
    if path:
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(path, **embedding._asdict())
    return embedding


def _chains(folder):
    """Yield the sequence and frequencies of each chain that has a profile."""
    for path in sorted(folder.glob("profiles/*.prof.gz")):
        if (structure := folder / "pdbs" / f"{path.name[:4]}.pdb.gz").exists():
            lines = gzip.decompress(structure.read_bytes()).decode().partition("\nENDMDL")[0].splitlines()
            atoms = (
                line for line in lines if line[:4] + line[12:16] + line[21:22] == f"ATOM CA {path.name[4]}"
            )
            residues = {line[22:27]: seq1(line[17:20]) for line in atoms}
            if len(frequencies := np.loadtxt(path, skiprows=1, usecols=range(1, 21))) == len(residues):
                yield "".join(residues.values()), frequencies


def profile_scores(folder, measured):
    """Return the profile's feature and its plain log2 odds; NaN unless a chain is 90% identical."""
    chains, aligner = dict(_chains(folder)), pairwise_aligner("local", is_protein=True)
    gains, odds = np.full((2, len(measured.rows)), np.nan)
    for _, sequence, is_own, changes in measured.by_protein():
        words = {sequence[at : at + 6] for at in range(len(sequence))}
        chain = max(chains, key=lambda text: sum(text[at : at + 6] in words for at in range(len(text))))
        alignment = aligner.align(sequence, chain)[0]
        if alignment.counts().identities >= 0.9 * len(sequence.replace("X", "")):
            ours, theirs = alignment.indices[:, (alignment.indices >= 0).all(axis=0)]
            frequencies = np.zeros((len(sequence), 20))
            frequencies[ours] = chains[chain][theirs]
            gains[is_own], logs = (
                stability.profile_feature(changes, sequence, frequencies),
                log_profile(frequencies),
            )
            odds[is_own] = logs[changes.places, changes.new] - logs[changes.places, changes.old]
    return gains, np.where(np.isnan(gains), np.nan, odds)


def parse_arguments(description, *, needs_profiles):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measurements", type=Path)
    parser.add_argument("--profiles", type=Path, required=needs_profiles)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the embeddings")
    return parser.parse_args()


def main():
    arguments = parse_arguments(__doc__, needs_profiles=False)
    measured, has_profile = read_measurements(arguments.measurements), None
    ridge = Ridge(stability.substitution_features(measured.changes), measured)
    print("built-in", accuracy(ridge.held_out(), measured))
    if arguments.profiles:
        gains, odds = profile_scores(arguments.profiles, measured)
        has_profile = ~np.isnan(gains)
        print("    where there is a profile, without it", accuracy(ridge.held_out(), measured, has_profile))
        print("    with it", accuracy(ridge.held_out(gains), measured, has_profile))
        print("    profile_score alone: r", accuracy(odds, measured, has_profile)["r"])
    if not esm.is_installed():
        print("ESM-2 is not measured, as the extra `proteins` is not installed.")
        return
    for name in ESM_MODELS:
        embedding = embedded(load_esm(name), measured, arguments.cache)
        predicted = Ridge(stability.embedding_features(measured.changes, embedding), measured).held_out()
        scores = stability.log2_odds(measured.changes, embedding)
        print(name, accuracy(predicted, measured))
        print("    esm_score alone: r", accuracy(scores, measured)["r"])
        if has_profile is not None:
            print("    where there is a profile", accuracy(predicted, measured, has_profile))
            r = np.corrcoef(scores[has_profile], odds[has_profile])[0, 1]
            print(f"    esm_score with profile_score: r {r:.2f}")


if __name__ == "__main__":
    main()
