import re

import pytest

from tests.loaders.steps import calls, exclude, samples, undo
from tests.support import folder_state, vcf_text, write
from warehouse.errors import DataError, UsageError

LISTED = "select part, variant, outcome, is_recoded, merged_variant from merged_variants order by all"


def test_a_swap_is_recoded_and_a_strand_flip_is_flagged(wh, add):
    add("a", "A", ["1 100 x A G . . . GT 0/0", "1 200 y A T . . . GT 0/0"])
    add("b", "B", ["chr01 200 . T A . . . GT 0/0", "chr01 100 . G A . . . GT 0/0"])
    add("c", "C", ["1 100 z T C . . . GT 1/1", "1 200 y A T . . . GT 0/1"])
    assert calls(wh) == {"x": [0, 2, None], "z": [None, None, 2], "y": [0, 2, 1]}
    assert wh.sql(LISTED).rows() == [
        ("a.vcf", "x", "not_in_all", False, "x"),
        ("b.vcf", "chr01:100:G:A", "swapped", True, "x"),
        ("b.vcf", "chr01:200:T:A", "swapped", True, "y"),
        ("c.vcf", "z", "strand_flip", False, "z"),
    ]
    assert re.search(r"\b2 [^,]*\(swapped\)", wh.notes.of("variants_recoded"))
    assert re.search(r"\b1 [^,]*\(strand_flip\)", wh.notes.of("variants_unmatched"))
    assert wh.sql("select distinct chrom from variants").rows() == [("1",)]


def test_scores_stay_with_their_calls_and_variants(wh, add):
    keys = "GT:DP:GQ:DS"
    add("a", "AB", ["1 300 m3 A G 50 PASS DR2=0.9 GT 0/0 0/1", "1 100 m1 C T 20 PASS . GT 1/1 0/1"])
    add("b", "CD", [f"1 300 m3 G A 30 low DR2=0.7 {keys} 0/0:300:40:0.25 ./.:.:.:1.9"])
    assert calls(wh, column="ds") == {"m1": [None] * 4, "m3": [None, None, 1.75, 0.1]}
    assert calls(wh, column="[dosage, dp, gq]")["m3"][1:3] == [[1, None, None], [2, 300, 40]]
    sites = wh.sql("select variant, pos, quality, filter, dr2 from variants order by variant_id").rows()
    assert sites == [("m1", 100, 20, "PASS", None), ("m3", 300, 30, "low", 0.7)]


def test_repeated_positions_and_markers_without_one_need_their_id(wh, add):
    sites = ["1 5 p A G", "1 5 q A G", "1 9 . A G", "1 9 . A G", "Un 0 t A G", "Un 0 . A G", "1 7 u A C"]
    add("a", "A", [f"{site} . . . GT {'1/1' if ' q ' in site else '0/0'}" for site in sites])
    sites = ["1 5 q A G", "1 5 p A G", "1 9 . A G", "Un 0 t G A", "Un 0 . A G", "1 8 u A C"]
    add("b", "B", [f"{site} . . . GT {'0/1' if ' q ' in site else '0/0'}" for site in sites])
    assert {name: own for name, own in calls(wh).items() if None not in own} == {
        "p": [0, 0],
        "q": [2, 1],
        "t": [0, 2],
    }
    assert wh.sql("select part, pos from merged_variants where outcome = 'repeated'").rows() == [("b.vcf", 9)]
    assert "1 id (u)" in wh.notes.of("positions_differ")


def test_batches_on_different_assemblies_are_refused(wh, add):
    def records(shift, alleles="A G"):
        return [f"1 {100 * n + shift} snp{n} {alleles} . . . GT 0/1" for n in range(1, 13)]

    add("a", "A", records(0))
    with pytest.raises(DataError, match="differs for 12 of their 12 shared markers"):
        add("b", "B", records(7, "G A"))
    assert wh.sql("select count(*) from variants").item() == 12
    add("c", "A", records(7, "C T"))  # other markers, numbered alike
    assert wh.sql("select count(*) from variants").item() == 24


def test_names_outlast_later_and_corrected_batches_and_undos_are_followed(wh, add):
    first = add("a", ["CHK1", "A"], [["0/0", "0/0"]])
    add("b", ["B", "CHK1"], [["0/1", "0/1"]])
    third = add("c", ["CHK1"], [["1/1"]])
    corrected = add("a", ["CHK1", "A"], [["0/0", "1/1"]], header=["##corrected"])
    assert samples(wh) == ["CHK1", "A", "B", "CHK1#2", "CHK1#3"]
    assert calls(wh) == {"m1": [0, 2, 1, 1, 2]}
    origin = "select accession, source, file_sample from sample_sources where sample = 'CHK1#2'"
    assert wh.sql(origin).rows() == [("CHK1", "b.vcf", "CHK1")]
    undo(wh, corrected)
    undo(wh, third)
    assert calls(wh) == {"m1": [0, 0, 1, 1]}
    exclude(wh, "main", "CHK1#2")
    assert re.search("CHK1#2 .* CHK1,.* 1 .* 2", undo(wh, first).of("exclusion_renewed"))
    assert calls(wh) == {"m1": [1]}
    assert wh.sql("select n_called from variants").item() == 1
    assert wh.sql("select source from loads where is_current").rows() == [("b.vcf",)]
    last = add("d", ["CHK1"], [["0/0"]])
    assert calls(wh) == {"m1": [1, 0]}
    exclude(wh, "main", "CHK1#2")
    undo(wh, last)
    add("e", ["CHK1"], [["1/1"]])
    assert re.search("CHK1#2.*--restore 3", wh.notes.of("exclusion_names_new_sample"))


def test_an_exclusion_does_not_pass_to_the_sample_that_inherits_its_name(wh, add):
    first = add("a", ["CHK1"], [["0/0"]])
    add("b", ["CHK1"], [["1/1"]])
    exclude(wh, "main", "CHK1")
    assert "exclusion 1" in undo(wh, first).of("exclusion_renewed")
    assert calls(wh) == {"m1": [2]}


def test_files_per_chromosome_and_batch_from_a_wildcard(new_warehouse):
    wh = new_warehouse('[[sources]]\npath = "*.vcf"\ndataset = "main"\njoin = true\n')
    for name, own, chrom, cells in [
        ("1", ["A", "CHK"], 1, "0/0 0/0"),
        ("2", ["B", "CHK"], 2, "0/1 1/1"),
        ("3", ["CHK", "B"], 1, "1/1 0/1"),
        ("4", ["A", "CHK"], 2, "0/0 0/0"),
    ]:
        write(wh.path / f"{name}.vcf", vcf_text(own, [f"{chrom} 5 s{chrom} A G . . . GT {cells}"]))
    wh.load()
    assert samples(wh) == ["A", "CHK", "B", "CHK#2"]
    assert calls(wh) == {"s1": [0, 0, 1, 2], "s2": [0, 0, 1, 2]}
    assert wh.sql(LISTED).is_empty()


def test_what_cannot_join_is_refused_and_changes_nothing(wh, add):
    add("a", "A", [["0/1"]], header=["##reference=v6.fa"])
    before = folder_state(wh.path / "store")
    for error, message, cell, options in [
        (UsageError, "--join needs --dataset.*\nChoose among main", "0/0", {"dataset": None, "join": True}),
        (UsageError, "Did you mean 'main'", "0/0", {"dataset": "mian", "join": True}),
        (DataError, "a.vcf has ploidy 2, but b.vcf has ploidy 4", "0/0/0/1", {}),
        (DataError, "assembly 'v6.fa', but b.vcf on 'v7'", "0/0", {"assembly": "v7"}),
    ]:
        with pytest.raises(error, match=message):
            add("b", "B", [[cell]], **options)
    assert before and folder_state(wh.path / "store") == before
    add("b", "B", ["2 5 . A G . . . GT 0/0"], assembly="V6")
    assert "b.vcf" in wh.notes.of("nothing_shared")
