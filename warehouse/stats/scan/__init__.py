"""Tests of association between SNPs and a trait."""
