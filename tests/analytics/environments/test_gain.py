import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import r_script, real, write
from warehouse import DataError
from warehouse.analytics.environments.gain import analysis as gain
from warehouse.analytics.shared.trials import model
from warehouse.analytics.shared.trials.plot_data import Inputs


def programme(seed, years=8, size=15, checks=3, stay=4):
    """Genetic gain of 0.5 a year in a climate that takes 0.8. Each year's best `stay` are grown again."""
    rng, rows = np.random.default_rng(seed), []
    merits, kept = {f"check{number}": rng.normal(-3) for number in range(checks)}, []
    for year in range(years):
        new = {f"L{year}-{n}": v for n, v in enumerate(rng.normal(0.5 * year + rng.normal() / 3, 1, size))}
        merits |= new
        grown, climate = [*list(merits)[:checks], *kept, *new], 50 - 0.8 * year + rng.normal()
        seen = dict.fromkeys(new, 0.0)
        for site in "AB":
            field = climate + rng.normal()
            for name in grown:
                value = field + merits[name] + rng.normal()
                rows.append((f"{site}{year}", 2010 + year, site, name, value))
                if name in seen:
                    seen[name] += value
        kept = sorted(seen, key=seen.get, reverse=True)[:stay]
    return pl.DataFrame(rows, ["trial", "year", "location", "accession", "grain"], orient="row")


def computed(plots, origins=None, checks=(), **options):
    empty = {name: pl.lit(None, pl.String) for name in model.DESIGN if name not in plots.columns}
    plots = plots.rename({"grain": ""}).with_columns(
        **empty | {"is_check": pl.col("accession").is_in(list(checks))}
    )
    entries = plots.select("accession", "year", "season", "is_check")
    inputs = gain.Inputs(Inputs(plots, None, []), entries, None if origins is None else ("origin", origins))
    return gain.compute(gain.Options(**options), "grain", inputs)


def test_planted_trends_are_found_without_bias_and_with_honest_errors():
    gains = pl.concat(computed(programme(seed)).tables["gains"] for seed in range(40))
    for trend, truth in (("genetic", 0.5), ("non-genetic", -0.8), ("total", -0.3)):
        own = gains.filter(trend=trend)
        assert abs(own["slope"].mean() - truth) < 3 * own["slope"].std() / np.sqrt(40)
        assert 0.75 < own["se"].mean() / own["slope"].std() < 1.33  # 2.5 standard errors of this ratio
        assert ((own["low"] < truth) & (truth < own["high"])).mean() >= 0.9
    assert_allclose(gains.filter(trend="genetic")["percent"].mean(), 1, atol=0.1)


def test_a_run_stores_draws_and_explains_both_trends(wh, tmp_path):
    plots = programme(1)
    wh.load(write(tmp_path / "p.csv", plots.sample(fraction=1, shuffle=True, seed=0).write_csv()))
    gains = wh.run("gain")
    assert_allclose(gains["slope"], computed(plots).tables["gains"]["slope"], rtol=1e-4)
    assert "3 checks" in wh.notes.of("off_trend")
    assert (wh.path / "plots/gain/grain.trends.png").exists()
    assert "Piepho" in str(wh.explain("gain grain"))
    for trend, slope in gains.select("trend", "slope").rows()[:2]:
        years = wh.sql(f"from gain_years where trend = '{trend}' order by year")
        assert_allclose(np.diff(years["fitted"]), slope)
        assert_allclose(years["fitted"][0], gains["baseline"][0])
        assert_allclose(np.polyfit(years["year"], years["mean_value"], 1)[0], slope, atol=0.03)


def test_years_that_share_no_accession_are_refused():
    with pytest.raises(DataError, match="No accession links 2011, 2012"):
        computed(programme(0, checks=0, stay=0))
    stray = programme(0, years=1).with_columns(
        pl.col("accession", "trial") + "x", year=pl.lit(2030, pl.Int64)
    )
    with pytest.raises(DataError, match="No accession links 2030 to"):
        computed(programme(0).vstack(stray))
    assert computed(programme(0).vstack(stray), last_year=2020).tables["gains"]["n_years"][0] == 8
    with pytest.raises(DataError, match="needs 3 years"):
        computed(programme(0, years=2))


def test_origins_may_be_dates_and_checks_named():
    plots = programme(2)
    lines = plots.filter(pl.col("accession").str.starts_with("L")).group_by("accession").agg(pl.min("year"))
    origins = lines.select("accession", value=pl.format("15/03/{}", pl.col("year") - 4))
    given, default = computed(plots, origins, origin="crossed"), computed(plots)
    assert_allclose(given.tables["gains"]["slope"], default.tables["gains"]["slope"])
    assert given.tables["gain_years"]["year"][0] == 2006
    assert given.tables["gains"]["n_accessions"][0] == 8 * 15
    assert computed(plots, checks=("L3-1",)).tables["gains"]["n_accessions"][0] == 8 * 15 - 1
    with pytest.raises(DataError, match=r"origin.*C2"):
        computed(plots, origins.with_columns(value=pl.lit("C2")), origin="cycle")


def test_trends_of_texan_maize_match_lme4(wh, tmp_path):
    plots = pl.read_csv(
        real("trials-agridat/barrero.maize.csv.gz"), null_values="NA", infer_schema_length=None
    )
    plots = plots.filter(pl.col("loc").is_in(["BA", "CA"]), pl.col("rep").is_in(["R1", "R2"]))
    plots = plots.select("year", "yor", "rep", "yield", location="loc", trial="env", accession="gen")
    path = write(tmp_path / "p.csv", plots.drop_nulls().write_csv())
    wh.load(path)
    ours = wh.run("gain", trait="yield", origin="yor", plots=False).sort("trend")
    code = (
        "d <- transform(read.csv(commandArgs(TRUE)[1]), y = yield, cohort = yor, "
        "origin_year = yor - min(yor), trial_year = year - min(year)); "
        "n_years <- tapply(d$year, d$accession, function(years) length(unique(years))); "
        "d$off_trend <- d$yor == 2000 & n_years[d$accession] > length(unique(d$year)) / 2; "
        "d$cohort[d$off_trend] <- 0; "
        'control <- lmerControl("bobyqa", calc.derivs = FALSE); '
        "m <- lmer(as.formula(commandArgs(TRUE)[2]), d, control = control); "
        "v <- as.matrix(vcov(m))[2:3, 2:3]; cat(fixef(m)[1:3], sqrt(diag(v)), sqrt(sum(v)))"
    )
    baseline, *theirs = map(float, r_script("lme4", code, path, ours["formula"][0]).split())
    assert_allclose(ours["slope"][:2], theirs[:2], atol=1e-3 * min(theirs[2:]))
    assert_allclose(ours["se"], theirs[2:], rtol=1e-3)
    assert_allclose(ours["baseline"], baseline, rtol=1e-4)


def test_undated_entries_of_unequal_merit_do_not_tilt_the_trend(wh, tmp_path):
    # Each year has other undated entries, each year's 1.5 worse. One mean for all would double the gain.
    rng, plots = np.random.default_rng(0), programme(3).with_columns(yor=pl.min("year").over("accession"))
    means = plots.group_by("trial", "year", "location", maintain_order=True).agg(pl.mean("grain"))
    undated = means.join(pl.DataFrame({"n": range(10)}), how="cross").select(
        "trial",
        "year",
        "location",
        accession=pl.format("U{}-{}", "year", "n"),
        grain=pl.col("grain") - 1.5 * (pl.col("year") - 2010) + rng.normal(size=160),
    )
    wh.load(write(tmp_path / "p.csv", pl.concat([plots, undated], how="diagonal").write_csv()))
    found = wh.run("gain", trait="grain", plots=False).filter(trend="genetic").row(0, named=True)
    without = computed(plots.drop("yor")).tables["gains"].filter(trend="genetic").row(0, named=True)
    assert (found["origin"], found["n_accessions"]) == ("yor", 8 * 15)
    assert abs(found["slope"] - without["slope"]) < without["se"] / 2


def test_the_undated_entries_of_texan_maize_stay_off_the_trend(wh):
    wh.load(real("trials-agridat/barrero.maize.csv.gz"))
    found = wh.run("gain", trait="yield", plots=False).filter(trend="genetic").row(0, named=True)
    assert found["origin"] == "yor"
    assert found["n_accessions"] <= 847 - 87
    assert found["slope"] == pytest.approx(0.066, abs=0.01)  # the slope with the 87 deleted; its SE is 0.025
