"""Scans arrays, and stacks the results of several traits."""

from types import SimpleNamespace

import numpy as np

from warehouse.stats.scan.association import Trait, scan_traits
from warehouse.stats.scan.calibration import Calibration


def scan(dosages, groups, y, covariates, method, errors=None, binary=()):
    """`y` is (traits, accessions), and `binary` numbers the traits that are 0 or 1."""
    traits = [Trait(values, errors, Calibration(saddlepoint=i in binary)) for i, values in enumerate(y)]
    found = {i: vars(tests) for i, tests, _ in scan_traits(dosages, groups, traits, covariates, method)}
    names = [name for name in found[0] if name != "best"]
    return SimpleNamespace(**{name: np.array([found[i][name] for i in sorted(found)]) for name in names})
