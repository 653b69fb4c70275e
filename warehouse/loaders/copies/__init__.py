"""Ensures that a trial is counted once, however many files describe it.

`search` finds pairs of trials that may be the same, `evidence` compares their values, `pairing` matches their
plots, `settle` decides or asks the user, and `links` stores the decision.
"""
