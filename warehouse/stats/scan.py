"""Tests every SNP against one or more traits, by a mixed model or plain regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warehouse.errors import DataError
from warehouse.stats import (
    marker_space,
    p_values,
    weights,
)
from warehouse.stats.gls import Floats
from warehouse.stats.marker_scanner import MarkerScanner
from warehouse.stats.scanner import Dosages, Method, Rows, Scanner


@dataclass(frozen=True)
class Scan:
    """Arrays of (traits, SNPs), NaN where a SNP is constant or collinear with the covariates."""

    effect: Floats
    se: Floats
    neg_log10_p: Floats
    variance_explained: Floats
    marker_h2: Floats  # per trait; NaN without a mixed model
    equal_share: Floats  # per trait: the θ of `weights`; 1 without weights


def scan(
    dosages: Dosages,
    groups: Sequence[Rows],
    y: Floats,
    covariates: Floats,
    method: Method,
    *,
    errors: Floats | None = None,
    binary: Sequence[int] = (),
) -> Scan:
    """Test the SNPs numbered in `groups`, which LOCO leaves out in turn.

    `y` is (traits, accessions) and `covariates` (covariates, accessions), without the intercept.
    `errors`, the error variances of a single trait, weight it. `binary` numbers the traits that are 0 or 1.
    """
    scanner = scanner_for(dosages, groups, y.shape, method)
    if method.mixed or method.pcs:
        scanner.sum_kinship()
    fixed = scanner.fixed_effects(covariates)
    freedom = y.shape[1] - len(fixed) - 1 - (method.coding == "dominance")
    (residuals, scale), share = scaled_residuals(y, fixed, freedom), 1.0
    if errors is not None:
        (only,) = residuals
        kinship = scanner.kinship_among(weights.sample_of(errors)) if method.mixed else None
        share = weights.equal_share(kinship, only, fixed, errors)
        residuals, fixed = scanner.weigh(weights.residual_variances(errors, share), residuals, fixed)
    tests, marker_h2 = scanner.run(residuals, fixed)
    order = np.argsort(np.concatenate(groups))
    effect, se, snp_variance = (values[:, order] for values in tests)
    z = effect / se
    if method.mixed and not method.exact:
        neg_log10_p = p_values.normal_neg_log10_p(z)
    else:
        neg_log10_p = p_values.student_neg_log10_p(z, freedom)
        z *= np.sqrt((freedom + 1) / (freedom + z**2))  # the score statistic that goes with this t
    for trait in binary:
        scanner.allow_for_skew(neg_log10_p[trait], z[trait], float(y[trait].mean()))
    explained = np.minimum(np.square(effect * scale) * snp_variance / y.var(axis=1, keepdims=True), 1)
    return Scan(effect * scale, se * scale, neg_log10_p, explained, marker_h2, np.full(len(y), share))


def scaled_residuals(y: Floats, fixed: Floats, freedom: int) -> tuple[Floats, Floats]:
    """Return what the fixed effects leave of each trait, with a deviation of 1, and the divisors."""
    residuals = y - y.mean(axis=1, keepdims=True)
    residuals -= (residuals @ fixed.T) @ fixed
    scale = residuals.std(axis=1, keepdims=True)
    if freedom < 2 or (scale < 1e-7 * y.std(axis=1, keepdims=True)).any():
        raise DataError("The covariates leave nothing of the trait to explain.", fix="Use fewer covariates.")
    return residuals / scale, scale


def scanner_for(dosages: Dosages, groups: Sequence[Rows], shape: tuple[int, ...], method: Method) -> Scanner:
    is_tall = (method.mixed or method.pcs) and marker_space.is_smaller(shape[1], sum(map(len, groups)))
    return (MarkerScanner if is_tall else Scanner)(dosages, groups, shape, method)
