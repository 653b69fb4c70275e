"""Tukey's letters of `blue`, against emmeans and against trials in which no accession is better."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.trials.test_blue import ACROSS, computed, trial
from tests.stats.general.test_tukey import shared
from tests.support import r_script, real

CASES = {  # the trait, and the design in R
    "john.alpha": ("yield", "trial = 1, rep = rep, block = block, row = row, col = col"),
    "kling.augmented": ("tsw", "trial = 1, block = block, row = row, col = col"),
    "damesa.maize": ("yield", "trial = site, rep = rep, block = block, row = row, col = col"),
}
PAIRS = """
plots <- with(read.csv('{path}'), data.frame(accession = gen, {design}, y = {trait}))
for (name in setdiff(names(plots), 'y')) plots[[name]] <- factor(plots[[name]])
fit <- suppressMessages(lmerTest::lmer({formula}, plots))
means <- emmeans(fit, 'accession', lmer.df = 'satterthwaite'); tests <- summary(pairs(means))
names <- combn(levels(plots$accession), 2)
critical <- qtukey(0.95, nlevels(plots$accession), tests$df) * tests$SE / sqrt(2)
write.csv(data.frame(a = names[1, ], b = names[2, ], p = tests$p.value, critical), '{output}')
"""


@pytest.fixture(scope="module")
def compared(new_warehouse, tmp_path_factory):
    """Each case's BLUEs and summary, and the pairs of emmeans."""
    folder, cases, code = tmp_path_factory.mktemp("pairs"), {}, ""
    for name, (trait, design) in CASES.items():
        path, wh, output = real(f"trials-agridat/{name}.csv"), new_warehouse(), folder / f"{name}.csv"
        wh.load(path)
        rows = wh.run("blue", trait=trait, residual="units", plots=False).filter(ACROSS)
        summary = wh.sql("from blue_summary").filter(ACROSS).row(0, named=True)
        code += PAIRS.format(path=path, design=design, trait=trait, formula=summary["formula"], output=output)
        cases[name] = rows, summary, output
    (folder / "pairs.R").write_text(code)
    r_script("emmeans", f"source('{folder}/pairs.R')")
    return cases


@pytest.mark.parametrize("name", CASES)
def test_letters_show_the_pairs_that_differ_in_emmeans(compared, name):
    rows, summary, output = compared[name]
    theirs = pl.read_csv(output, schema_overrides={"a": pl.String, "b": pl.String})
    first, second = ([rows["accession"].index_of(name) for name in theirs[side]] for side in "ab")
    differs = ~shared(rows["tukey_group"])[first, second]
    # lmerTest's degrees of freedom come from the observed information, and ours from the average one.
    assert summary["tukey_difference"] == pytest.approx(theirs["critical"].mean(), rel=2e-3)
    np.testing.assert_array_equal(differs, theirs["p"] < 0.05)


@pytest.mark.parametrize("options", [{}, {"two_stage": True}])
def test_an_interaction_with_trials_does_not_pass_for_differences(options):
    random, n_false = np.random.default_rng(1), 0
    for _ in range(40):
        trials = [
            trial(name, range(6), 3).with_columns(
                y=np.tile(random.normal(0, 3, 6), 3) + random.normal(size=18)
            )
            for name in ("T1", "T2", "T3")
        ]
        rows = computed(trials, **options).tables["blues"].filter(ACROSS)
        n_false += not shared(rows["tukey_group"]).all()
    assert n_false <= 5  # 2 are expected; with the error of plots alone, nearly all 40 would differ


@pytest.mark.parametrize("options", [{}, {"two_stage": True}])
def test_letters_go_to_the_accessions_that_have_a_mean_and_an_error(options):
    linked = [trial(name, [10, 11, 30, 50], 4, noise=2.0) for name in ("T2", "T3", "T4")]
    blues = computed([trial("T1", [0, 20], 1), *linked], **options).tables["blues"]
    assert blues.filter(ACROSS)["tukey_group"].to_list() == [None, "c", "c", None, "b", "a"]
    assert blues.filter(environment="T2")["tukey_group"].to_list() == ["c", "c", "b", "a"]
    assert not blues.filter(environment="T1")["tukey_group"].count()
