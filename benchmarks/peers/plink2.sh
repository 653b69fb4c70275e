#!/bin/sh
# Usage: plink2.sh VCF [FILTER ...]. Converts the VCF to PLINK's own format.
exec plink2 --vcf "$@" --make-pgen --threads "$CORES" --out results
