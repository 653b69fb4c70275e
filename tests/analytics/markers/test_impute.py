"""Imputation from end to end: the new dataset, its life beside the raw one, and Beagle."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.support import not_on_windows, unavailable, vcf_text, write
from warehouse.analytics.markers.impute import accuracy, beagle_files
from warehouse.analytics.markers.impute.analysis import _fill_calls
from warehouse.analytics.markers.impute.known_phase import KnownPhase
from warehouse.analytics.markers.impute.options import Options
from warehouse.analytics.markers.impute.reference import read_reference
from warehouse.analytics.markers.impute.target import Filled, choose_target
from warehouse.analytics.markers.impute.windows import by_windows
from warehouse.errors import DataError, InputError, UsageError
from warehouse.genetics.genotypes import MISSING, Calls, Genotypes
from warehouse.stats.ld.knn_imputation import impute

N, M = 60, 80
NAMES = [f"it's $(a) {i:02}" for i in range(N)]


def haplotypes(n, m, seed=0, n_founders=4):
    """(m, n) mosaics of the same few founders."""
    founders = np.random.default_rng(99).integers(0, 2, (m, n_founders))
    founders[:, 0] = 1 - founders[:, 1]
    jumps = np.random.default_rng(seed).integers(0, n_founders, (m, n))
    jumps[1:] *= np.random.default_rng(seed + 1).random((m - 1, n)) < 0.02
    return np.take_along_axis(founders, jumps.cumsum(axis=0) % n_founders, axis=1)


def dosages(n, m, ploidy=2):
    return haplotypes(n * ploidy, m).reshape(m, n, ploidy).sum(axis=2).astype(np.uint8)


TRUTH = dosages(N, M)
TRUTH[40] = np.random.default_rng(5).binomial(2, 0.5, N)  # in LD with nothing
GAPS = np.random.default_rng(2).random(TRUTH.shape) < 0.1
GAPS[0], GAPS[40, ::2] = False, True
CELLS = np.where(GAPS, "./.", np.array(["0/0", "0/1", "1/1"])[TRUTH])


def in_memory(calls, chroms="1", ploidy=2, ploidies=None, **options):
    m, n = calls.shape
    names = [f"a{i:03}" for i in range(n)]
    samples = pl.DataFrame({"accession": names, "sample": names, "slot": range(n)})
    variants = pl.DataFrame({"variant_id": range(m), "chrom": chroms}).with_columns(
        variant=pl.format("m{}", "variant_id"),
        pos=100 * (pl.col("variant_id") + 1),
        ref=pl.lit("A"),
        alt=pl.lit("G"),
        is_eligible=True,
        raw_r2=pl.lit(None, pl.Float64),
    )

    def fetch(ids, _):
        return Calls(
            calls[ids], np.full(len(ids), ploidy, np.uint8), None if ploidies is None else ploidies[ids]
        )

    return choose_target(Genotypes("d", False, 0, 0, samples, variants, fetch), Options(**options), [])


def stored(wh, dataset):
    return wh.sql("from genotype_calls where dataset = ? order by pos, accession", [dataset])


def states(wh):
    return {name: state for kind, name, state, _ in wh.status().rows() if kind in ("dataset", "result")}


@pytest.fixture(scope="module")
def imputed(new_warehouse):
    """Beside it are results on the raw dataset from before, and a scan of the imputed one."""
    wh = new_warehouse()
    values = TRUTH[10] + np.random.default_rng(3).normal(0, 0.5, N)
    table = "accession,height\n" + "".join(f"{a},{v}\n" for a, v in zip(NAMES, values, strict=True))
    wh.load(write(wh.path / "raw.vcf", vcf_text(NAMES, CELLS.tolist())), write(wh.path / "t.csv", table))
    wh.run("diversity", plots=False)  # reads the view `datasets`
    wh.run("impute", hide=0.2, plots=False)
    wh.run("gwas", dataset="raw_imputed", plots=False)
    return wh


@pytest.mark.parametrize(("ploidy", "least"), [(1, 0.97), (2, 0.93), (4, 0.8)])
def test_planted_mosaics_are_recovered(ploidy, least):
    truth = dosages(150, 60, ploidy)
    missing = np.random.default_rng(11).random(truth.shape) < 0.1
    found = impute(np.where(missing, MISSING, truth).astype(np.uint8), missing, is_ordered=True)
    assert (found.call == truth)[missing].mean() > least
    assert (found.dosage == truth)[~missing].all() and not found.variance[~missing].any()
    assert 0 <= found.dosage.min() <= found.dosage.max() <= ploidy + 1e-6


def test_unplaced_variants_find_their_partners_on_the_chromosomes(monkeypatch):
    monkeypatch.setattr("warehouse.analytics.markers.impute.windows.WINDOW", 25)
    truth = dosages(N, M)
    calls = truth.copy()
    calls[5::20, :15] = MISSING
    target = in_memory(calls, ["chrUn" if row % 20 == 5 else "1" for row in range(M)])
    parts = list(by_windows(target, target.groups))
    assert np.concatenate([part.rows for part in parts]).tolist() == list(range(M))
    assert (parts[-1].call[:, :15] == truth[5::20, :15]).mean() > 0.85


def test_what_cannot_be_imputed_is_refused():
    mixed = np.full(TRUTH.shape, 2, np.uint8)
    mixed[:, 3] = 3
    with pytest.raises(DataError, match="m0 differ in ploidy"):
        in_memory(TRUTH, ploidy=3, ploidies=mixed)
    with pytest.raises(DataError, match="from 5 accessions"):
        in_memory(TRUTH[:, :5])
    with pytest.raises(DataError, match="no chromosome '7'"):
        in_memory(TRUTH, chromosome=("chr01", "7"))
    with pytest.raises(UsageError, match="Only Beagle"):
        Options(reference="panel.vcf")


def test_accessions_that_are_imputed_apart_keep_their_own_ploidy():
    mixed = np.full(TRUTH.shape, 2, np.uint8)
    mixed[:, 0] = 3
    target = in_memory(TRUTH, ploidy=3, ploidies=mixed, accessions=tuple(f"a{i:03}" for i in range(1, N)))
    (filled,) = by_windows(target, target.groups)
    new = _fill_calls(target, filled, pl.DataFrame({"n": [0] * M, "error": 0, "ratio": 1}))
    assert (new.dosage == TRUTH[:, 1:]).all()
    assert set(new.sites["ploidy"]) == {2}


def test_observed_calls_stay_and_the_stated_accuracy_is_the_true_one(imputed):
    calls = stored(imputed, "raw_imputed")
    call, ds = (calls[column].to_numpy().reshape(M, N) for column in ("dosage", "ds"))
    assert (call == TRUTH)[~GAPS].all() and (ds == TRUTH)[~GAPS].all()
    assert stored(imputed, "raw")["dosage"].null_count() == GAPS.sum()
    assert imputed.sql("select n_filled from imputations").item() == GAPS.sum()
    overall = imputed.sql("from imputation_accuracy where maf_class = 'all'").row(0, named=True)
    # The test has 20% fewer calls to go on, and both figures a standard error of 0.015.
    assert overall["concordance"] == pytest.approx((call == TRUTH)[GAPS].mean(), abs=0.05)
    commonest = np.array([np.bincount(row).argmax() for row in TRUTH])[:, None]
    assert overall["baseline_concordance"] == pytest.approx((commonest == TRUTH).mean(), abs=0.06)
    assert overall["concordance"] > 0.85 and overall["dosage_r2"] > 0.7
    quality = imputed.sql("select imputation_r2 from variants where dataset = 'raw_imputed' order by pos")
    true_r2 = np.array([np.corrcoef(a, b)[0, 1] ** 2 for a, b in zip(ds, TRUTH, strict=True)])
    assert quality[0, 0] == 1 and np.abs(quality.to_series().to_numpy() - true_r2).mean() < 0.03


def test_a_scan_is_traced_to_the_raw_file_and_nothing_else_goes_stale(imputed):
    assert set(states(imputed).values()) == {"loaded", "imputed", "fresh"}
    trace = imputed.explain("gwas")[0]
    assert "raw.vcf" in [file["source"] for file in trace["files"]]
    assert [run["options"]["hide"] for run in trace["upstream"] if run["analysis"] == "impute"] == [0.2]
    assert "missing calls in 60 accessions were imputed" in trace["methods"]


def test_it_follows_the_raw_dataset_and_not_the_filter_on_its_quality(imputed, copy_of):
    wh = copy_of(imputed)
    write(wh.path / "warehouse.toml", "[filters]\nmin_imputation_r2 = 0.8\n")
    assert states(wh)["raw_imputed"] == "imputed"
    dropped = wh.sql("select variant, drop_reason from dropped_snps where dataset = 'raw_imputed'")
    assert dropped.rows() == [("m41", "imputation_r2")]
    wh.exclude(sample=NAMES[0], reason="mixed up")
    now = states(wh)
    assert now["raw_imputed"] == now["gwas height"] == "stale"
    assert wh.sql("select max(n_samples) from accessions").item() == 1
    assert "./." in wh.export("genotypes", wh.path / "a.vcf")[0].read_text()
    assert "is stale" not in wh.notes.text
    assert "GT:DS" in wh.export("genotypes", wh.path / "b.vcf", dataset="raw_imputed")[0].read_text()
    assert "impute (raw_imputed) is stale" in wh.notes.text
    wh.run("prune", dataset="raw_imputed")
    assert "Running impute first" in wh.notes.text
    assert wh.sql("select n_samples from datasets where dataset = 'raw_imputed'").item() == N - 1
    wh.undo("raw_imputed")  # and its earlier build stays hidden
    assert wh.sql("select dataset from datasets union all select dataset from imputations").rows() == [
        ("raw",)
    ]


def test_names_are_not_taken_and_dropping_the_result_frees_the_dataset(imputed, copy_of):
    wh = copy_of(imputed)
    with pytest.raises(DataError, match="'raw' exists already"):
        wh.run("impute", into="raw")
    with pytest.raises(DataError, match="imputed already"):
        wh.run("impute", dataset="raw_imputed")
    with pytest.raises(InputError, match="is imputed"):
        wh.load(wh.path / "raw.vcf", dataset="raw_imputed", replace=True)
    with pytest.raises(DataError, match="is imputed"):
        wh.merge(["raw", "raw_imputed"], into="both")
    wh.drop("impute")
    wh.vacuum(grace_minutes=0)
    assert wh.sql("select count(*) from stored.genotypes").item() == M


def panel_text(swapped=(), step=100):
    pairs = haplotypes(80, M, seed=7).reshape(M, 40, 2)
    lines = []
    for row, own in enumerate(pairs):
        cells = " ".join(f"{a}|{b}" for a, b in (1 - own if row in swapped else own))
        alleles = "G A" if row in swapped else "A G"
        lines.append(f"chr01 {(row + 1) * step} p;{row} {alleles} . . . GT {cells}")
    return vcf_text([f"r{i}" for i in range(40)], lines)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("0|1", "0/1", r"line \d+: a call is missing, unphased"),
        ("\t300\t", "\t30\t", "line 5: the panel is not sorted"),
        ("\tA\tG", "\tT\tC", "80 positions, 0 with the same alleles"),
        ("chr01", "chr02", "share 0 positions"),
        ("#CHROM", "CHROM", "no #CHROM line"),
        ("\tr39", "", "line 3: .* 39 samples"),
    ],
)
def test_a_bad_panel_is_refused(tmp_path, old, new, problem):
    path = write(tmp_path / "panel.vcf", panel_text().replace(old, new))
    with pytest.raises(DataError, match=problem):
        read_reference(path, tmp_path, in_memory(TRUTH), True, [])


def test_known_phase_sets_correct_the_switch_errors_of_an_estimate():
    rng = np.random.default_rng(4)
    truth = rng.integers(0, 3, (200, 30)).astype(np.uint8)
    sets = rng.integers(0, 3, truth.shape).astype(np.int32)  # they interleave, and each has its own order
    is_reversed = np.take_along_axis(rng.random((3, 30)) < 0.5, sets, axis=0)
    known = np.where(is_reversed, 3 - truth, truth) * (truth > 0) * (rng.random(truth.shape) < 0.7)
    has_switch = (known > 0) & (rng.random(truth.shape) < 0.1)
    has_switch[:60] = False  # until every set has begun
    estimate = np.where(has_switch.cumsum(axis=0) % 2, 3 - truth, truth) * (truth > 0)
    phase = KnownPhase(30)
    corrected = [phase.corrected(*row) for row in zip(estimate, known, sets, strict=True)]
    assert (estimate != truth).mean() > 0.1 and (np.array(corrected) == truth).all()


def test_the_built_in_method_keeps_known_phase_and_gives_none_to_filled_calls():
    observed = np.where(GAPS, MISSING, TRUTH).astype(np.uint8)
    phase = ((TRUTH == 1) * np.random.default_rng(1).integers(1, 3, TRUTH.shape)).astype(np.uint8)
    target = in_memory(observed)
    genotypes = replace(
        target.genotypes,
        has_phase=True,
        fetch_phase=lambda ids, calls: (replace(calls, phase=phase[ids]), {}),
    )
    filled = Filled(np.arange(M), TRUTH, TRUTH.astype(np.float32), np.zeros(TRUTH.shape, np.float32))
    rates = accuracy.error_rates(accuracy.score(replace(target, hidden_share=0.1), [filled]), M)
    assert (_fill_calls(replace(target, genotypes=genotypes), filled, rates).phase == phase * ~GAPS).all()


@not_on_windows("a shell script stands in for Beagle")
def test_a_missing_or_failing_beagle_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("BEAGLE_JAR", raising=False)
    with pytest.raises(DataError, match="not installed"):
        beagle_files.find_beagle()
    write(tmp_path / "beagle", "#!/bin/sh\nexec java\n").chmod(0o755)
    with pytest.raises(DataError, match=r"does not start as Beagle 5.*not found"):
        beagle_files.find_beagle()
    write(tmp_path / "beagle", "#!/bin/sh\necho 'beagle.jar (version 5.4)'\necho OutOfMemoryError\nexit 1\n")
    with pytest.raises(DataError, match="status 1: OutOfMemoryError"):
        list(beagle_files.run_beagle(beagle_files.find_beagle(), tmp_path))
    monkeypatch.setenv("BEAGLE_JAR", str(tmp_path / "beagle"))
    with pytest.raises(DataError, match="needs Java"):
        beagle_files.find_beagle()


def test_beagle_phases_and_adds_the_variants_of_a_panel(wh, monkeypatch):
    if not shutil.which("beagle"):
        unavailable("beagle")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # starts faster
    n, typed = 12, [row for row in range(M) if row % 4]
    true_first = haplotypes(2 * N, M).reshape(M, N, 2)[:, :n, 0]
    is_heterozygous = (TRUTH[:, :n] == 1) & (np.arange(M) != 40)[:, None]
    # The first accession comes with a phase that the panel would never suggest.
    cells, given = CELLS[:, :n].copy(), np.flatnonzero(CELLS[:, 0] == "0/1")
    cells[given, 0] = np.random.default_rng(1).choice(["0|1", "1|0"], len(given))
    lines = [f"1 {row + 1}0000 m{row} A G . . . GT {' '.join(cells[row])}" for row in typed]
    lines.append(f"Un 0 lost A G . . . GT {' '.join(CELLS[7, :n])}")
    wh.load(write(wh.path / "raw.vcf", vcf_text(NAMES[:n], lines)))
    panel = write(wh.path / "my $panel; 1.vcf", panel_text(typed[::3], step=10_000))
    wh.run("impute", method="beagle", reference=panel, hide=0.1, plots=False)
    calls = stored(wh, "raw_imputed")
    assert not calls["dosage"].null_count() and calls["variant"][0] == "p;0"
    is_right = calls["dosage"].to_numpy().reshape(M + 1, n)[:M] == TRUTH[:, :n]
    assert is_right[typed][~GAPS[typed, :n]].all()
    assert is_right[typed][GAPS[typed, :n]].mean() > 0.9
    assert is_right[[row for row in range(0, M, 4) if row != 40]].mean() > 0.9
    found = calls["gt"].to_numpy().reshape(M + 1, n)[:M]
    assert "0/1" not in found and not calls["phase_set"].count()
    given = np.intersect1d(given, typed)
    assert len(given) > 10 and len(set(found[given, 0] == cells[given, 0])) == 1
    agrees = (found == "1|0") == true_first
    is_scored = is_heterozygous & is_right
    switches = np.concatenate([np.diff(agrees[is_scored[:, i], i]) for i in range(1, n)])
    assert len(switches) > 200 and switches.mean() < 0.1
    overall = wh.sql("select hidden, concordance > 0.85 from imputation_accuracy where maf_class = 'all'")
    assert sorted(overall.rows()) == [("calls", True), ("variants", True)]
    assert wh.sql("select n_added from imputations").item() == M // 4
    write(panel, panel_text())
    assert "file (my $panel; 1.vcf) changed" in wh.status()["detail"]
