"""The search's optima, refusals, progress and tests of fixed effects."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.stats.mixed.engine.random_designs import GLMMTMB, random_design
from tests.support import r_script, real
from warehouse.errors import DataError
from warehouse.execution.resources import Limits, TooLargeError, capped
from warehouse.stats.mixed.design import Fixed, FixedDesign
from warehouse.stats.mixed.engine import search
from warehouse.stats.mixed.engine.covariances.relationships import Features, Kernel
from warehouse.stats.mixed.engine.covariances.structures import (
    Compound,
    Diagonal,
    FactorAnalytic,
    Unstructured,
)
from warehouse.stats.mixed.engine.errors import ExactFitError, NotConvergedError, NotIdentifiableError
from warehouse.stats.mixed.engine.fit import fit_model
from warehouse.stats.mixed.engine.functions import random_effects
from warehouse.stats.mixed.engine.model import Model, RandomTerm, Residual, field_term
from warehouse.stats.mixed.engine.wald import sequential_tests

LINE, SITE, REP = np.indices((40, 3, 2)).reshape(3, -1)
BY_SITE = FixedDesign([Fixed(0 * SITE), Fixed(SITE)])
SITES = ("north", "east", "south")


def values(seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(40)[LINE] + rng.standard_normal((40, 3))[LINE, SITE] + rng.standard_normal(240)


def test_no_random_design_ends_below_glmmtmb(tmp_path):
    designs = [random_design(seed) for seed in range(2, 8)]
    pl.concat(design.plots for design in designs).write_csv(tmp_path / "plots.csv")
    theirs = np.array(r_script("glmmTMB", GLMMTMB, tmp_path / "plots.csv").split(), float)
    ours = np.array([fit_model(design.model).criterion for design in designs])
    assert not (ours > theirs + 0.002).any()
    assert (np.abs(ours - theirs) < 0.002).sum() >= 4


def test_traits_may_have_any_units():
    def fitted(units):
        term, residual = (
            RandomTerm(LINE, Unstructured(3), SITE),
            Residual(Unstructured(3), SITE, 2 * LINE + REP),
        )
        return fit_model(Model(values() * units[SITE], FixedDesign([Fixed(SITE)]), [term], residual))

    units = np.array([1e-3, 1, 1e3])
    plain, scaled = fitted(np.ones(3)), fitted(units)
    np.testing.assert_allclose(scaled.covariance(0) / np.outer(units, units), plain.covariance(0), rtol=1e-4)
    errors = [[e.se for e in fit.estimates if e.kind == "correlation"] for fit in (plain, scaled)]
    np.testing.assert_allclose(*errors, rtol=1e-3)


def test_a_variance_of_zero_gives_exact_zeros():
    y = values()
    y -= np.bincount(LINE, y)[LINE] / 6
    fit = fit_model(Model(y, BY_SITE, [RandomTerm(LINE)]))
    genetic, residual = fit.estimates
    assert (genetic.value, genetic.at_bound, residual.at_bound) == (0, True, False)
    assert np.isnan(genetic.se)
    predicted = fit.predict(random_effects(fit.model, 0))
    assert not predicted.values.any()
    assert not predicted.pev.any()


def test_a_prior_shares_degrees_of_freedom_between_residual_variances():
    y, site = values() * (1 + SITE), np.append(3, SITE[1:])  # the last site has one plot
    fit = fit_model(Model(y, FixedDesign([Fixed(site)]), [], Residual(Diagonal(4, prior_df=10), site)))
    variances = fit.covariance(0).diagonal()
    squares = np.bincount(site, (y - (np.bincount(site, y) / np.bincount(site))[site]) ** 2)
    expected = (squares + 10 * stats.hmean(variances)) / (np.bincount(site) - 1 + 10)
    np.testing.assert_allclose(variances, expected, rtol=1e-4)


def test_a_similar_fit_shortens_the_search():
    model = Model(values(), BY_SITE, [RandomTerm(LINE, FactorAnalytic(3, 1), SITE, name="lines")])
    first = fit_model(model)
    again = fit_model(replace(model, y=3 * model.y), start=first)
    assert again.optimum.iterations == 1
    np.testing.assert_allclose(again.covariance(0), 9 * first.covariance(0))


@pytest.mark.parametrize(
    ("terms", "residual", "refused", "components"),
    [
        ([RandomTerm(LINE), RandomTerm(SITE)], Residual(), (1,), ((0,),)),
        ([RandomTerm(LINE), RandomTerm(LINE)], Residual(), (0, 1), ((0,), (0,))),
        ([RandomTerm(np.arange(240))], Residual(), (0, 1), ((0,), (0,))),
        ([RandomTerm(LINE, FactorAnalytic(3, 2), SITE)], Residual(), (0,), ()),
        ([RandomTerm(LINE), RandomTerm(LINE, Unstructured(3), SITE)], Residual(), (0, 1), ((0,), (0, 1, 2))),
        ([RandomTerm(LINE + 40 * (SITE == 2), Unstructured(3), SITE)], Residual(), (0,), ((0, 1, 2),)),
        ([RandomTerm(REP * (SITE != 1), Diagonal(3), SITE)], Residual(), (0,), ((1,),)),
        ([RandomTerm(2 * LINE + REP, Diagonal(3), SITE)], Residual(Diagonal(3), SITE), (0, 1), ((0,), (0,))),
    ],
)
def test_a_model_that_cannot_be_identified_is_refused(terms, residual, refused, components):
    with pytest.raises(NotIdentifiableError) as caught:
        fit_model(Model(values(), BY_SITE, terms, residual))
    assert (caught.value.terms, caught.value.components) == (refused, components)


def test_copied_values_are_refused():
    copied = values()[6 * LINE + 2 * SITE]
    with pytest.raises(ExactFitError):
        fit_model(Model(copied, BY_SITE, [RandomTerm(3 * LINE + SITE)]))
    residual = Residual(Diagonal(3), SITE, component_names=SITES)
    with pytest.raises(ExactFitError, match="east"):
        fit_model(
            Model(np.where(SITE == 1, copied, values()), BY_SITE, [RandomTerm(3 * LINE + SITE)], residual)
        )


def test_markers_may_take_all_the_residual_variance():
    rng = np.random.default_rng(1)
    markers = rng.standard_normal((60, 70))
    term = RandomTerm(np.arange(60), relationship=Features(markers))
    y = markers @ markers.T @ rng.standard_normal(60)
    residual = fit_model(Model(y, FixedDesign([Fixed(np.zeros(60, int))]), [term])).estimates[-1]
    assert (residual.value, residual.at_bound) == (0, True)


def test_a_search_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(search, "MAX_ITERATIONS", 2)
    with pytest.raises(NotConvergedError):
        fit_model(Model(values(), BY_SITE, [RandomTerm(LINE, FactorAnalytic(3, 1), SITE)]))


def test_a_model_too_large_for_the_memory_is_refused_at_once():
    rng = np.random.default_rng(0)
    line, site = rng.integers(1500, size=40_000), rng.integers(30, size=40_000)
    term = RandomTerm(line, FactorAnalytic(30, 2), site, relationship=Kernel(np.eye(1500)))
    with capped(Limits(2e9, 1)), pytest.raises(TooLargeError):
        fit_model(Model(rng.standard_normal(40_000), FixedDesign([Fixed(site)]), [term]))


def test_a_mistyped_row_is_refused():
    with pytest.raises(DataError, match="span"):
        field_term(np.append(99_999, LINE[1:]), REP, SITE)


def test_wald_tests_of_a_split_plot_are_those_of_its_anova():
    rows = pl.read_csv(real("trials-asreml/yates-oats.csv"))
    rep, variety, rate = (
        np.unique(rows[name], return_inverse=True)[1] for name in ("rep", "accession", "treatment")
    )
    fixed = FixedDesign([Fixed(0 * rep), Fixed(variety), Fixed(rate), Fixed(4 * variety + rate)])
    fit = fit_model(
        Model(rows["y"].to_numpy() * 1.0, fixed, [RandomTerm(rep), RandomTerm(3 * rep + variety)])
    )
    _, varieties, rates, interaction = sequential_tests(fit)
    tests = varieties, rates, interaction
    assert [test.df for test in tests] == [2, 3, 6]
    assert [test.denominator_df for test in tests] == pytest.approx([10, 45, 45], rel=1e-3)
    assert varieties.p_value == pytest.approx(0.272, abs=0.0005)


def test_many_components_can_have_a_negative_correlation():
    rng, size, n_levels = np.random.default_rng(1), 14, 60
    truth = -0.06 + 1.06 * np.eye(size)
    effects = rng.multivariate_normal(np.zeros(size), truth, n_levels)
    level, component = np.divmod(np.repeat(np.arange(effects.size), 2), size)
    y = effects[level, component] + rng.normal(0, 0.3, len(level))
    fit = fit_model(Model(y, FixedDesign([Fixed(component)]), [RandomTerm(level, Compound(size), component)]))
    found = next(estimate for estimate in fit.estimates if estimate.kind == "correlation")
    assert not found.at_bound
    assert abs(found.value + 0.06) < 3 * found.se < 0.02
