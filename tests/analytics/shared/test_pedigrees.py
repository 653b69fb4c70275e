"""Pedigrees written as text give each founder its expected share of the genes."""

import polars as pl
import pytest

from warehouse.analytics.shared.pedigrees import read_pedigrees
from warehouse.stats.mixed.engine.covariances.pedigree import Pedigree


def pedigrees_of(**texts):
    def read(request):
        if request.view == "synonyms":
            return pl.DataFrame({"synonym": ["Alias"], "accession": ["A"]})
        rows = texts.items() if request.attribute == "pedigree" else ()
        return pl.DataFrame(list(rows), {"accession": pl.String, "value": pl.String}, orient="row")

    return read_pedigrees(read)


def relationships(pedigrees, first, others):
    return Pedigree([first, *others], pedigrees.parents).among(
        pl.arange(len(others) + 1, eager=True).to_numpy()
    )[0, 1:]


@pytest.mark.parametrize(
    ("text", "sixteenths"),
    [
        ("A/B", [8, 8, 0, 0]),
        ("A/B//C", [4, 4, 8, 0]),
        ("C // Alias / B", [4, 4, 8, 0]),
        ("A/B//C/D", [4, 4, 4, 4]),
        ("A/B//C/3/D", [2, 2, 4, 8]),
        ("A/B//C///D", [2, 2, 4, 8]),
        ("A /2/ B / C /3/ D", [4, 2, 2, 8]),
        ("[(A x B) X C] × D", [2, 2, 4, 8]),
        ("(A/B)x(C/D)", [4, 4, 4, 4]),
        ("A*2/B", [12, 4, 0, 0]),
        ("A/3*B", [2, 14, 0, 0]),
        ("A/B*3", [2, 14, 0, 0]),
        ("A*2/B//C", [6, 2, 8, 0]),
        ("A/B*2//C", [6, 6, 4, 0]),
        ("C//2*A/B", [6, 6, 4, 0]),
        ("A/unknown//C", [4, 0, 8, 0]),
        ("?/?//C", [0, 0, 8, 0]),
    ],
)
def test_founders_contribute_by_the_order_of_the_crosses(text, sixteenths):
    pedigrees = pedigrees_of(line=text)
    assert 16 * relationships(pedigrees, "line", "ABCD") == pytest.approx(sixteenths)
    assert pedigrees.accessions == [*(name for name, n in zip("ABCD", sixteenths, strict=True) if n), "line"]


def test_lines_of_one_cross_are_full_sibs_however_it_is_written():
    pedigrees = pedigrees_of(first="A/B//C", sib="(Alias x B) x C", half="A/B//D")
    assert relationships(pedigrees, "first", ["sib", "half"]) == pytest.approx([0.5, 0.25])


@pytest.mark.parametrize(
    "text",
    [
        "A/B/C",
        "A//B//C",
        "92/3/17",
        "A/",
        "(A/B",
        "(A/B)F2/C",
        "A*B",
        "A*2/2*B",
        "A*0/B",
        "A*99/B",
        "(" * 999 + "/",
    ],
)
def test_an_unclear_text_gives_no_parents_and_is_reported(text):
    pedigrees = pedigrees_of(line=text, landrace="farmer's field", other="N/A")
    assert (pedigrees.parents, pedigrees.unread) == ({}, {"line": text})
