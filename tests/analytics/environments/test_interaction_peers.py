"""`stability`, `ammi` and `gge` on real trials, against R's lm, nls and svd on the same BLUEs."""

import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import r_script, real

SETS = {
    "damesa": ("trials-agridat/damesa.maize.csv", "yield"),
    "belamkar": ("trials-agridat/belamkar.augmented.csv", "yield"),
    "barrero": ("trials-agridat/barrero.maize.csv.gz", "yield"),
    "drops": ("maize-drops/published_blues.csv.gz", "grain.yield"),
}
PEER = """
setwd(commandArgs(TRUE)[1]); save <- function(x, ...) write.csv(x, paste0(..., ".csv"), row.names = FALSE)
wide <- function(d) tapply(d$blue, d[c("accession", "environment")], mean)
for (set in c("damesa", "belamkar", "barrero", "drops")) {
  y <- wide(read.csv(paste0(set, ".csv"))); centred <- scale(y, scale = FALSE)
  tables <- list(ammi = centred - rowMeans(centred), gge = centred, scaled = scale(y))
  for (kind in names(tables)) {
    s <- svd(tables[[kind]], 2, 2); power <- if (kind == "scaled") 1 else 0.5
    left <- s$u %*% diag(s$d[1:2]^power); right <- s$v %*% diag(s$d[1:2]^(1 - power))
    winner <- c(rep("", nrow(y)), rownames(y)[apply(left %*% t(right), 2, which.max)])
    save(data.frame(label = unlist(dimnames(y)), rbind(left, right), winner,
                    share = s$d[1]^2 / sum(s$d^2)), set, "-", kind)
  }
}
d <- read.csv("damesa.csv"); y <- wide(d); index <- colMeans(y) - mean(y)
w <- rowSums((y - outer(rowMeans(y), index, "+"))^2); p <- nrow(y); q <- ncol(y)
save(cbind(t(apply(y, 1, function(own) {
  fit <- summary(lm(own ~ index)); against <- coef(summary(lm(own - index ~ index)))
  c(mean = mean(own), intercept = coef(fit)[1, 1], slope = coef(fit)[2, 1], slope_se = coef(fit)[2, 2],
    slope_p = against[2, 4], r_squared = fit$r.squared, deviation_ms = fit$sigma^2)
})), ecovalence = w, shukla_variance = (p * (p - 1) * w - sum(w)) / ((p - 1) * (p - 2) * (q - 1))), "lines")
save(anova(lm(blue ~ environment + accession, d)), "anova")
d <- read.csv("holes.csv", stringsAsFactors = TRUE); start <- tapply(d$blue, d$environment, mean)
g <- model.matrix(~ 0 + accession, d); e <- as.integer(d$environment)
fit <- nls(blue ~ cbind(g, g * c(0, 1, rest)[e]), d, algorithm = "plinear",
           list(rest = unname((start[-(1:2)] - start[1]) / (start[2] - start[1]))))
save(data.frame(slope = tail(coef(fit), ncol(g)), squares = deviance(fit)), "digby")
"""


@pytest.fixture(scope="module")
def compared(new_warehouse, tmp_path_factory):
    """Each set's warehouse and trait, and a function that reads what R made of its complete core."""
    folder, sets = tmp_path_factory.mktemp("peer"), {}
    for name, (path, trait) in SETS.items():
        wh, rows = new_warehouse(), pl.read_csv(real(path), infer_schema=False)
        if name == "barrero":
            rows = rows.filter(pl.col("year").is_in(["2009", "2010"]))
        elif name == "belamkar":
            rows = rows.select("loc", "rep", "iblock", "gen", "yield")
        elif name == "drops":
            rows = rows.select(trait, accession="Variety_ID", trial="Experiment")
        rows.write_csv(wh.path / "plots.csv")
        wh.load(wh.path / "plots.csv")
        scores = wh.run("ammi", trait=trait, min_coverage=1, plots=False).drop_nulls("mean")
        blues = wh.sql("select accession, environment, blue from blues where environment is not null")
        core = blues.join(scores, "accession", "semi").join(scores, "environment", "semi")
        core.write_csv(folder / f"{name}.csv")
        sets[name] = wh, trait
    wh = sets["barrero"][0]
    wh.run("stability", trait="yield", min_environments=6, plots=False)
    wh.sql(
        "select accession, environment, blue from blues semi join stability_environments using (environment) "
        "where accession in (select accession from stability_slopes where slope is not null)"
    ).write_csv(folder / "holes.csv")
    r_script("stats", PEER, folder)
    return sets, lambda name: pl.read_csv(folder / f"{name}.csv", null_values="NA", infer_schema_length=None)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("kind", ["ammi", "gge", "scaled"])
def test_scores_match_a_plain_svd(compared, name, kind):
    (wh, trait), theirs = compared[0][name], compared[1](f"{name}-{kind}")
    analysis, axis = ("ammi", "ipc") if kind == "ammi" else ("gge", "pc")
    options = {"scale": True, "partition": "accession"} if kind == "scaled" else {}
    ours = wh.run(analysis, trait=trait, min_coverage=1, plots=False, **options).drop_nulls("mean")
    both = ours.with_columns(label=pl.coalesce("accession", "environment")).join(theirs, "label")
    assert len(both) == len(ours) == len(theirs) > 20
    for k in "12":
        own, peer = both[axis + k].to_numpy(), both[f"X{k}"].to_numpy()
        assert_allclose(own, peer if own @ peer > 0 else -peer, atol=1e-9)  # R's signs are arbitrary
    assert wh.sql(f"select {axis}1_share from {analysis}_summary").item() == pytest.approx(theirs["share"][0])
    if analysis == "gge":
        assert both["winner"].fill_null("").to_list() == both["winner_right"].to_list()


def test_a_complete_table_matches_lm(compared):
    wh, trait = compared[0]["damesa"]
    ours, theirs = wh.run("stability", trait=trait, plots=False).sort("accession"), compared[1]("lines")
    assert_allclose(ours.select(theirs.columns), theirs, rtol=1e-9)
    anova = wh.sql("select df, sum_of_squares from ammi_anova order by position")
    assert_allclose(anova[:3], compared[1]("anova").select("Df", "Sum Sq"), rtol=1e-9)
    assert anova["df"][3:6].to_list() == [23, 21, 19]


def test_a_table_with_holes_matches_nls(compared):
    wh, theirs = compared[0]["barrero"][0], compared[1]("digby")
    ours = wh.sql("from stability_slopes where slope is not null order by accession")
    assert wh.sql("select index_method, share_filled < 0.6 from stability_summary").row(0) == ("joint", True)
    squares = (ours["deviation_ms"] * (ours["n_environments"] - 2)).sum()
    assert squares == pytest.approx(theirs["squares"][0], rel=1e-8)
    # nls stops at a relative offset of 1e-5, and scales the index otherwise.
    assert_allclose(*(own["slope"] / own["slope"].mean() for own in (ours, theirs)), rtol=1e-4)
