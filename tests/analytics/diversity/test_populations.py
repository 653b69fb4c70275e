"""`markers`, `fst` and `sweeps` on made-up calls, without a warehouse."""

import numpy as np
import polars as pl
import pytest

from tests.analytics.panels import names, text_of
from warehouse.analytics import find_analysis
from warehouse.analytics.diversity.fst import plots as fst
from warehouse.analytics.diversity.sweeps import plots as sweeps
from warehouse.analytics.markers.markers import plots as markers
from warehouse.analytics.shared.genotypes import populations
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError, UsageError
from warehouse.genetics.genotypes import MISSING, Calls, Genotypes
from warehouse.report.texts import texts_of
from warehouse.stats.population.amova import amova


@pytest.fixture
def run(monkeypatch):
    """Run an analysis on dosages at SNPs 1 kb apart."""

    def run(analysis, dosages, groups, ploidy=2, chrom="1", is_dominant=False, **given):
        m, n = dosages.shape
        codes = np.nan_to_num(dosages, nan=MISSING).astype(np.uint8)
        ploidies = np.broadcast_to(ploidy, (m, n)).astype(np.uint8)

        def fetch(ids, _):
            return Calls(codes[ids], ploidies[ids].max(axis=1), ploidies[ids] if np.ndim(ploidy) else None)

        variants = pl.DataFrame({"variant_id": range(m), "pos": 1000 * np.arange(1, m + 1)}).with_columns(
            variant=pl.format("m{}", "variant_id"),
            **{
                key: pl.lit(v)
                for key, v in {"chrom": chrom, "ref": "A", "alt": "G", "is_eligible": True}.items()
            },
        )
        samples = pl.DataFrame({"accession": names(n), "slot": range(n)})
        views = {
            "genotypes": Genotypes("d", False, 0.05, 0.5, samples, variants, fetch),
            "datasets": pl.DataFrame({"dataset": ["d"], "is_dominant": [is_dominant]}),
        }
        labels = pl.DataFrame({"accession": names(n), "group": list(groups)})
        monkeypatch.setattr(populations, "read_groups", lambda *_: labels)
        declared = find_analysis(analysis)
        options = declared.options(**{"by": "pop"} | given)
        inputs = declared.gather(options, "", lambda read: views[read.view])
        ((_, result),) = declared.compute(options, {"": inputs})
        if isinstance(result, DataError):
            raise result
        return result

    return run


def drifted(rng, fst, sizes, m, ploidy=2):
    """Groups after Balding and Nichols' model."""
    p, scale = rng.uniform(0.1, 0.9, (m, 1)), (1 - fst) / fst
    own = rng.beta(p * scale, (1 - p) * scale, (m, len(sizes)))
    return rng.binomial(ploidy, np.repeat(own, sizes, axis=1)).astype(float)


@pytest.mark.parametrize("ploidy", [1, 2, 4, np.tile([2, 3, 6], 20)], ids=["1", "2", "4", "mixed"])
def test_a_planted_fst_is_recovered_at_any_ploidy(run, ploidy):
    rng, groups = np.random.default_rng(1), "a" * 9 + "b" * 21 + "c" * 30
    dosages = drifted(rng, 0.15, [9, 21, 30], 4000, ploidy)
    dosages[rng.random(dosages.shape) < 0.1] = np.nan
    tables = run("fst", dosages, groups, ploidy, min_maf=0, permutations=99).tables
    assert tables["fst_summary"]["weighted_fst"].to_numpy() == pytest.approx(0.15, abs=0.012)  # three SEs
    assert tables["amova"]["p_value"][0] == 0.01
    summary = run("markers", dosages, groups, ploidy).tables["marker_summary"].filter(group_name="c")
    if np.max(ploidy) == 1:
        assert summary["observed_het"].is_null().all() and summary["fis"].is_null().all()
    else:
        assert summary["fis"][0] == pytest.approx(0, abs=0.03)  # random mating, less 1/2n
    assert summary["n_out_of_hwe"].is_null().all() != np.array_equal(ploidy, 2)


def test_amova_p_value_is_that_of_all_arrangements():
    x = np.random.default_rng(2).normal(size=17)
    labels = np.array([0, 0] + [1] * 15)  # one group is summed by a product, and the other pair by pair
    spread = np.abs(np.add.outer(x, x) / 2 - x.mean())
    exact = np.mean(spread[np.triu_indices(17, 1)] >= spread[0, 1])
    found = amova(np.subtract.outer(x, x) ** 2, labels, 4999, seed=1)
    assert 0.1 < exact < 0.9 and found.p_value == pytest.approx(exact, abs=0.025)  # 3.5 SEs
    assert found == amova(np.subtract.outer(x, x) ** 2, labels, 4999, seed=1)


def test_informative_snps_need_the_difference_and_the_calls(run):
    n = np.nan
    rows = [[0] * 5 + [2] * 5, [2] * 5 + [0] * 4 + [1], [0] * 5 + [2] * 3 + [1] * 2, [0] * 5 + [2] * 4 + [n]]
    result = run("fst", np.array(rows), "aaaaabbbbb")
    assert result.tables["informative_snps"].select("variant", "is_fixed").rows() == [
        ("m0", True),
        ("m1", False),
    ]
    assert result.tables["fst_snps"]["fst"][0] == 1
    fixed = run("fst", np.array(rows), "aaaaabbbbb", min_difference=1, min_calls=4).tables["informative_snps"]
    assert fixed["variant"].to_list() == ["m0", "m3"]


def test_a_planted_sweep_is_found_and_a_gap_in_calls_is_not(run):
    rng = np.random.default_rng(3)
    dosages = drifted(rng, 0.03, [25, 35], 4000)
    swept = slice(1000, 1060)
    dosages[swept, :25] = 2 * rng.integers(2, size=(60, 1))
    dosages[1020:1060, 0] = 1  # the first window keeps no diversity at all
    dosages[3000:3060, :25] = np.nan
    result = run("sweeps", dosages, "a" * 25 + "b" * 35, quantile=0.985)
    regions = result.tables["sweep_regions"]
    assert regions.select("target", "reference", "start_pos", "end_pos").rows() == [
        ("a", "b", 1_000_001, 1_060_000)
    ]
    assert regions["min_tajima_d"].item() < -2
    windows = result.tables["sweep_windows"].filter(target="a")
    assert windows.filter("is_candidate")["pi_ratio"].is_null().to_list() == [True, False, False]
    assert len(windows) == 197
    assert text_of(run("sweeps", dosages, "a" * 25 + "b" * 35, min_maf=0.05).notes, "biased_snps")


@pytest.mark.parametrize(("analysis", "plots"), [("markers", markers), ("fst", fst), ("sweeps", sweeps)])
def test_results_are_put_in_words_and_drawn(run, analysis, plots):
    dosages = drifted(np.random.default_rng(4), 0.1, [6, 6, 6, 2], 200)
    result = run(
        analysis, dosages, "aaaaaabbbbbbccccccdd", **{"target": ("a",)} if analysis == "sweeps" else {}
    )
    assert text_of(result.notes, "small_groups_left_out").endswith(": d.")
    record = Run("", "default", vars(find_analysis(analysis).options(by="pop")), {"min_maf": 0.05})
    assert "The views are" in texts_of(analysis).summary(result.tables.get)
    assert "by pop" in texts_of(analysis).methods(record, result.tables.get)[0]
    kinds = {"markers": "density distributions groups", "fst": "genome pairs", "sweeps": "scan-a"}
    assert [kind for kind, _ in plots.figures(record, result.tables.get)] == kinds[analysis].split()


@pytest.mark.parametrize(
    ("analysis", "given", "message"),
    [
        ("fst", {"by": None}, "no groups to compare"),
        ("fst", {"group": ("a", "z")}, "no group 'z'"),
        ("fst", {"group": ("a",)}, "One group"),
        ("fst", {"min_group_size": 6}, "two are needed"),
        ("fst", {"window_kb": 10, "step_kb": 20}, "--step-kb needs"),
        ("sweeps", {"target": ("a",), "reference": "a"}, "both target and reference"),
        ("sweeps", {"chrom": "Un"}, "position"),
        ("sweeps", {"window_kb": 2}, "No window has 10 SNPs"),
        ("sweeps", {"is_dominant": True}, "dominant"),
        ("markers", {"is_dominant": True}, "dominant"),
    ],
)
def test_refusals(run, analysis, given, message):
    with pytest.raises((DataError, UsageError), match=message):
        run(analysis, drifted(np.random.default_rng(5), 0.1, [5, 7], 50), "a" * 5 + "b" * 7, **given)


def test_an_accession_without_calls_changes_nothing(run):
    dosages = drifted(np.random.default_rng(6), 0.1, [5, 7], 50)
    dosages[:, 3] = np.nan
    result = run("fst", dosages, "a" * 5 + "b" * 7)
    assert text_of(result.notes, "amova_left_out").endswith(": A003.")
    without = run("fst", np.delete(dosages, 3, axis=1), "a" * 4 + "b" * 7)
    for table in ("fst_snps", "amova"):
        assert result.tables[table].equals(without.tables[table])


def test_the_heat_map_puts_each_pair_in_its_cell_whatever_the_order_of_rows():
    pairs = pl.DataFrame(
        {"group_1": ["2", "1", "1"], "group_2": ["10", "10", "2"], "weighted_fst": [0.3, 0.2, 0.1]}
    )
    axes = fst.heat_map("cluster", pairs).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["2", "10"]
    assert axes.images[0].get_array().tolist() == [[0.1, None], [0.2, 0.3]]
