import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.analytics.families import families, plain_kinship
from tests.analytics.panels import names, read_panel, write_panel, write_values
from tests.support import r_script, real
from warehouse.commands.run import run_analysis
from warehouse.errors import UsageError
from warehouse.execution.progress import Listener

MATERIAL = families(1)
RRBLUP = (
    'for (stem in commandArgs(TRUE)) { k <- unname(as.matrix(read.csv(paste0(stem, ".k"), header = FALSE))); '
    'fit <- mixed.solve(scan(paste0(stem, ".y"), quiet = TRUE), K = k, SE = TRUE); '
    'write.csv(data.frame(u = fit$u, se = fit$u.SE, vu = fit$Vu, ve = fit$Ve), paste0(stem, ".csv")) }'
)


@pytest.fixture(scope="module")
def predicted(new_warehouse, tmp_path_factory):
    warehouse = MATERIAL.load(new_warehouse(), tmp_path_factory.mktemp("families"))
    warehouse.ran = run_analysis(
        warehouse.path, "predict", {"trait": "dm", "leave_trial_out": True}, "svg", False, Listener()
    )
    return warehouse


def held_out(warehouse, scheme):
    query = "select * exclude (run_id) from held_out_predictions where scheme = ? and name = 'default'"
    return warehouse.sql(query, [scheme]).sort("fold", "accession")


def test_real_data_agree_with_rrblup(real_set, tmp_path):
    cases = {
        "maize": ("plant.height", real("maize-drops/genotypes.vcf.gz")),
        "cassava": ("TCHART", real("cassava-iita-carotenoids/chr1.vcf.gz")),
    }
    ours = {}
    for name, (trait, vcf) in cases.items():
        warehouse = real_set(name)[0]
        values = warehouse.run("predict", trait=trait, folds=0, weighted=False, name="peer", plots=False)
        samples = warehouse.sql("select accession, sample from samples where is_used")
        values = values.join(samples, "accession")
        _, _, called, dosages = read_panel(vcf, values["sample"])
        dosages = dosages[np.abs(called.mean(axis=1) - 1) <= 0.9 + 1e-12]
        np.savetxt(tmp_path / f"{name}.k", plain_kinship(dosages), delimiter=",")
        np.savetxt(tmp_path / f"{name}.y", values["observed"].to_numpy())
        summary = warehouse.sql("from prediction_summary where name = 'peer'").row(0, named=True)
        assert summary["n_snps"] == len(dosages)
        ours[name] = values, summary
    assert ours["cassava"][0]["observed"].null_count() > 20
    r_script("rrBLUP", RRBLUP, *(tmp_path / name for name in cases))
    for name, (values, summary) in ours.items():
        theirs = pl.read_csv(tmp_path / f"{name}.csv")
        # rrBLUP finds σ²e / σ²g to about 1e-4, so agreement is relative to the trait's spread.
        tolerance = 1e-4 * summary["genetic_sd"]
        np.testing.assert_allclose(values["gebv"], theirs["u"], atol=tolerance, rtol=0)
        np.testing.assert_allclose(values["pev"].sqrt(), theirs["se"], atol=tolerance, rtol=0)
        variances = summary["genetic_variance"], summary["residual_variance"]
        np.testing.assert_allclose(variances, theirs["vu", "ve"].row(0), atol=1e-4 * sum(variances), rtol=0)


def test_marker_effects_give_the_breeding_values_in_sql(predicted):
    rows = predicted.sql(
        """
        select accession, any_value(gebv) as gebv, sum(effect * (dosage - mean_dosage)) as summed
        from marker_effects inner join genotype_calls using (dataset, variant_id)
        inner join breeding_values using (run_id, accession)
        where marker_effects.name = 'default' group by all
        """
    )
    assert len(rows) == len(MATERIAL.truth)
    np.testing.assert_allclose(rows["summed"], rows["gebv"], atol=1e-5)
    assert predicted.sql("select distinct effect_allele, other_allele from marker_effects").rows() == [
        ("G", "A")
    ]


def test_candidates_without_plots_are_predicted(predicted):
    rows = predicted.sql("from breeding_values where name = 'default'").join(MATERIAL.truth, "accession")
    new, grown = rows.filter(pl.col("observed").is_null()), rows.drop_nulls("observed")
    assert len(new) == 30 and new.select(pl.corr("gebv", "dm")).item() > 0.5
    assert new["reliability"].mean() < grown["reliability"].mean() < 1
    assert rows["predicted"].mean() == pytest.approx(30, abs=0.5)


def test_accuracy_estimates_the_correlation_with_the_truth(predicted):
    rows = held_out(predicted, "accessions").join(MATERIAL.truth, "accession")
    assert rows["accession"].sort().to_list() == names(130) and not rows["is_seen"].any()
    folds = rows.group_by("fold").agg(ability=pl.corr("gebv", "observed"), true=pl.corr("gebv", "dm"))
    query = "from prediction_accuracy where fold is null and scheme = 'accessions' and name = 'default'"
    score = predicted.sql(query).row(0, named=True)
    assert score["predictive_ability"] == pytest.approx(folds["ability"].mean())
    assert score["predictive_ability"] < score["accuracy"] == pytest.approx(folds["true"].mean(), abs=0.12)
    assert len(predicted.ran.plots) == 4 and "those seen in others" in predicted.ran.text
    assert "5-fold" in str(predicted.explain("predict", name="default"))


@pytest.mark.parametrize(("scheme", "phenotype"), [("accessions", "blup"), ("trial", "auto")])
def test_the_plots_of_a_fold_do_not_reach_its_predictions(
    predicted, copy_of, wh, tmp_path, scheme, phenotype
):
    options = {"trait": "dm", "phenotype": phenotype, "leave_trial_out": scheme == "trial", "plots": False}
    (first := copy_of(predicted)).run("predict", **options)
    before = held_out(first, scheme)
    fold = pl.col("fold") == before["fold"][0]
    is_tested = pl.col("accession").is_in(before.filter(fold)["accession"].to_list())
    if scheme == "trial":
        is_tested = pl.col("trial") == before["fold"][0]
    noise = pl.Series(np.random.default_rng(0).normal(2, 3, len(MATERIAL.plots)))
    plots = MATERIAL.plots.with_columns(dm=pl.col("dm") + is_tested * noise).reverse()
    MATERIAL.load(wh, tmp_path, plots).run("predict", **options)
    after = held_out(wh, scheme)
    assert_frame_equal(before["fold", "accession"], after["fold", "accession"])
    assert before.filter(fold)["gebv"].to_list() == pytest.approx(
        after.filter(fold)["gebv"].to_list(), abs=1e-12
    )
    assert (before.filter(~fold)["gebv"] - after.filter(~fold)["gebv"]).abs().max() > 0.1


def test_a_trial_tells_seen_accessions_from_new_ones(wh, tmp_path):
    only_in_first = MATERIAL.plots.filter(trial="T0")["accession"].unique().sort()[:25].to_list()
    plots = MATERIAL.plots.filter((pl.col("trial") == "T0") | ~pl.col("accession").is_in(only_in_first))
    MATERIAL.load(wh, tmp_path, plots)
    wh.run("predict", trait="dm", leave_trial_out=True, folds=0, plots=False)
    assert held_out(wh, "trial").filter(is_seen=False)["accession"].to_list() == only_in_first
    tested = dict(wh.sql("select tested, n_tested from prediction_accuracy where fold = 'T0'").rows())
    assert tested["new"] == 25 == tested["all"] - tested["seen"]
    weights = wh.sql(
        "select n_plots, avg(weight) from breeding_values join blups using (accession) group by 1"
    )
    assert dict(weights.rows())[2] < 0.7 * dict(weights.rows())[4]


def test_null_traits_have_no_predictive_ability_and_tetraploids_work(wh, tmp_path):
    rng = np.random.default_rng(2)
    dosages = MATERIAL.dosages + MATERIAL.dosages[::-1]
    traits = {f"null{i}": rng.normal(size=160) for i in range(30)}
    traits |= {
        "real": dosages[7] + rng.normal(0, 0.3, 160),
        "rare": np.where(np.arange(160) < 5, rng.random(160), np.nan),
    }
    wh.load(write_panel(tmp_path / "p.vcf", dosages, ploidy=4))
    wh.load(write_values(tmp_path / "t.csv", **traits), format="phenotypes")
    wh.run("predict", plots=False)
    scores = wh.sql("from prediction_accuracy where fold is null")
    null = scores.filter(pl.col("trait") != "real")["predictive_ability"]
    assert null.count() == 30 and abs(null.mean()) < 0.04  # three standard errors
    assert wh.notes.of("no_predictive_ability").count("null") >= 27
    assert scores.filter(trait="real")["predictive_ability"].item() > 0.5
    best = wh.sql("select variant, effect > 0 from marker_effects where trait = 'real' order by -abs(effect)")
    assert best.row(0) in [("m7", True), ("m492", True)]  # the two are equal
    assert all(fact in wh.notes.of("trait_skipped") for fact in ("rare", "10 accessions"))
    assert "null" in wh.notes.of("no_marker_variance")
    assert "real" not in wh.notes.of("no_predictive_ability")
    assert not wh.sql("from prediction_summary")["is_weighted"].any()


def test_the_seed_deals_the_folds_and_moves_no_breeding_value(predicted):
    other = predicted.run("predict", trait="dm", seed=2, name="seed", plots=False)
    first = predicted.sql("from breeding_values where name = 'default' order by accession")
    assert_frame_equal(other.drop("name", "run_id"), first.drop("name", "run_id"))
    both = predicted.sql("from held_out_predictions where name = 'seed'")
    both = both.join(held_out(predicted, "accessions"), "accession")
    assert len(both) == 130 and (both["fold"] != both["fold_right"]).mean() > 0.6


@pytest.mark.parametrize(
    "options",
    [{"folds": 1}, {"leave_trial_out": True, "environment": "T0"}],
)
def test_contradictory_options_are_refused(predicted, options):
    with pytest.raises(UsageError):
        predicted.run("predict", trait="dm", **options)


def test_blues_of_a_fold_take_nothing_from_the_merit_of_tested_accessions(predicted, wh, tmp_path, copy_of):
    first, options = copy_of(predicted), {"trait": "dm", "phenotype": "blue", "plots": False}
    first.run("predict", leave_trial_out=True, **options)
    before = held_out(first, "accessions").filter(fold="1")
    shifts = dict(zip(before["accession"], np.arange(len(before)) - 5.0, strict=True))
    plots = MATERIAL.plots.with_columns(pl.col("dm") + pl.col("accession").replace_strict(shifts, default=0))
    MATERIAL.load(wh, tmp_path, plots).run("predict", **options)
    np.testing.assert_allclose(held_out(wh, "accessions").filter(fold="1")["gebv"], before["gebv"], atol=1e-6)
    both = held_out(first, "trial").join(held_out(predicted, "trial"), ["fold", "accession"])
    assert both.select(pl.corr("gebv", "gebv_right")).item() > 0.95  # as from BLUPs, which have no leak


def test_the_merit_of_a_fold_does_not_pass_through_deregressed_blups(predicted, wh, tmp_path):
    before = held_out(predicted, "accessions").filter(fold="1")
    shifts = np.random.default_rng(0).normal(0, MATERIAL.truth["dm"].std(), len(before))
    by_name = dict(zip(before["accession"], shifts, strict=True))
    plots = MATERIAL.plots.with_columns(pl.col("dm") + pl.col("accession").replace_strict(by_name, default=0))
    MATERIAL.load(wh, tmp_path, plots).run("predict", trait="dm", plots=False)
    moved = held_out(wh, "accessions").filter(fold="1")["gebv"] - before["gebv"]
    assert moved.std() < 0.01 * shifts.std()


def test_differences_between_trials_do_not_inflate_the_accuracy_of_raw_means(predicted):
    predicted.run("predict", trait="dm", phenotype="mean", name="raw", plots=False)
    query = "select distinct heritability, marker_h2 from prediction_accuracy join prediction_summary"
    heritability, marker_h2 = predicted.sql(f"{query} using (run_id, name) where name = 'raw'").row(0)
    assert heritability == pytest.approx(marker_h2)


def test_precision_sets_reliabilities_by_default_and_not_without_weights(wh, tmp_path):
    rng, truth = np.random.default_rng(0), MATERIAL.truth
    plots = pl.concat([truth, *[truth[:48]] * 12]).select("accession", "dm", trial=pl.lit("T"))
    MATERIAL.load(wh, tmp_path, plots.with_columns(pl.col("dm") + pl.Series(rng.normal(30, 3, len(plots)))))
    gaps = []
    for options in ({}, {"weighted": False, "name": "plain"}):
        rows = wh.run("predict", trait="dm", folds=0, plots=False, **options).sort("accession")
        gaps.append(rows["reliability"][:48].mean() - rows["reliability"][48:].mean())
    assert gaps[0] > 0.12 and abs(gaps[1]) < 0.03


def test_reliabilities_of_maize_yield_allow_for_its_error(real_set):
    warehouse = real_set("maize")[0]
    rows = warehouse.run("predict", trait="grain.yield", folds=0, name="bounded", plots=False)
    residual = warehouse.sql("select residual_variance from prediction_summary where name = 'bounded'").item()
    rows = rows.join(
        warehouse.sql("from blups where trait = 'grain.yield' and name = 'default'"), "accession"
    )
    assert (residual / rows["weight"] >= rows["error_variance"] * (1 - 1e-9)).all()
    assert rows["reliability"].mean() < 0.98
