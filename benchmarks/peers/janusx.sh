#!/bin/sh
# Scan of phenotypes.tsv against genotypes.bed with the null model's variances and a standardized kinship.
export JX_GWAS_PLOT=0
exec "$WAREHOUSE_PEERS/python/bin/jx" gwas -bfile genotypes -p phenotypes.tsv -fvlmm -force-model -k 2 -maf 0 \
    -t "$CORES" -o . -prefix results
