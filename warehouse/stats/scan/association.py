"""Tests every SNP against one or more traits, by a mixed model or plain regression."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from warehouse.errors import DataError
from warehouse.genetics.arrays import Floats, Indices
from warehouse.stats.general import p_values
from warehouse.stats.linalg import marker_space
from warehouse.stats.scan import codings, gene_action, weights
from warehouse.stats.scan.calibration import Calibration
from warehouse.stats.scan.conditional import TraitModel
from warehouse.stats.scan.gene_action import GeneAction, StepSums
from warehouse.stats.scan.marker_scanner import MarkerScanner
from warehouse.stats.scan.scanner import Dosages, Method, Scanner


@dataclass(frozen=True)
class Trait:
    values: Floats
    errors: Floats | None = None  # the error variances of the values, which weight them
    calibration: Calibration = field(default_factory=Calibration)


@dataclass(frozen=True)
class BestCodings:
    """What a scan of steps adds to `Scan`, whose effects are then the additive ones."""

    coding: NDArray[np.str_]
    df: Indices
    effect: Floats  # NaN for a factor
    se: Floats
    additive_z: Floats


@dataclass(frozen=True)
class Scan:
    """One trait's tests. Arrays are NaN where a SNP is constant or collinear with the covariates."""

    effect: Floats  # in trait units, whatever the calibration
    se: Floats
    neg_log10_p: Floats
    z: Floats  # the normal deviate that has this p-value, with the sign of the tested effect
    variance_explained: Floats
    marker_h2: float  # NaN without a mixed model
    equal_share: float  # the θ of `weights`; 1 without weights
    best: BestCodings | None = None


def scan_traits(
    dosages: Dosages, groups: Sequence[Indices], traits: Sequence[Trait], covariates: Floats, method: Method
) -> Iterator[tuple[int, Scan, TraitModel]]:
    """Yield each trait's index, tests and null model. LOCO leaves out each of `groups` in turn.

    `covariates` is (covariates, accessions), without the intercept. All traits share the summed kinship,
    and those with the same weights also share its decompositions. Each model holds large arrays.
    """
    shape = (sum(len(_columns(trait)) for trait in traits), covariates.shape[1])
    scanner = summed_scanner(dosages, groups, shape, method)
    fixed = scanner.fixed_effects(covariates)
    shares = [_equal_share(scanner, trait, fixed) for trait in traits]
    variances = [
        None if trait.errors is None or share == 1 else weights.residual_variances(trait.errors, share)
        for trait, share in zip(traits, shares, strict=True)
    ]
    batches = defaultdict(list)
    for index, residual in enumerate(variances):
        batches[None if residual is None else residual.round(5).tobytes()].append(index)
    for number, batch in enumerate(batches.values(), 1):
        kept = scanner.fork() if number < len(batches) and scanner.can_fork else None
        batch_traits, batch_shares = [traits[i] for i in batch], [shares[i] for i in batch]
        found = _scan_batch(scanner, batch_traits, fixed, variances[batch[0]], batch_shares)
        for index, (tests, model) in zip(batch, found, strict=True):
            yield index, tests, model
        if number < len(batches):
            del scanner, model
            scanner = kept or summed_scanner(dosages, groups, shape, method)


def null_model_of(
    scanner: Scanner, y: Floats, calibration: Calibration, fixed: Floats, variances: Floats | None
) -> TraitModel:
    """Fit one trait's null model with the whole kinship, which `scanner` has already summed."""
    residuals, scales, fixed = _weighted_residuals(
        scanner, _columns(Trait(y, None, calibration)), fixed, variances
    )
    whole = scanner.fit_whole(residuals, fixed)
    return TraitModel(scanner, lambda: whole, 0, scales, y, calibration)


def summed_scanner(
    dosages: Dosages, groups: Sequence[Indices], shape: tuple[int, int], method: Method
) -> Scanner:
    """Return a scanner that has summed the kinship, if the method needs it."""
    scanner = scanner_for(dosages, groups, shape, method)
    if method.tests_steps:
        scanner.classes = scanner.count_classes()
    if method.mixed or method.pcs:
        scanner.sum_kinship()
    return scanner


def _columns(trait: Trait) -> list[Floats]:
    """Return the trait's values, for the effects, followed by any normal scores, for the p-values."""
    return [trait.values] if trait.calibration.scores is None else [trait.values, trait.calibration.scores]


def _freedom(scanner: Scanner, fixed: Floats) -> int:
    return scanner.n - len(fixed) - 1 - (scanner.method.coding == "dominance")


def _equal_share(scanner: Scanner, trait: Trait, fixed: Floats) -> float:
    if trait.errors is None or not weights.are_unequal(trait.errors):
        return 1.0
    (residuals,), _ = scaled_residuals(_columns(trait)[-1][None], fixed, _freedom(scanner, fixed))
    kinship = scanner.kinship_among(weights.sample_of(trait.errors)) if scanner.method.mixed else None
    return weights.equal_share(kinship, residuals, fixed, trait.errors)


def _weighted_residuals(
    scanner: Scanner, columns: list[Floats], fixed: Floats, variances: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Weight the scanner, and return the residuals to test, their divisors and the fixed effects."""
    scanner.n_traits = len(columns)
    residuals, scales = scaled_residuals(np.array(columns), fixed, _freedom(scanner, fixed))
    if variances is not None:
        residuals, fixed = scanner.weigh(variances, residuals, fixed)
    return residuals, scales[:, 0], fixed


def _scan_batch(
    scanner: Scanner, traits: list[Trait], fixed: Floats, variances: Floats | None, shares: list[float]
) -> Iterator[tuple[Scan, TraitModel]]:
    """Scan traits that have the same weights, and so share the decompositions of the kinship."""
    columns = [column for trait in traits for column in _columns(trait)]
    residuals, scales, fixed = _weighted_residuals(scanner, columns, fixed, variances)
    tests, marker_h2, whole = scanner.run(residuals, fixed)
    order, first = np.argsort(np.concatenate(scanner.groups)), 0
    for trait, share in zip(traits, shares, strict=True):
        last = first + len(_columns(trait)) - 1
        skewed = residuals[last] if trait.calibration.saddlepoint else None
        effect, se = tests.effect[first, order] * scales[first], tests.se[first, order] * scales[first]
        ratio, freedom = (tests.effect[last] / tests.se[last])[order], _freedom(scanner, fixed)
        if scanner.method.tests_steps and scanner.method.is_f_test:
            se *= np.sqrt(gene_action.residual_scale(np.square(effect / se), np.array(1), freedom + 1))
            ratio /= np.sqrt(gene_action.residual_scale(np.square(ratio), np.array(1), freedom + 1))
        neg_log10_p, z = _significance(_additive(scanner), ratio, freedom, skewed)
        explained = np.minimum(np.square(effect) * tests.snp_variance[0, order] / trait.values.var(), 1)
        found = Scan(effect, se, neg_log10_p, z, explained, float(marker_h2[first]), share)
        model = TraitModel(scanner, whole, first, scales[first : last + 1], trait.values, trait.calibration)
        if scanner.method.tests_steps:
            in_units, tested = (StepSums.unpacked(tests.steps[column, order]) for column in (first, last))
            action = _best_action(scanner, tested, freedom + 1, skewed)
            model = replace(model, scanner=scanner.recoded(action.weights), action=action)
            found = _with_best_codings(found, model, action, in_units, freedom + 1)
        yield found, model
        first = last + 1


def _additive(scanner: Scanner) -> Scanner:
    """Return a scanner whose term is the one that `Scan.effect` belongs to."""
    if not scanner.method.tests_steps:
        return scanner
    return scanner.recoded(np.ones((scanner.kinship.n_snps, scanner.n_steps)))


def _best_action(scanner: Scanner, sums: StepSums, freedom: int, skewed: Floats | None) -> GeneAction:
    """Test the scan's codings. `freedom` is that of the null model."""

    def allow_for_skew(step_weights: Floats, chi2: Floats) -> Floats:
        """Treat the fitted term as one score. For a factor, that score is the highest in any direction."""
        assert skewed is not None
        z = np.sqrt(np.nan_to_num(chi2))
        neg_log10_p = p_values.normal_neg_log10_p(z)
        scanner.recoded(step_weights).allow_for_skew(neg_log10_p, z, skewed)
        return np.square(p_values.normal_deviates(neg_log10_p))

    assert scanner.classes is not None
    method = scanner.method
    tried = gene_action.designs(method.coding, sums, scanner.classes, method.min_count)
    correction = None if skewed is None else allow_for_skew
    return gene_action.best_action(tried, sums.xy, freedom if method.is_f_test else None, correction)


def _with_best_codings(
    additive: Scan, model: TraitModel, action: GeneAction, sums: StepSums, freedom: int
) -> Scan:
    """Give a scan the p-values of `action`, and fit each SNP's best coding to the values in trait units."""
    method, classes, is_tested = model.scanner.method, model.scanner.classes, ~np.isnan(action.neg_log10_p)
    assert classes is not None
    effect, se, variance = np.full((3, len(is_tested)), np.nan)
    signs = np.where(additive.z < 0, -1.0, 1.0)
    for coding in gene_action.TRIED:
        rows = np.flatnonzero(is_tested & (action.coding == coding))
        own, own_classes = StepSums(*(array[rows] for array in sums)), classes.of(rows)
        design = gene_action.design(coding, own, own_classes, method.min_count)
        step_effects, chi2 = design.fit(own.xy)
        variance[rows] = own_classes.variances(step_effects * model.scales[0])
        if coding not in codings.FACTORS:
            term = codings.step_weights(coding, own_classes.ploidy, own.xy.shape[1])
            step, each = term.argmax(axis=1), np.arange(len(rows))
            scale = gene_action.residual_scale(chi2, design.df, freedom) if method.is_f_test else 1
            effect[rows] = step_effects[each, step] * model.scales[0]
            se[rows] = np.sqrt(design.inverse[each, step, step] * scale) * model.scales[0]
            signs[rows] = np.sign(action.weights[rows, step])
    explained = np.minimum(variance / model.values.var(), 1)
    return replace(
        additive,
        effect=np.where(is_tested, additive.effect, np.nan),
        se=np.where(is_tested, additive.se, np.nan),
        neg_log10_p=action.neg_log10_p,
        z=signs * p_values.normal_deviates(action.neg_log10_p),
        variance_explained=np.where(action.coding == "additive", additive.variance_explained, explained),
        best=BestCodings(action.coding, action.df, effect, se, additive.z),
    )


def _significance(
    scanner: Scanner, ratio: Floats, freedom: int, skewed: Floats | None
) -> tuple[Floats, Floats]:
    """Return -log10 p and z from effect / se. If `skewed` residuals are given, also use the saddlepoint."""
    if is_normal := not scanner.method.is_f_test:
        neg_log10_p, score = p_values.normal_neg_log10_p(ratio), ratio
    else:
        neg_log10_p, score = p_values.student_neg_log10_p(ratio, freedom), p_values.score_of_t(ratio, freedom)
    if skewed is not None:
        scanner.allow_for_skew(neg_log10_p, score, skewed)
    elif is_normal:
        return neg_log10_p, ratio
    return neg_log10_p, np.sign(ratio) * p_values.normal_deviates(neg_log10_p)


def scaled_residuals(y: Floats, fixed: Floats, freedom: int) -> tuple[Floats, Floats]:
    """Return each trait's residuals from the fixed effects, scaled to SD 1, and the scales."""
    residuals = y - y.mean(axis=1, keepdims=True)
    residuals -= (residuals @ fixed.T) @ fixed
    scale = residuals.std(axis=1, keepdims=True)
    if freedom < 2 or (scale < 1e-7 * y.std(axis=1, keepdims=True)).any():
        raise DataError("The covariates leave nothing of the trait to explain.", fix="Use fewer covariates.")
    return residuals / scale, scale


def scanner_for(
    dosages: Dosages, groups: Sequence[Indices], shape: tuple[int, ...], method: Method
) -> Scanner:
    is_tall = (method.mixed or method.pcs) and marker_space.is_smaller(shape[1], sum(map(len, groups)))
    return (MarkerScanner if is_tall else Scanner)(dosages, groups, shape, method)
