"""Measures what the screening of values leaves out: of sound data, and of planted faults.

suspect_values.py planted [--seeds 200]     simulated traits, each kind with and without a fault
suspect_values.py real                      the real trials, with every trial and value that goes
suspect_values.py programme [--seeds 10]    a simulated breeding programme, which has no faults
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from tests.queries.planted_values import CASES, planted_table, score  # noqa: E402
from warehouse import Warehouse  # noqa: E402

SHARED = ROOT.parent / "shared"
REAL = {
    "cassava-iita-history/trials.csv.gz": {},
    "cassava-iita-carotenoids/trials.csv.gz": {},
    "cassavabase-export/phenotype.csv.gz": {},
    "cassavabase-export/ciat_phenotype.csv.gz": {},
    "maize-drops/plots.csv.gz": {"accession": "Variety_ID", "trial": "Experiment"},
    "yam-iita-2020/2020_TDr_PHENO.csv": {},
    "rice-44k-plink/44kPhenos.csv": {"accession": "PlinkIDs"},
    "maize-282-hapmap/mdp_traits.txt": {},
}


def loaded(folder, path, columns=None):
    warehouse = Warehouse.init(tempfile.mkdtemp(dir=folder))
    warehouse.load(path, **({"column": columns} if columns else {}))
    return warehouse


def report(name, warehouse):
    n_values = warehouse.sql("select count(value) from observations").item()
    suspects = warehouse.sql("from suspect_values")
    print(f"{name}: {len(suspects):,} of {n_values:,} values ({len(suspects) / n_values:.3%})")
    if len(suspects):
        examples = pl.col("value").head(4).round(2).cast(pl.String).str.join(" ")
        groups = suspects.group_by("kind", "trait", "trial").agg(pl.len(), examples, pl.first("reason"))
        print(groups.sort("kind", "trait", "trial"))


def real(folder, options):
    files = {options.shared / "data" / name: columns for name, columns in REAL.items()}
    files |= dict.fromkeys(sorted((options.shared / "data" / "trials-agridat").glob("*.csv*")))
    for path, columns in files.items():
        report(f"{path.parent.name}/{path.name}", loaded(folder, path, columns))


def programme(folder, options):
    for seed in range(options.seeds or 10):
        simulator = options.shared / "tools" / "programme.py"
        subprocess.run([sys.executable, simulator, "small", folder / "out", "--seed", str(seed)], check=True)
        report(f"seed {seed}", loaded(folder, folder / "out" / "trials.csv"))


def planted(folder, options):
    table, truth = planted_table(CASES, range(options.seeds or 200))
    table.write_csv(folder / "plots.csv")
    print(score(loaded(folder, folder / "plots.csv").sql("from suspect_values"), table, truth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=["planted", "real", "programme"])
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--shared", type=Path, default=SHARED, help="The folder with data/ and tools/.")
    arguments = parser.parse_args()
    pl.Config(tbl_rows=-1, tbl_width_chars=200, fmt_str_lengths=70, tbl_formatting="NOTHING")
    with tempfile.TemporaryDirectory() as scratch:
        {"planted": planted, "real": real, "programme": programme}[arguments.data](Path(scratch), arguments)
