#!/bin/sh
# Usage: vcftools.sh VCF [FILTER ...]. Masks every call and writes allele counts.
# Writing the calls themselves with --recode takes about four times as long.
exec vcftools --gzvcf "$@" --counts --out results
