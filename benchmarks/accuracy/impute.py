"""Compares the built-in imputation with Beagle's on the same hidden calls of real genotypes.

Usage: python benchmarks/accuracy/impute.py DATA_FOLDER [SHARE_HIDDEN [SET...]]
"""

import os
import sys
import tempfile
from pathlib import Path

from warehouse import Listener, Warehouse

SETS = {
    "yam": "yam-iita-2020/genotypeFile_Chr9and11.vcf.gz",
    "cassava": "cassava-iita-carotenoids/chr1.vcf.gz",
    "maize-drops": "maize-drops/genotypes.vcf.gz",
    "rice": "rice-44k-plink/UNL.bed.gz",
    "maize-282": "maize-282-hapmap/mdp_genotype.hmp.txt.gz",
}
N_SNPS = 800  # the first that pass the default filters, as Beagle is slow
FIGURES = """
    select n_variants, n_accessions, n_hidden, baseline_concordance, concordance, dosage_r2
    from imputations inner join imputation_accuracy using (run_id) where maf_class = 'all'
"""


def main(data: Path, hide: float, names: list[str]) -> None:
    for name in names or SETS:
        with tempfile.TemporaryDirectory() as folder:
            warehouse = Warehouse(Warehouse.init(folder).path, listener=Listener())
            warehouse.load(data / SETS[name])
            subset = Path(folder, "subset.vcf")
            warehouse.export("genotypes", subset)
            lines = subset.read_text(encoding="utf-8").splitlines(keepends=True)
            subset.write_text(
                "".join(lines[: sum(line[0] == "#" for line in lines) + N_SNPS]), encoding="utf-8"
            )
            warehouse.load(subset)
            for method in ("knn", "beagle"):
                start = sum(os.times()[:4])
                warehouse.run("impute", method=method, dataset="subset", plots=False, hide=hide)
                seconds = sum(os.times()[:4]) - start
                figures = (round(value, 4) for value in warehouse.sql(FIGURES).row(0))
                print(name, method, *figures, f"{seconds:.0f} CPU s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 0.05, sys.argv[3:])
