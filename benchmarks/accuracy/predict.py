"""Default predictions against the truth, in simulated breeding programmes with markers and a pedigree.

Run as: python -m benchmarks.accuracy.predict SIMULATOR [--seeds N] [--only PROGRAMME...] [--command PATH]
SIMULATOR is the path of programme.py, whose preset `small` each programme varies. --command scores
another installation, such as an earlier release, on the same data.
"""

import argparse
import io
import runpy
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from tests.support import vcf_text


@dataclass(frozen=True)
class Variation:
    years: int = 9
    years_of_gain: tuple[int, ...] = tuple(range(99))  # in the other years, the parents are founders
    lost_years: int = 0  # at the start, whose records are missing
    is_one_site: bool = False
    checks: int = 4
    is_inbred: bool = False  # doubled haploids
    ploidy: int = 2
    snps: int | None = None  # that are genotyped; by default, all


PROGRAMMES = {
    "steady-gain": Variation(),
    "no-gain": Variation(years_of_gain=()),
    "uneven-gain": Variation(years_of_gain=(3, 4, 5, 8)),
    "one-year": Variation(years=3, lost_years=2),
    "one-site": Variation(is_one_site=True),
    "two-checks": Variation(checks=2),
    "late-records": Variation(lost_years=4),
    "inbred-lines": Variation(is_inbred=True),
    "tetraploids": Variation(ploidy=4),
    "few-snps": Variation(snps=20),
}


def simulate(simulator, variation, seed):
    """Return the simulator's programme after its last year."""
    names = runpy.run_path(str(simulator))
    settings, rng = names["gamete"].__globals__, np.random.default_rng(seed)
    gamete, founders, n_founders = names["gamete"], names["founder_haplotypes"], names["FOUNDERS"]
    settings["CHECKS"] = variation.checks
    if variation.is_inbred:
        settings["founder_haplotypes"] = lambda *given: founders(*given)[:, [0, 0]]
    elif variation.ploidy == 4:
        settings["founder_haplotypes"] = lambda *given: np.hstack([founders(*given), founders(*given)])
        settings["gamete"] = lambda rng, parent, morgans: [
            gamete(rng, parent[pair], morgans) for pair in rng.permutation(4).reshape(2, 2)
        ]

    class Varied(names["Programme"]):
        def cross(self, parents, year):
            if year - names["FIRST_YEAR"] not in variation.years_of_gain:
                parents = rng.choice(n_founders, self.preset.parents, replace=False).tolist()
            born = super().cross(parents, year)
            for i in born:
                self.haplotypes[i] = self.haplotypes[i].reshape(variation.ploidy, *self.morgans.shape)
                if variation.is_inbred:
                    self.haplotypes[i] = np.array([gamete(rng, self.haplotypes[i], self.morgans)] * 2)
                self.values[i] = self.value_of(self.haplotypes[i])
            return born

        def value_of(self, haplotypes):
            return super().value_of(haplotypes.reshape(-1, *self.morgans.shape))

        def grow(self, stage, clones, year, site, replicates, by_year):
            if not variation.is_one_site:
                super().grow(stage, clones, year, site, replicates, by_year)
            elif not self.plots or not self.plots[-1][0].startswith(f"{stage}{year}"):
                super().grow(stage, clones, year, 0, replicates, by_year)

    programme = Varied(replace(names["PRESETS"]["small"], years=variation.years), rng)
    programme.run()
    if variation.is_one_site:  # its merit is that at the only site
        for values in programme.values:
            values[0] += names["BY_LOCATION"][0] * programme.loadings[0] @ values[2:]
    return programme


def write(programme, variation, folder):
    """Write the files, and return the truth."""
    columns = ["trial", "year", "location", "rep", "block", "row", "col", "accession", "entryType", "yield"]
    plots = pl.DataFrame([row[:-1] for row in programme.plots], columns, orient="row")
    plots = plots.filter(pl.col("year") >= pl.min("year") + variation.lost_years)
    plots.write_csv(folder / "trials.csv")
    parents = pl.DataFrame(programme.parents, dict.fromkeys(["female", "male"], pl.String), orient="row")
    parents.insert_column(0, pl.Series("accession", programme.names)).write_csv(folder / "pedigree.csv")
    truth = pl.DataFrame({"accession": programme.names, "cohort": programme.cohorts})
    truth = truth.with_columns(
        truth=4 * np.array(programme.values)[:, 0],
        is_tested=pl.col("accession").is_in(plots["accession"].implode()),
        is_last=pl.col("cohort") == pl.max("cohort"),
        is_genotyped=(pl.col("cohort") > pl.max("cohort") - 6).fill_null(
            pl.int_range(pl.len()) < variation.checks
        ),
    )
    genotyped = np.flatnonzero(truth["is_genotyped"])
    dosages = np.array([programme.haplotypes[i].sum(axis=0) for i in genotyped])
    ploidy, snps = variation.ploidy, np.argwhere(~programme.is_qtl)
    calls = np.array(["/".join("0" * (ploidy - n) + "1" * n) for n in range(ploidy + 1)])
    lines = [
        f"{chrom + 1} {locus + 1} . A G . . . GT {' '.join(calls[dosages[:, chrom, locus]].tolist())}"
        for chrom, locus in snps[:: len(snps) // (variation.snps or len(snps))]
    ]
    (folder / "snps.vcf").write_text(
        vcf_text(truth["accession"][genotyped].to_list(), lines), encoding="utf-8"
    )
    return truth


def score(command, folder, truth, folds):
    def run(*arguments):
        words = [command, *arguments]
        return subprocess.run(words, cwd=folder, capture_output=True, check=True).stdout

    def table(query):
        return pl.read_csv(io.BytesIO(run("sql", query, "--format", "csv")), infer_schema_length=None)

    run("init", ".")
    run("load", "trials.csv", "pedigree.csv", "snps.vcf")
    run("run", "predict", "--no-plots", "--folds", str(folds))
    rows = table("select accession, gebv, pev from breeding_values").join(truth, "accession")
    error = pl.col("gebv") - pl.col("truth")
    is_base = pl.col("is_tested") | pl.col("is_genotyped")  # gebv and pev are about the mean of these
    rows = rows.with_columns(squared=(error - error.filter(is_base).mean()) ** 2).drop_nulls("cohort")
    scores = {"n": len(rows)}
    for name in ("tested", "genotyped", "last"):
        scores[f"r_{name}"] = rows.filter(f"is_{name}").select(pl.corr("gebv", "truth")).item()
    scores |= {"mse": rows["squared"].mean(), "pev": rows["pev"].mean()}
    scores["mse_pev_last"] = rows.filter("is_last").select(pl.mean("squared") / pl.mean("pev")).item()
    if folds:
        claimed = "(select accuracy from prediction_accuracy where fold is null)"
        held_out = table(f"select accession, gebv, fold, {claimed} as claimed from held_out_predictions")
        true = held_out.join(truth, "accession").group_by("fold").agg(r=pl.corr("gebv", "truth"))["r"].mean()
        scores |= {"accuracy": held_out["claimed"][0], "true_accuracy": true}
    return scores


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulator", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=101)
    parser.add_argument("--only", nargs="+", choices=PROGRAMMES, default=list(PROGRAMMES))
    parser.add_argument("--command", default="warehouse")
    parser.add_argument("--folds", type=int, default=5)
    args = parser.parse_args(arguments)
    for name in args.only:
        rows = []
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            with tempfile.TemporaryDirectory() as folder:
                truth = write(
                    simulate(args.simulator, PROGRAMMES[name], seed), PROGRAMMES[name], Path(folder)
                )
                rows.append(score(args.command, folder, truth, args.folds))
        scores = pl.DataFrame(rows).fill_nan(0)
        means = "  ".join(
            f"{key} {mean:.3f}" for key, mean in scores.mean().row(0, named=True).items() if mean
        )
        ratio, ratios = scores["mse"].mean() / scores["pev"].mean(), scores["mse"] / scores["pev"]
        print(
            f"{name:13} {means}  MSE/PEV {ratio:.2f} ({ratios.min():.2f} to {ratios.max():.2f})", flush=True
        )


if __name__ == "__main__":
    main()
