"""Near matches among names, without a warehouse."""

import random

import pytest

from warehouse.checks.near import EXCEL, Match, Name, near_matches, suggested


def names_of(genotyped, measured):
    kinds = {"genotypes": genotyped, "phenotypes": measured}
    held = {name: [kind for kind in kinds if name in kinds[kind]] for name in sorted({*genotyped, *measured})}
    return {name: Name(frozenset(own), frozenset(map(len, own)), 1) for name, own in held.items()}


@pytest.mark.parametrize(
    ("genotyped", "measured", "why"),
    [
        ("Mavuno", "MAVUNO", "letter case or spaces"),
        ("XR0104", "XR 0104", "letter case or spaces"),
        ("IITA.TMS.30572", "IITA-TMS_30572", "punctuation or accents"),
        ("Bonoua", "Bónoua", "punctuation or accents"),
        ("007", "7", "leading zeros"),
        ("IBA70593", "IBA070593", "leading zeros"),
        *((a, b, EXCEL) for a, b in [("3-12", "12-Mar"), ("MARCH1", "1-Mar"), ("SEPT2", "2024-09-02")]),
        *(
            (a, b, EXCEL)
            for a, b in [("15.230", "15.23"), ("1E5", "100000"), ("912623456789", "9.12623E+11")]
        ),
        ("B7012", "B7O12", "O for 0, or I or l for 1"),
        ("IITA-TMS-IBA30572", "IBA30572", "a prefix"),
        ("TMEB419", "TME419", "spelling"),
        ("TMS980581", "TMS 98/0581", "spelling"),
        *((a, b, None) for a, b in [("TMS30572", "TMS30573"), ("TMS1234", "TMS1243"), ("TMS123", "TMS1234")]),
        *((a, b, None) for a, b in [("TMS-1-23", "TMS-12-3"), ("4.01", "4.1"), ("B73", "A73"), ("+", "*")]),
    ],
)
def test_reasons(genotyped, measured, why):
    is_damaged = why == EXCEL or measured == "7"  # or else the name with the plots is the main one
    expected = Match(measured, genotyped, why) if is_damaged else Match(genotyped, measured, why)
    assert near_matches(names_of([genotyped], [measured]), []) == ([expected] if why else [])


def test_names_listed_side_by_side_are_two_accessions():
    assert near_matches(names_of(["007", "7", "TMEB419"], ["TMEB419", "TMEA419"]), []) == []


def test_a_name_with_two_equal_matches_gets_no_synonym():
    names = names_of(["Oh43A1", "Oh43B1", "Kasetsart"], ["Oh43C1", "KU50"])
    matches = near_matches(names, [Match("ku 50", "Kasetsart", "named")])
    assert len(matches) == 3
    assert suggested(names, matches) == {"Kasetsart": "KU50"}


def test_suggestions_never_chain():
    generator, total = random.Random(5), 0
    for _ in range(100):
        pool = ["".join(generator.choices("aAbo01 -", k=6)) for _ in range(60)]
        names = names_of(pool[:35], pool[25:])
        mains = suggested(
            names, near_matches(names, [Match(*generator.sample(pool, 2), "x") for _ in range(9)])
        )
        assert mains.keys().isdisjoint(mains.values())
        total += len(mains)
    assert total > 500
