"""Turns the error variances of phenotypes into the residual variances of a weighted scan.

A residual is a phenotype's error plus the genetic value that the kinship misses. Only the first differs
in size between accessions, so the variance is σ²e (θ + (1 - θ) d / mean(d)) for error variances d.
"""

import numpy as np
from numpy.typing import NDArray

from warehouse.stats import gls, null_model
from warehouse.stats.gls import Floats
from warehouse.stats.triangular import Matrix

# θ = 1 is the unweighted model. The least keeps a check with a thousand plots from outweighing the rest.
EQUAL_SHARES = (1.0, 0.75, 0.5, 0.35, 0.2, 0.1, 0.05)
MOST_ACCESSIONS = 1500  # enough to choose among these; each costs an eigendecomposition


def residual_variances(errors: Floats, share: float) -> Floats:
    """Return variances whose mean is 1."""
    variances: Floats = share + (1 - share) * errors / errors.mean()
    return variances


def sample_of(errors: Floats) -> NDArray[np.int64]:
    """Return the accessions that θ is chosen on."""
    ranks = np.linspace(0, len(errors) - 1, min(len(errors), MOST_ACCESSIONS)).round().astype(np.int64)
    return np.sort(np.argsort(errors, kind="stable")[ranks])


def equal_share(kinship: Matrix | None, y: Floats, fixed: Floats, errors: Floats) -> float:
    """Return the θ with the highest restricted likelihood.

    `kinship` is the lower triangle of that of all accessions, or of `sample_of` them.
    """
    used = sample_of(errors)
    if kinship is not None and len(kinship) > len(used):
        kinship = kinship[np.ix_(used, used)]
    _, sizes, basis = np.linalg.svd(fixed[:, used], full_matrices=False)
    rows = np.vstack([y[used], basis[sizes > 1e-7]])
    likelihoods = []
    for share in EQUAL_SHARES:
        roots = residual_variances(errors, share)[used] ** -0.5
        values, rotated = np.zeros(len(used)), rows * roots
        if kinship is not None:
            values, vectors = np.linalg.eigh(kinship * roots * roots[:, None])
            rotated = rotated @ vectors
        profile = null_model.likelihoods(values.clip(min=0), rotated[:1], rotated[1:])
        likelihoods.append(gls.interpolate(profile, gls.peak(profile))[0] + 2 * np.log(roots).sum())
    # Where the errors are all alike the likelihoods differ by rounding alone, and the first is taken.
    return EQUAL_SHARES[int(np.argmax(np.array(likelihoods) > max(likelihoods) - 1e-6))]
