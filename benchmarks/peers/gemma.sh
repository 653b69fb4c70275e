#!/bin/sh
# A standardized kinship from genotypes.bed, then a Wald test of phenotypes.txt.
set -e
gemma -bfile genotypes -p phenotypes.txt -maf 0 -gk 2 -outdir . -o kinship
exec gemma -bfile genotypes -p phenotypes.txt -maf 0 -k kinship.sXX.txt -lmm 1 -outdir . -o results
