"""Effects of variants that other programs have predicted."""
