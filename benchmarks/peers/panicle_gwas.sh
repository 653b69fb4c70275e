#!/bin/sh
# Usage: panicle_gwas.sh FORMULA MIN_MAF
# From trials.csv and genotypes.vcf.gz to a LOCO scan of hcn with Manhattan and QQ plots: lme4, then PANICLE.
set -e
Rscript "$(dirname "$0")/lme4.R" trials.csv hcn "$1"
exec "$WAREHOUSE_PEERS/python/bin/panicle-gwas" --phenotype deregressed.csv --genotype genotypes.vcf.gz \
    --methods MLM --mlm-mode loco --n-pcs 0 --min-maf "$2" --min-mac 0 --ncpus "$CORES" \
    --outputs all_marker_pvalues manhattan qq --outputdir results
