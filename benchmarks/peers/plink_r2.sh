#!/bin/sh
# r² of all pairs of genotypes.bed within 2 Mb. As by default, those from 0.2 are written.
exec plink1.9 --bfile genotypes --r2 --ld-window 999999 --ld-window-kb 2000 --threads "$CORES" --out results
