"""BCF, the binary form of VCF."""
