import pytest

from tests.support import real, vcf_text, write
from warehouse.loaders.shared import lines
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import reading

HUNDRED = [f"s{i}" for i in range(100)]


def settings(**filters):
    return "[filters]\n" + "".join(f"{name} = {str(value).lower()}\n" for name, value in filters.items())


def reasons(wh, **filters):
    write(wh.path / "warehouse.toml", settings(**filters))
    return wh.sql("select drop_reason from snp_qc order by variant_id").to_series().to_list()


def test_a_value_at_its_threshold_passes_and_the_next_lower_fails(wh, tmp_path):
    def record(k, kind):
        cells = {
            "rare_alt": ["1/1:9"] * k + ["0/0:9"] * (100 - k),
            "rare_ref": ["0/0:9"] * k + ["1/1:9"] * (100 - k),
            "call_rate": ["0/1:9"] * k + ["./.:9"] * (100 - k),
            "mean_depth": [f"0/1:{k}"] + ["0/1:0"] * 99,
            "imputation_r2": ["0/1:9"] * 100,
        }[kind]
        info = f"DR2={k / 100}" if kind == "imputation_r2" else "."
        return f"{kind} {k} . A G . . {info} GT:DP {' '.join(cells)}"

    kinds = {"rare_alt": "maf", "rare_ref": "maf"} | {
        k: k for k in ("call_rate", "mean_depth", "imputation_r2")
    }
    wh.load(
        write(
            tmp_path / "a.vcf", vcf_text(HUNDRED, [record(k, kind) for kind in kinds for k in range(1, 51)])
        )
    )
    for least in (5, 7, 10, 29, 35, 50):
        expected = [reason if k < least else None for reason in kinds.values() for k in range(1, 51)]
        assert reasons(wh, **{f"min_{name}": least / 100 for name in kinds.values()}) == expected


def test_a_stored_statistic_copied_into_the_settings_passes(wh, tmp_path):
    records = [["0/1"] * k + ["0/0"] * (97 - k) for k in range(31, 43)]
    wh.load(write(tmp_path / "a.vcf", vcf_text(HUNDRED[:97], records)))
    rows = wh.sql("select maf, hwe_p from variants order by variant_id").rows()
    for min_maf, min_p in rows[::2]:
        expected = ["hwe" if p < min_p else "maf" if maf < min_maf else None for maf, p in rows]
        assert reasons(wh, min_maf=min_maf, min_hwe_p=min_p) == expected


def test_each_variant_has_the_first_reason_and_they_add_up(wh, tmp_path):
    good = "GT:DP 0/0:9 0/1:9 0/1:9 1/1:9"
    cases = {
        f"A G . PASS . {good}": None,
        f"a g . . AR2=0.9;DR2=0.1 {good}": None,
        "A G . . DR2=. GT 0/0 0/1 0/1 1/1": None,
        "A G . . . GT 0/0/0/0 0/0/0/0 1/1/1/1 1/1/1/1": None,
        f"A G,TT . q10 . {good}": "biallelic",
        "A . . . . GT 0/0 0/0 0/0 0/0": "biallelic",
        f"A AT . q10 . {good}": "not_snp",
        f"A * . . . {good}": "not_snp",
        f"A G . q10 DR2=0.1 {good}": "filter",
        "A G . . DR2=0.1 GT:DP 0/1:1 0/1:1 0/1:1 0/1:1": "mean_depth",
        f"A G . . AR2=0.1;DR2=0.9 {good}": "imputation_r2",
        f"A G . . DR2=0.1;R2=0.9 {good}": "imputation_r2",
        "A G . . . GT 0/0 0/0 1/1 1/1": "hwe",
        "A G . . . GT 0/0 0/0 0/0 ./.": "call_rate",
        "A G . . . GT . . . .": "call_rate",
        "A G . . . GT 1/1 1/1 1/1 1/1": "maf",
    }
    wh.load(write(tmp_path / "a.vcf", vcf_text("ABCD", [f"1 5 . {case}" for case in cases])))
    expected = list(cases.values())
    assert reasons(wh, pass_only=True, min_mean_depth=2, min_imputation_r2=0.5, min_hwe_p=0.1) == expected
    summary = dict(wh.sql("select outcome, n_variants from filter_summary").rows())
    assert summary == {reason or "kept": expected.count(reason) for reason in expected}
    assert (len(wh.sql("from filtered_snps")), len(wh.sql("from dropped_snps"))) == (4, 12)
    assert reasons(wh, biallelic=False, snps_only=False, min_maf=0, min_call_rate=0) == [None] * len(cases)


def test_calls_are_masked_before_the_call_rate_is_taken(wh, tmp_path):
    cells = ["0/1:1:99"] * 4 + ["0/1:2:20"] * 3 + ["0/0:.:."] * 2 + ["1/1:9:19"]
    wh.load(write(tmp_path / "a.vcf", vcf_text(HUNDRED[:10], [cells], "GT:DP:GQ")))
    assert reasons(wh, min_call_rate=0.7) == [None]
    assert reasons(wh, min_call_rate=0.7, min_dp=2) == ["call_rate"]
    assert reasons(wh, min_call_rate=0.5, min_dp=2, min_gq=20) == [None]
    assert wh.sql("select call_rate, maf, n_masked, mean_depth from variants").row(0) == (0.5, 0.3, 5, 1.9)
    calls = wh.sql("select dosage, is_masked from genotype_calls order by sample").rows()
    assert calls == [(None, True)] * 4 + [(1, False)] * 3 + [(0, False)] * 2 + [(None, True)]


@pytest.mark.parametrize("name", ["aspen_freebayes", "tetraploid_gatk"])
def test_new_thresholds_need_no_source_and_equal_a_fresh_load(new_warehouse, tmp_path, monkeypatch, name):
    def state(wh):
        views = ("snp_qc", "samples", "accession_qc", "genotype_calls", "filter_summary")
        with reading(read_project(wh.path), wh.notes) as connection:  # each opening counts the calls again
            return [frame(connection, f"from {view} order by all").rows() for view in views]

    monkeypatch.setattr(lines, "CHUNK_BYTES", 2**15)
    path = tmp_path / "a.vcf.gz"
    path.write_bytes(real(f"vcf-callers/{name}.vcf.gz").read_bytes())
    texts = [settings(), settings(min_dp=6, min_gq=25, min_maf=0.2, min_call_rate=0.5, min_hwe_p=0.2)]
    warehouses = [new_warehouse(text) for text in texts]
    for wh in warehouses:
        wh.load(path)
    path.unlink()
    fresh = list(map(state, warehouses))
    assert fresh[0][0] != fresh[1][0]
    for wh, text, expected in zip(warehouses, texts[::-1], fresh[::-1], strict=True):
        write(wh.path / "warehouse.toml", text)
        assert state(wh) == expected
        wh.load(write(tmp_path / "plots.csv", "accession,height\nA,1.5\nB,2.5\n"))  # commits the new counts
        assert state(wh) == expected
