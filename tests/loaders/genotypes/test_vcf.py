"""What callers and Breedbase write, what is refused, and how samples become accessions."""

import re

import pytest

from tests.support import folder_state, vcf_text, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders.shared import lines


@pytest.fixture
def load(wh, tmp_path):
    """Load a VCF's text, and return the load's notes."""

    def load(text, **options):
        wh.notes.clear()
        wh.load(write(tmp_path / "a.vcf", text), **options)
        return wh.notes

    return load


def calls(wh, column="dosage"):
    return wh.sql(f"select {column} from genotype_calls order by variant_id, sample").to_series().to_list()


def test_a_reference_call_without_reads_is_missing_unless_imputed(wh, load):
    records = [["0/0:0", "0/0:0", "1/1:9"], ["0/0:.", "0/1:0", "0/.:3"]]
    notes = load(vcf_text("ABC", records, "GT:DP"))
    assert calls(wh) == [None, None, 2, 0, 1, None]
    assert wh.sql("select call_rate, alt_frequency from variants where variant = 'm1'").row(0) == (1 / 3, 1)
    assert "2 calls" in notes.of("without_reads")
    assert "1 call" in notes.of("half_missing")
    load(vcf_text("ABC", records, "GT:DP", ['##INFO=<ID=DR2,Number=A,Type=Float,Description="">']))
    assert calls(wh) == [0, 0, 2, 0, 1, None]


def test_an_alt_call_without_an_alt_allele_is_missing(wh, load):
    notes = load(vcf_text("AB", ["1 5 . A . . . . GT 0|0 0|1", ["0|0", "0|1"]]))
    assert calls(wh) == [0, None, 0, 1]
    assert "1 call" in notes.of("without_alt")


def test_breedbase_download(wh, load):
    text = vcf_text(
        "AB",
        [
            "1 0 m1 A G . . . GT:NT:DP:DS 0/1:A,G::1 ./.:::NA",
            "~2 ~7 m2 C T . . . GT:NT:DS |1|1:T,T:2 :NA:0.5",
        ],
    )
    load("##INFO=<ID=VCFDownload, Description='x'>\n" + text.replace("~", " ").replace("\n", "\r\n") + "\r\n")
    assert wh.sql("select chrom, pos from variants order by variant_id").rows() == [("1", None), ("2", 7)]
    assert (calls(wh), calls(wh, "ds")) == ([1, None, 2, None], [1, None, 2, 0.5])


def test_breedbase_names_repeat_or_end_in_an_id_and_have_synonyms(wh, load):
    header = ['##SynonymsOfAccessions=" TMS 1=(Mavuno, K (red) 2, x) B(2)=(b)"']
    names, records = ["TMS 1|17", "TMS 1|18", "B(2)", "B(2)", "C|x"], [["0/1"] * 5]
    load(vcf_text(names, records, header=header))
    query = (
        "select sample, accession, value from stored.samples left join stored.sample_attributes using (slot)"
    )
    assert wh.sql(f"{query} order by slot").rows() == [
        ("TMS 1|17", "TMS 1", "Mavuno,K (red) 2,x"),
        ("TMS 1|18", "TMS 1", "Mavuno,K (red) 2,x"),
        ("B(2)", "B(2)", "b"),
        ("B(2)#2", "B(2)", "b"),
        ("C|x", "C|x", None),
    ]
    load(vcf_text(names, records, header=header), sample_pattern=r"\|(\d+)")
    assert wh.sql("select accession from samples order by slot limit 2").rows() == [("17",), ("18",)]
    load(vcf_text(["A|17"], [["0/1"]]), sample_pattern="")
    assert wh.sql("select accession from samples").item() == "A|17"


def test_unsorted_and_repeated_variants_keep_their_calls(wh, load):
    sites = ["2 9 m3 A G", "1 5 m1 a g", "1 5 m1 A AT", "1 5 . A G", "1 5 . A G", "1A 3000000000 m1 A G,<*>"]
    cells = ["0/0/0/0/0", "0/0/0/0/1", "0/0/0/1/1", "0/0/1/1/1", "0/1/1/1/1", "1/1/1/2/2"]
    load(vcf_text("A", [f"{site} . . . GT {cell}" for site, cell in zip(sites, cells, strict=True)]))
    query = (
        "select variant, pos, alt, is_indel, dosage from genotype_calls join variants using (variant, pos)"
    )
    assert wh.sql(f"{query} order by dosage").rows() == [
        ("m3", 9, "G", False, 0),
        ("m1", 5, "G", False, 1),
        ("m1#2", 5, "AT", True, 2),
        ("1:5:A:G", 5, "G", False, 3),
        ("1:5:A:G#2", 5, "G", False, 4),
        ("m1#3", 3_000_000_000, "G,<*>", False, 5),
    ]


def test_ds_opposite_to_gt_stops_the_load_and_offers_gt(wh, load):
    text = vcf_text("ABC", [["0/0:2", "0/1:1", "1/1:0"]], "GT:DS")
    with pytest.raises(InputError, match=r"(?s)line 3: DS runs opposite.*--ignore-ds"):
        load(text)
    load(text, ignore_ds=True)
    assert (calls(wh), calls(wh, "ds")) == ([0, 1, 2], [None] * 3)


def test_ds_opposite_at_a_minority_of_variants_is_not_used(wh, load):
    names, right = [f"s{i}" for i in range(12)], [["0/0:0", "1/1:2"] * 6] * 5
    with pytest.raises(InputError, match="line 8: DS runs opposite"):
        load(vcf_text(names, [*right, ["0/0:2", "1/1:0"] * 6], "GT:DS"))
    notes = load(vcf_text(names, [*right, ["0/0:1.2"] + ["./.:1"] * 11], "GT:DS"))
    assert "1 variant" in notes.of("ds_dropped") and "line 8" in notes.of("ds_dropped")
    assert calls(wh, "ds") == [0, 2] * 30 + [None] * 12


BAD_RECORDS = {
    "1 5 . A G . . . GT 0/0": ": the record has 1 samples, the header 2",
    "1 5 . A G . . . GT 0/0 0/0 0/0": ": the record has 3 samples",
    "1 5 . A G . . . AD 1,2": ": the record has 1 samples",
    "1 5 . A G": ": the record has 5 columns",
    "1 5 . A G . . . GT 0/0 0/2": ", sample B: GT has allele 2",
    "1 5 . A . . . . GT 0/2 0/0": ", sample A: GT has allele 2",
    "1 5 . A G . . . GT 0/0 A/G": ", sample B: GT is 'A/G'",
    "1 5 . A G . . . GT 0/0 0/1:5": ", sample B: there are more fields",
    "1 5 . A G . . . GT:DP 0/0:1 0/1:x": ", sample B: DP is 'x'",
    "1 5 . A G . . . GT:DP 0/0:1 0/1:1_0": ", sample B: DP is '1_0'",
    "1 5 . A G . . . GT:DS 0/0:0 1/1:2.5": ", sample B: DS is 2.5",
    "1 5 . A G . . . GT:DS 0/0:0 ./.:9": ", sample B: DS is 9",
    "1 5 . A G . . . GT:DS 0/0:0 0/1:-1": ", sample B: DS is '-1'",
    "1 5 . A G . . . GT:GT 0/0 0/1": ": FORMAT is 'GT:GT'",
    "1 1e+05 . A G . . . GT 0/0 0/1": ": POS is '1e+05'",
    "1 5 . A G high . . GT 0/0 0/1": ": QUAL is 'high'",
    "1 5 . A G . . DR2=x GT 0/0 0/1": ": DR2 is 'x'",
    "1 5 . A G, . . . GT 0/0 0/1": ": REF 'A' and ALT 'G,'",
    "##fileformat=VCFv4.2": ": a header line follows the records",
}


def test_a_bad_record_past_the_first_chunk_is_named_and_changes_nothing(wh, load, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 300)
    good = [["0/0", "0/1"], "1 5 . A G . . . GT:DP 0/0:3 0/1:4", ""] * 10
    load(vcf_text("AB", good))
    before = folder_state(wh.path)
    for record, problem in BAD_RECORDS.items():
        with pytest.raises(InputError, match=re.escape(f"{tmp_path / 'a.vcf'}, line 33{problem}")):
            load(vcf_text("AB", [*good, record, *good]))
        assert folder_state(wh.path) == before


def test_bad_headers(load):
    for text, problem in {
        vcf_text("AAB", [["0/1", "0/1", "0/0"]]): "line 2: sample 'A' is repeated",
        vcf_text([], []): "line 2: there are no sample columns",
        vcf_text("A", [["0/1"]]).replace("\t", " "): "line 2: the columns must start with",
        vcf_text("A", [["0/1"]]).replace("\n", "\r"): "line 1: lines end in carriage returns",
        vcf_text(["A\0"], [["0/1"]]): "line 2: sample .* has a control character",
        vcf_text("A", []): "no record follows",
        "accession,height\n": "line 1: expected a VCF header",
        "": "line 1: the file ends before",
    }.items():
        with pytest.raises(InputError, match=problem):
            load(text)


def test_names_stay_text(wh, load):
    names = [
        "007",
        "7",
        "12E3",
        "4.10",
        "4.1",
        "NA",
        "1" * 20,
        "1" * 19 + "2",
        "XR 0104",
        "XR0104",
        "Añá",
        "añá",
    ]
    load(vcf_text(names, [["0/0", "0/1", "1/1"] * 4]))
    assert dict(wh.sql("select accession, dosage from genotype_calls").rows()) == dict(
        zip(names, [0, 1, 2] * 4, strict=True)
    )


def test_the_map_comes_before_the_pattern_and_the_pattern_before_the_name(wh, load, tmp_path):
    text = vcf_text(["A:1", "B:2", "007", "D"], [["0/0", "0/1", "1/1", "./."]])
    table = write(tmp_path / "map.csv", "accession,sample\nZ,B:2\n08,007\nQ,absent\n")
    notes = load(text, sample_pattern="^([^:]+):", sample_map=str(table))
    found = wh.sql("select accession, dosage from genotype_calls").rows()
    assert dict(found) == {"A": 0, "Z": 1, "08": 2, "D": None}
    assert "1 sample" in notes.of("samples_not_mapped") and ": D" in notes.of("samples_not_mapped")


def test_bad_patterns(load):
    for pattern, error in (("(", UsageError), ("A", UsageError), ("(x)", InputError)):
        with pytest.raises(error, match="sample pattern"):
            load(vcf_text("A", [["0/0"]]), sample_pattern=pattern)


@pytest.mark.parametrize("step", [1, -1])
def test_an_accession_genotyped_twice_uses_most_calls_then_the_first_name(wh, load, monkeypatch, step):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 100)
    names = ["CHK1:a", "B:y", "CHK1:b", "B:x", "C:a"]
    records = [["0/1"] * 5] * 7 + [["0/0"] + ["1/1"] * 4] * 3 + [["./."] + ["0/0"] * 4]
    notes = load(vcf_text(names[::step], [cells[::step] for cells in records]), sample_pattern="(.*):")
    used = wh.sql("select accession, sample, n_samples from accession_qc order by 1").rows()
    assert used == [("B", "B:x", 2), ("C", "C:a", 1), ("CHK1", "CHK1:b", 2)]
    assert len(wh.sql("from samples")) == 5
    assert "85.7%" in notes.of("concordance") and "CHK1 70.0%, B 100.0%" in notes.of("concordance")
