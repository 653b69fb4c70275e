"""FarmCPU at its defaults on each trait of FOLDER/panel.npz; writes FOLDER/panicle.npz."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from panicle.association.farmcpu import PANICLE_FarmCPU
from panicle.utils.data_types import GenotypeMap, GenotypeMatrix

folder = Path(sys.argv[1])
panel = dict(np.load(folder / "panel.npz"))
genotypes = GenotypeMatrix(np.ascontiguousarray(panel["dosages"].T))
markers = [f"m{index}" for index in range(len(panel["pos"]))]
snps = GenotypeMap(pd.DataFrame({"MARKER": markers, "CHROM": panel["chrom"], "POS": panel["pos"]}))
start, p = time.process_time(), []
for y, pcs in zip(panel["traits"], panel["n_pcs"], strict=True):
    phenotype = np.column_stack([np.arange(len(y)), y])
    covariates = panel["pcs"][:pcs].T if pcs else None
    p.append(PANICLE_FarmCPU(phenotype, genotypes, snps, CV=covariates, verbose=False).pvalues)
np.savez(folder / "panicle.npz", p=p, seconds=time.process_time() - start)
