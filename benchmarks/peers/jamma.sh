#!/bin/sh
# LOCO Wald test of phenotypes.txt against genotypes.bed, whose SNPs are already filtered.
exec "$WAREHOUSE_PEERS/python/bin/jamma" -bfile genotypes -p phenotypes.txt -lmm 1 -loco -maf 0 \
    --no-telemetry -outdir . -o results
