"""The panel of SNPs that an analysis uses, and ways to read it."""
