"""Compare each analysis's estimate of its memory with its peak, on made-up families.

python -m benchmarks.memory FOLDER ACCESSIONS SNPS [JOB...]
"""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np

from warehouse import Warehouse

CHROMOSOMES, PARENTS = 18, 60
JOBS = {
    "gwas": "gwas --trait a",
    "gwas-traits": "gwas --name traits --pcs 3",
    "gwas-exact": "gwas --trait a --name exact --exact --no-loco",
    "predict": "predict --trait a",
    "select": "select --weight a=1",
    "pca": "pca",
    "kinship": "kinship",
    "ibs": "distance",
    "nei": "distance --metric nei",
    "gower": "distance --metric gower",
    "mantel": "mantel --distance ibs --distance nei --permutations 9",
    "tree": "tree",
    "cluster": "cluster --data markers",
    "duplicates": "duplicates",
    "core": "core --size 20",
    "fst": "fst --by country --permutations 9",
    "ancestry": "ancestry --max-k 3",
    "parentage": "parentage",
    "locus": "locus --trait a",
    "permute": "permute --trait a --permutations 100",
    "partition": "partition --trait a --region 1",
    "epistasis": "epistasis --trait a --region 1",
    "impute": "impute --dataset panel --chromosome 1",
}
CHILD = """
import atexit, re, sys, time
from warehouse.execution import resources

estimates, check = [0], resources.check_memory
resources.check_memory = lambda needed, *rest: (estimates.append(needed), check(needed, *rest))
resources.spare = lambda needed: 0  # as when the cap is the estimate

@atexit.register
def report():
    peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    estimate = max(estimates) + resources.RESERVED_BYTES
    print(f"{estimate / 1e6:,.0f} | {peak / 1e6:,.0f} | {time.process_time():.0f}")

from warehouse.cli.main import main
main()
"""


def make(root, n, m):
    """Progeny of random crosses, with three traits of heritability 0.5 and 1% of the calls missing."""
    wh, rng = Warehouse.init(root), np.random.default_rng(1)
    names, parents = [f"A{i:05}" for i in range(n)], rng.integers(PARENTS, size=(2, n))
    strands, genetic = rng.integers(2, size=(2, n)), np.zeros((3, n))
    spellings, length = np.frombuffer(b"\t0/0\t0/1\t1/1\t./.", np.uint32), -(-m // CHROMOSOMES)
    with gzip.open(root / "panel.vcf.gz", "wb", compresslevel=1) as file:
        header = "\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names])
        file.write(f"##fileformat=VCFv4.2\n{header}\n".encode())
        for snp in range(m):
            strands ^= rng.random((2, n)) < (1 / length if snp % length else 0.5)
            founders = rng.random((PARENTS, 2)) < rng.uniform(0.2, 0.8)
            calls = founders[parents, strands].sum(axis=0)
            calls[:PARENTS] = founders.sum(axis=1)
            genetic += rng.normal(size=(3, 1)) * calls * (30 * (snp == 7) + (snp % 10 == 0) * 10)
            calls[rng.random(n) < 0.01] = 3
            site = f"{1 + snp // length}\t{1 + snp % length}0000\tm{snp}\tA\tG\t.\t.\t.\tGT"
            file.write(site.encode() + spellings[calls].tobytes() + b"\n")
    values = genetic / genetic.std(axis=1, keepdims=True) + rng.normal(size=(3, n))
    rows = [f"{name},{a:.3f},{b:.3f},{c:.3f}" for name, a, b, c in zip(names, *values, strict=True)]
    (root / "values.csv").write_text("\n".join(["accession,a,b,c", *rows, ""]))
    crosses = [","] * PARENTS + [f"{names[one]},{names[other]}" for one, other in parents.T[PARENTS:]]
    rows = [f"{name},{'NGA' if i % 2 else 'GHA'},{crosses[i]}" for i, name in enumerate(names)]
    (root / "passports.csv").write_text("\n".join(["accession,country,female,male", *rows, ""]))
    wh.load(root / "panel.vcf.gz", root / "values.csv", root / "passports.csv")


def main(folder, n, m, *jobs):
    root = Path(folder)
    if not root.exists():
        make(root, int(n), int(m))
    print("Job | Estimate, MB | Peak, MB | CPU seconds")
    for job in jobs or JOBS:
        command = [
            sys.executable,
            "-c",
            CHILD,
            "-C",
            root,
            "run",
            *JOBS[job].split(),
            "--force",
            "--no-plots",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        print(job, "|", done.stderr[-400:] if done.returncode else done.stdout.splitlines()[-1], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
