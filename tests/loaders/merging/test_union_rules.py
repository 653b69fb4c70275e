import pytest

from warehouse.genetics.alleles import compare_alleles
from warehouse.loaders.merging.sites import chromosome_keys


@pytest.mark.parametrize(
    ("known", "new", "on_one_strand", "on_unknown_strands"),
    [
        ("A,G", "A,G", "A,G", "A,G"),
        ("A,G", "G,A", "A,G", "A,G"),
        ("A,G", "T,C", "strand_flip", "strand_flip"),
        ("A,G", "C,T", "strand_flip", "strand_flip"),
        ("A,T", "A,T", "A,T", "ambiguous_strand"),
        ("C,G", "G,C", "C,G", "ambiguous_strand"),
        ("A,G", "A,C", "other_alleles", "other_alleles"),
        ("A", "A", "A", "A"),
        ("A", "A,G", "A,G", "A,G"),
        ("G", "A,G", "G,A", "G,A"),
        ("A,T", "T", "A,T", "ambiguous_strand"),
        ("A,G", "A,T,G", "A,G,T", "other_alleles"),
        ("A,AT", "A,AT", "A,AT", "A,AT"),
        ("A,AT", "AT,A", "ambiguous_indel", "ambiguous_indel"),
        ("A", "AT,A", "other_alleles", "other_alleles"),
        ("-,+", "+,-", "-,+", "-,+"),
        ("AC,GT", "AC,GT", "AC,GT", "ambiguous_strand"),
    ],
)
def test_alleles(known, new, on_one_strand, on_unknown_strands):
    for is_one_strand, expected in ((True, on_one_strand), (False, on_unknown_strands)):
        verdict = compare_alleles(known, new, is_one_strand=is_one_strand, fix_strand=False)
        assert (verdict.refusal or verdict.merged) == expected


def test_a_strand_is_fixed_only_where_the_alleles_show_it():
    assert compare_alleles("A,G", "C,T", is_one_strand=False, fix_strand=True).aligned == "G,A"
    assert compare_alleles("A,T", "T,A", is_one_strand=False, fix_strand=True).refusal == "ambiguous_strand"
    assert compare_alleles("A", "T", is_one_strand=False, fix_strand=True).refusal == "ambiguous_strand"


@pytest.mark.parametrize("name", ["1", "01", "chr01", "Chr1", "Chromosome01", "S01", "ch01", "CHR_1"])
def test_spellings_of_a_chromosome(name):
    keys = chromosome_keys([["1", "10", "1A", "scaffold_1", "0"], [name]])
    assert [other for other in ("1", "10", "1A", "scaffold_1", "0") if keys[other] == keys[name]] == ["1"]


def test_spellings_match_only_one_to_one():
    keys = chromosome_keys([["1", "chr1", "2"], ["Chr01", "chr2"]])
    assert len({keys["1"], keys["chr1"], keys["Chr01"]}) == 3
    assert keys["2"] == keys["chr2"]
