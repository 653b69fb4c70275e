import numpy as np
import polars as pl
import pytest

from tests.analytics.fields import agridat, field
from tests.support import r_script, real
from warehouse.analytics.shared.trials.field import design_model, field_means, fit_field
from warehouse.analytics.shared.trials.layout import find_layout
from warehouse.errors import DataError
from warehouse.stats.mixed import dense_reml

# The same surface, built from its definition and fitted by mgcv; then mgcv's own tensor spline.
MGCV = """
d <- read.csv(commandArgs(TRUE)[1]); for (n in c('gen', 'rep')) d[[n]] <- factor(d[[n]])
d$R <- factor(d$row); d$C <- factor(d$col); d <- as.list(d)
bends <- function(x, k) {
  e <- eigen(crossprod(diff(diag(k + 3), differences = 2)), symmetric = TRUE)
  list(z = splines::splineDesign((-3:(k + 3)) / k, x, 4) %*% e$vectors[, 1:(k + 1)], d = e$values[1:(k + 1)])
}
by <- function(a, b) tensor.prod.model.matrix(list(cbind(a), cbind(b)))
u <- (d$row - 1) / 21; v <- (d$col - 1) / 14
r <- bends(u, 11); k <- bends(v, 8); r2 <- bends(u, 6); k2 <- bends(v, 4); u <- u - mean(u); v <- v - mean(v)
parts <- list(a = cbind(u, v, u * v), b = r$z, e = k$z, f = by(r$z, v), g = by(u, k$z), h = by(r2$z, k2$z))
parts <- lapply(parts, scale, scale = FALSE)
weights <- list(a = rep(1, 3), b = r$d, e = k$d, f = r$d, g = k$d, h = c(outer(k2$d, r2$d, '+')))
parts <- c(parts, lapply(d[c('rep', 'R', 'C', 'gen')], function(x) model.matrix(~ 0 + x)))
weights <- c(weights, lapply(parts[7:10], function(x) rep(1, ncol(x))))
penalties <- lapply(weights, function(w) list(diag(w)))
fit <- bam(reformulate(names(parts), 'yield'), data = c(parts, d['yield']), paraPen = penalties)
held <- Map(function(p, sp) c(p, sp = sp), penalties[1:9], fit$sp[names(parts)[1:9]])
fixed <- gam(reformulate(c('0', names(parts)), 'yield'), data = c(parts, d['yield']), paraPen = held,
  scale = fit$sig2)
own <- bam(yield ~ te(row, col, k = c(8, 6)) + s(gen, bs = 're') + s(rep, bs = 're') + s(R, bs = 're') +
  s(C, bs = 're'), data = d)
gen <- function(m) grep('gen', names(coef(m))); cov <- fixed$Vp[gen(fixed), gen(fixed)]
write.csv(data.frame(blup = coef(fit)[gen(fit)], pev = diag(fit$Vp)[gen(fit)], residual = fit$sig2,
  h2 = sum(fit$edf[gen(fit)]) / 106, blue = coef(fixed)[gen(fixed)], se = sqrt(diag(cov)),
  weight = diag(solve(cov)), own = coef(own)[gen(own)], accession = levels(d$gen)), row.names = FALSE)
"""


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


def error_of(estimates, plots):
    truth = plots.group_by("accession").agg(pl.first("genetic")).sort("accession")["genetic"].to_numpy()
    return np.var(np.asarray(estimates) - truth)


def raw_means(plots):
    return plots.group_by("accession").agg(pl.mean("")).sort("accession")[""]


def flat_prediction(plots, fitted):
    return dense_reml.predict(design_model(plots, (), fitted.layout)[0], fitted.fit.flat)


def test_a_real_field_agrees_with_mgcv_and_gains_heritability():
    plots = agridat("gilmour.serpentine")
    fitted = fit_field(plots)
    assert fitted.fit.prediction.heritability > flat_prediction(plots, fitted).heritability + 0.02
    output = r_script("mgcv", MGCV, real("trials-agridat/gilmour.serpentine.csv"))
    peer = pl.read_csv(output.encode()).sort("accession")
    ours = field_means(fitted)[0].with_columns(
        blup=fitted.fit.prediction.blups, pev=fitted.fit.prediction.pev
    )
    assert ours["accession"].equals(peer["accession"])
    # mgcv approaches a variance of zero on a log scale, and stops short of it.
    for name in ("blup", "blue"):
        np.testing.assert_allclose(ours[name], peer[name], atol=1e-3 * peer[name].std())
    for name in ("pev", "se", "weight"):
        np.testing.assert_allclose(ours[name], peer[name], rtol=1e-3)
    assert fitted.fit.variances.residual == pytest.approx(peer["residual"][0], rel=1e-3)
    assert fitted.fit.prediction.heritability == pytest.approx(peer["h2"][0], abs=1e-3)
    assert correlation(ours["blup"], peer["own"]) > 0.99


def test_without_a_trend_the_model_gives_john_alphas_published_figures():
    plots = agridat("john.alpha")
    model, terms = design_model(plots, ["rep"], None)
    assert terms[:2] == ["rep", "(1|accession)"]
    variances = dense_reml.estimate(model)
    assert variances.genetic_ratio * variances.residual == pytest.approx(0.142902, rel=1e-4)
    assert dense_reml.predict(model, variances).heritability == pytest.approx(0.809, abs=5e-4)


def test_buckskin_rises_from_the_poor_corner_of_its_field():
    plots = agridat("stroup.nin")
    means = field_means(fit_field(plots))[0].with_columns(raw=raw_means(plots))
    ranks = means.with_columns(pl.col("blue", "raw").rank(descending=True)).filter(accession="Buckskin")
    assert ranks.select("raw", "blue").row(0) == (28, 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda plots: plots,
        lambda plots: plots.sample(fraction=0.8, seed=1),
        lambda plots: plots.filter((pl.col("row") > 6) | (pl.col("col") > 4)),
        lambda plots: plots.with_columns(row=(pl.col("row") - 1) % 6),
        lambda plots: plots.with_columns(row=pl.when(row=18, col=10).then(9999).otherwise("row")),
    ],
    ids=["whole", "missing plots", "L-shaped", "rows restart", "mistyped row"],
)
def test_a_planted_trend_is_recovered(change):
    plots = change(field(1))
    fitted = fit_field(plots)
    assert correlation(fitted.fit.trend + fitted.design_effects, plots["true_trend"]) > 0.93
    assert error_of(field_means(fitted)[0]["blue"], plots) < 0.6 * error_of(raw_means(plots), plots)
    noise = plots[""] - plots["genetic"] - plots["true_trend"]
    assert fitted.fit.variances.residual == pytest.approx(noise.var(), rel=0.3)  # two standard errors


def test_a_flat_field_comes_to_no_harm():
    ratios = []
    for seed in range(12):
        fitted = fit_field(plots := field(seed, height=0))
        flat = flat_prediction(plots, fitted)
        assert fitted.fit.variances.criterion <= fitted.fit.flat.criterion + 1e-8
        assert fitted.fit.prediction.heritability == pytest.approx(flat.heritability, abs=0.02)
        ratios.append(error_of(fitted.fit.prediction.blups, plots) / error_of(flat.blups, plots))
    assert np.mean(ratios) < 1.02


@pytest.mark.parametrize("col", [1, None])
def test_a_single_column_has_a_trend_along_it(col):
    plots = field(2, n_rows=120, n_cols=1).with_columns(col=pl.lit(col, pl.Int64))
    fitted = fit_field(plots)
    assert fitted.formula == "y ~ (1|accession) + (1|rep) + trend(row, col)"
    assert correlation(fitted.fit.trend, plots["true_trend"]) > 0.97


def test_an_unreplicated_trial_is_corrected_but_has_no_errors():
    fitted = fit_field(plots := field(3, n_reps=1))
    means = field_means(fitted)[0]
    assert error_of(means["blue"], plots) < 0.5 * error_of(raw_means(plots), plots)
    assert means["se"].count() == means["weight"].count() == 0


def test_checks_carry_the_trend_of_an_augmented_trial():
    is_check = (pl.col("row") + 2 * pl.col("col")) % 5 == 0
    plots = field(4, n_reps=1).with_columns(
        pl.col("") - pl.col("genetic") * is_check,
        genetic=pl.col("genetic") * ~is_check,
        accession=pl.when(is_check).then(pl.lit("check")).otherwise("accession"),
    )
    means = field_means(fit_field(plots))[0]
    assert error_of(means["blue"], plots) < 0.6 * error_of(raw_means(plots), plots)
    assert means.sort("se")["accession"][0] == "check"


def test_a_treatment_is_not_taken_for_trend():
    is_wet = pl.col("col") % 2 == 0
    plots = field(5).with_columns(water=is_wet.cast(pl.String))
    plain = field_means(fit_field(plots, ["water"]))[0]
    wet = field_means(fit_field(plots.with_columns(pl.col("") + 10 * is_wet), ["water"]))[0]
    np.testing.assert_allclose(wet["blue"], plain["blue"] + 5, atol=1e-3)


def test_units_and_the_order_of_plots_change_nothing():
    plots = field(6)
    other = plots.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.col("") * 1e4 + 1e9)
    first, second = (fit_field(own).fit.prediction.blups for own in (plots, other))
    np.testing.assert_allclose(second / 1e4, first, atol=1e-3)


def test_repeated_positions_are_parts_or_slips():
    plots = field(7)
    restarted = fit_field(plots.with_columns(row=(pl.col("row") - 1) % 6))
    assert restarted.formula.endswith("(1|rep:row) + (1|rep:col) + trend(row, col, by = rep)")
    slip = fit_field(plots.with_columns(col=pl.when(row=1, col=1).then(2).otherwise("col")))
    assert [(note.code, "2 plots" in note.text) for note in slip.notes] == [("plots_without_position", True)]
    assert slip.fit.trend[:2].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"row": None, "col": None}, "no rows or columns"),
        ({"col": 1}, "share positions"),
        ({"col": None}, "has rows but no columns"),
        ({"row": pl.when(rep="1").then("row")}, "Only 60 plots of its 180"),
    ],
)
def test_an_unusable_layout_is_refused(columns, message):
    with pytest.raises(DataError, match=message):
        find_layout(field(0).with_columns(**columns))


@pytest.mark.parametrize(("values", "message"), [(3.0, "are equal"), ("genetic", "fits its values exactly")])
def test_values_without_noise_are_refused(values, message):
    with pytest.raises(DataError, match=message):
        fit_field(field(0).with_columns(**{"": values}))
