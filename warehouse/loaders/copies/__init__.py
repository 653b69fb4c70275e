"""Makes a trial count once, however many files describe it.

`search` finds the pairs of trials that may be one, `evidence` weighs their values, `pairing` matches their
plots, `links` records the outcome, and `settle` decides or asks.
"""
