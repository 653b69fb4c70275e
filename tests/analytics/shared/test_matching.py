"""Aligning the alleles of two datasets."""

from dataclasses import replace

import polars as pl
import pytest

from warehouse import DataError
from warehouse.analytics.shared.genotypes.matching import Side, match_variants


def side(*records, **facts):
    """A record is `name chrom pos ref alt`, with a dot for nothing."""
    cells = [[None if cell == "." else cell for cell in record.split()] for record in records]
    rows = pl.DataFrame(
        cells, dict.fromkeys(["variant", "chrom", "pos", "ref", "alt"], pl.String), orient="row"
    )
    variants = rows.cast({"pos": pl.Int64}).with_row_index("variant_id")
    return replace(Side("set", None, 2, "vcf", False, True, True, variants), **facts)


def outcomes(known, new, same_strand=False):
    pairs = match_variants(known, new, same_strand=same_strand)
    return [row["refusal"] or (row["known_id"], row["is_swapped"]) for row in pairs.to_dicts()]


@pytest.mark.parametrize(
    ("known", "new", "expected"),
    [
        ("a 1 5 A G", "b chr01 5 A G", (0, False)),
        ("a 1 5 A G", "b 1 5 G A", (0, True)),
        ("a 1 5 A G", "b 1 5 T C", (0, False)),
        ("a 1 5 A G", "b 1 5 C T", (0, True)),
        ("a 1 5 A G", "b 1 5 G .", (0, True)),
        ("a 1 5 A G", "a Un . G A", (0, True)),
        ("a 1 5 A G", "b 1 5 A C", "other_alleles"),
        ("a 1 5 A G,T", "b 1 5 G A,T", "other_alleles"),
        ("a 1 5 A T", "b 1 5 T A", "ambiguous_strand"),
        ("a 1 5 A AT", "b 1 5 AT A", "ambiguous_indel"),
        ("a 1 5 <REF> <ALT>", "b 1 5 <REF> <ALT>", "other_marker"),
    ],
)
def test_alleles_on_an_unknown_strand(known, new, expected):
    assert outcomes(side(known), side(new, is_stranded=False)) == [expected]


def test_a_strand_flip_ends_the_trust_in_two_vcfs():
    known, flipped = side("a 1 5 C G", "b 1 9 A G"), side("a 1 5 G C", "b 1 9 T C")
    assert outcomes(known, side("a 1 5 G C", "b 1 9 A G")) == [(0, True), (1, False)]
    assert outcomes(known, flipped) == ["ambiguous_strand", (1, False)]
    assert outcomes(known, flipped, same_strand=True) == [(0, True), (1, False)]


def test_only_a_name_decides_between_repeated_records():
    known = side("a 1 5 A G", "b 1 5 A G")
    assert outcomes(known, side("b 1 5 A G")) == [(1, False)]
    assert outcomes(known, side("c 1 5 A G")) == ["repeated"]
    once, twice = side("a Un . A G"), side("a Un . A G", "a Un . G A")
    assert outcomes(once, twice) + outcomes(twice, once) == ["repeated"] * 3


@pytest.mark.parametrize(
    ("record", "facts", "message"),
    [
        ("m{0} 1 {0}0 A G", {"assembly": "v7"}, "different assemblies"),
        ("m{0} 1 {0}1 A G", {}, "at different positions"),
        ("n{0} 1 {0}0 A C", {}, "have other alleles"),
        ("m{0} 1 {0}0 A G", {"ploidy": 4}, "ploidies"),
        ("m{0} 1 {0}0 A G", {"is_dominant": True}, "dominant"),
        ("m{0} 1 {0}0 A G", {"is_oriented": False}, "--marker-map"),
    ],
)
def test_datasets_that_do_not_compare_are_refused(record, facts, message):
    known = side(*map("m{0} 1 {0}0 A G".format, range(1, 30)), assembly="v6")
    with pytest.raises(DataError, match=message):
        outcomes(known, side(*map(record.format, range(1, 30)), **facts))
