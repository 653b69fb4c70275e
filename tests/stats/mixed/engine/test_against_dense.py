"""Each structure's likelihood, derivatives and PEVs equal those of a plain dense model, in every form."""

from dataclasses import replace

import numpy as np
import pytest

from tests.stats.mixed.engine.plain import Plain
from warehouse.stats.mixed.design import AbsorbedDesign, Fixed, FixedDesign
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree
from warehouse.stats.mixed.engine.covariances.relationships import Features, Independent, Kernel
from warehouse.stats.mixed.engine.covariances.single_step import SingleStep
from warehouse.stats.mixed.engine.covariances.structures import (
    Compound,
    Diagonal,
    FactorAnalytic,
    Unstructured,
)
from warehouse.stats.mixed.engine.fit import fit_model
from warehouse.stats.mixed.engine.functions import fixed_effects, random_effects
from warehouse.stats.mixed.engine.likelihood import Likelihood
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, field_term
from warehouse.stats.mixed.engine.parameters import starting_point

N_LINES = 30


def relationship(kind, rng):
    """The last two of its levels have no records."""
    size = N_LINES + 2
    if kind == "independent":
        return Independent(size)
    markers = rng.standard_normal((size, 12)) / 12**0.5
    if kind in ("singular kernel", "features"):
        return Features(markers) if kind == "features" else Kernel(markers @ markers.T)
    parents = {
        str(i): [str(parent) for parent in rng.integers(i, size=rng.integers(1, 3))] for i in range(5, size)
    }
    pedigree = Pedigree(map(str, range(size)), parents)
    if kind == "pedigree":
        return pedigree
    return SingleStep(pedigree, np.arange(28, 10, -1), markers[:18] @ markers[:18].T)


def made_up(structure, kernel, residual, *, balanced=False, seed=0):
    """Lines at sites, in two replicates. The sites double as traits, and a line's replicate as a plot."""
    rng = np.random.default_rng(seed)
    n_sites = structure.size if structure.size > 2 else 4
    line, site, rep = np.indices((N_LINES, n_sites, 2)).reshape(3, -1)
    if not balanced:
        line, site, rep = np.array([line, site, rep])[:, rng.permutation(len(line))[: len(line) * 2 // 3]]
    x, related = rng.standard_normal(len(line)), relationship(kernel, rng)
    if structure.size == 2:
        terms = [RandomTerm(line, structure, covariates=np.column_stack([x**0, site]), relationship=related)]
    else:
        terms = [RandomTerm(line, structure, site if structure.size > 1 else None, relationship=related)]
    terms.append(RandomTerm(line if balanced else np.where(line % 7, line // 5 + 6 * rep, -1)))
    known = 0.3 + site / 4 if balanced else rng.uniform(0.2, 1, len(line))
    residuals = {
        "one": Residual(),
        "weighted": Residual(relative=known),
        "by site": Residual(Diagonal(n_sites), site),
        "known": Residual(None, known=known),
        "known and by site": Residual(Diagonal(n_sites), site, known=known),
        "traits": Residual(Unstructured(n_sites), site, 2 * line + rep),
        "known and traits": Residual(Unstructured(n_sites), site, 2 * line + rep, known=known),
        "field and nugget": Residual(Diagonal(n_sites), site),
        "field": Residual(None),
        "rows": Residual(),
    }
    row, col = line % 10, line // 10 + 3 * rep
    if residual.startswith("field"):
        terms.append(field_term(row, col, site, site // 2))
    if residual == "rows":
        terms.append(field_term(row, 0 * col, np.where(site, site * 6 + col, -1)))
    y = 10 + site + x + rng.standard_normal(N_LINES)[line] + rng.standard_normal(len(line))
    y += rng.standard_normal((N_LINES, n_sites))[line, site]
    design = FixedDesign([Fixed(0 * line), Fixed(site), Fixed(0 * line, x)])
    return Model(y, design, terms, residuals[residual])


STRUCTURES = {
    "intercept": Diagonal(),
    "slopes": Unstructured(2),
    "independent slopes": Diagonal(2),
    "diag": Diagonal(4),
    "cs": Compound(4),
    "large cs": Compound(13),
    "fa1": FactorAnalytic(4, 1),
    "fa2": FactorAnalytic(5, 2),
    "us": Unstructured(3),
}
KERNELS = ["independent", "pedigree", "single step", "singular kernel", "features"]
RESIDUALS = ["weighted", "by site", "known", "known and by site", "traits", "known and traits"]
FORMS = ["sparse", "dense", "balanced"]
CASES = [
    *(
        (name, kernel, "one", form)
        for name in STRUCTURES
        for kernel in KERNELS
        for form in FORMS
        if (kernel, form) != ("independent", "balanced") and (name != "large cs" or kernel in KERNELS[:2])
    ),
    *(
        (name, kernel, residual, form)
        for name, kernel in [("intercept", "features"), ("us", "pedigree")]
        for residual in RESIDUALS
        for form in FORMS
    ),
    *(("intercept", "independent", residual, "small") for residual in ["one", "weighted", "known"]),
    ("large cs", "independent", "by site", "sparse"),
    ("fa1", "features", "by site", "sparse"),
    *(("diag", "pedigree", residual, "sparse") for residual in ["field", "field and nugget", "rows"]),
]


@pytest.mark.parametrize(("name", "kernel", "residual", "form"), CASES)
def test_likelihood_derivatives_and_errors(name, kernel, residual, form):
    model = made_up(STRUCTURES[name], kernel, residual, balanced=form == "balanced")
    likelihood = Likelihood(model, form)
    point = likelihood.evaluate(starting_point(likelihood.model, generator=np.random.default_rng(1)))
    derivatives = likelihood.differentiate(point)
    plain = Plain(likelihood.model, point.parameters)
    # The sparse form adds 1e-7 to the diagonal of a singular kernel, and a field alone has such a nugget.
    tolerance = 2e-5 if form == "sparse" and (kernel in KERNELS[2:4] or residual == "field") else 2e-7
    assert point.criterion == pytest.approx(plain.criterion, abs=10 * tolerance)

    chart, _ = point.parameters.chart(derivatives.gradient)
    is_free = chart.lowest < chart.highest
    directions = np.random.default_rng(2).standard_normal((3, len(is_free))) * is_free
    gradient, information = plain.derivatives(chart, directions)
    in_values = directions @ chart.jacobian.T
    assert_close(in_values @ derivatives.gradient, gradient, 50 * tolerance)
    assert_close(in_values @ derivatives.information @ in_values.T, information, 50 * tolerance)

    rng, solution = np.random.default_rng(3), point.solution
    functions = random_effects(model, 0) + random_effects(model, 1, levels=np.arange(N_LINES + 2) % 4 - 1)
    few = fixed_effects(rng.standard_normal((2, model.design.rank)))
    few += functions.combined(rng.standard_normal((2, functions.count)))
    for chosen in functions, few:
        assert_close(solution.values(chosen), plain.values(chosen), 10 * tolerance)
        expected = plain.error_covariances(chosen, chosen).diagonal()
        assert_close(solution.error_variances(chosen) * point.factor, expected, 10 * tolerance)
        expected = plain.error_covariances(chosen, few)
        assert_close(solution.error_covariances(chosen, few) * point.factor, expected, 10 * tolerance)
    assert_close(solution.record_weights(few), plain.record_weights(few), 10 * tolerance)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, atol=tolerance * np.abs(expected).max(), rtol=0)


@pytest.mark.parametrize("name", ["intercept", "slopes", "cs", "fa1", "us"])
def test_all_forms_reach_one_optimum(name):
    model = made_up(STRUCTURES[name], "pedigree", "by site", balanced=True)
    sparse, *others = (fit_model(model, form=form) for form in FORMS)
    for fit in others:
        assert fit.criterion == pytest.approx(sparse.criterion, abs=1e-5)
        assert_close(fit.covariance(0), sparse.covariance(0), 1e-3)
        assert_close(fit.effects(0), sparse.effects(0), 1e-3)


def test_a_fit_predicts_in_the_units_of_y():
    model = made_up(Unstructured(3), "pedigree", "by site")
    fit = fit_model(replace(model, y=1000 * model.y))
    plain = Plain(fit.model, fit.parameters)
    assert fit.criterion == pytest.approx(plain.criterion, abs=1e-6)
    lines, shared = random_effects(model, 0), fixed_effects(np.eye(model.design.rank)[:2])
    loadings = np.column_stack([np.ones(lines.count), np.arange(lines.count) % 3])
    whole = lines + shared.combined(loadings)
    covariance, predicted = plain.error_covariances(whole, whole), fit.predict(lines, shared, loadings)
    assert_close(predicted.values, plain.values(whole), 1e-8)
    assert_close(predicted.pev, covariance.diagonal(), 1e-8)
    differences = covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance
    expected = differences.sum() / (lines.count * (lines.count - 1))
    assert fit.mean_difference_variance(whole, predicted.pev) == pytest.approx(expected)
    assert_close(fit.residuals, plain.residual @ plain.p @ fit.model.y, 1e-8)


def test_an_absorbed_factor_gives_the_same_variances():
    model = made_up(Diagonal(), "independent", "by site")
    site, x = model.residual.components, np.random.default_rng(0).standard_normal(len(model.y))
    designs = FixedDesign([Fixed(site), Fixed(0 * site, x)]), AbsorbedDesign(site, [Fixed(0 * site, x)])
    whole, absorbed = (fit_model(replace(model, design=design)) for design in designs)
    assert_close(absorbed.parameters.values, whole.parameters.values, 1e-6)
