"""The table macros, against independent counts and PLINK, and in DuckDB 1.1."""

import dataclasses
import itertools
import json

import duckdb
import numpy as np
import pytest

from tests.queries.panel import COUNTRIES, DOSAGES, NAMES
from tests.support import peer, vcf_text, write
from warehouse import Listener
from warehouse.cli.line_editing import Editor
from warehouse.genetics.chromosomes import match_chromosomes
from warehouse.queries import read_macros
from warehouse.store.manifest import read_manifest, write_manifest
from warehouse.store.project import read_project
from warehouse.store.session import reading
from warehouse.store.views import macro_columns

# Sample b2 of the accession b has fewer calls than sample b, so it is not in use.
SAMPLES = ["a", "b", "b2", "c", "d"]
RECORDS = [
    "chr01 10 multi A C,T . . . GT 0/2 2|1 ./. 2/2 ./.",
    "chr01 20 poly A G . . . GT 0/0/0/1 1/1/1/1 0/0/0/0 0/1 0/0/1/1",
    "chr02 10 other A G . . . GT 0/0 0/1 0/1 1/1 0/1",
]
PEDIGREE = """accession,female,male,pedigree
a,P1,P2,
b,P2,P1,
c,P1,P3,
d,,,a x old c
selfed,P1,P1,
e,d,a,
open,,,e/OP
loop1,loop2,,
loop2,loop1,,
three,,,W/X//Y
also three,,,(W x X) x Y
back,,,three*2/Z
unclear,,,W/X/Y
"""


@pytest.fixture(scope="module")
def panel(scanned_panel):
    with reading(read_project(scanned_panel.path), Listener()) as connection:
        yield connection


@pytest.fixture(scope="module")
def family(new_warehouse):
    wh = new_warehouse()
    wh.load(
        write(wh.path / "g.vcf", vcf_text(SAMPLES, RECORDS)),
        write(wh.path / "p.csv", PEDIGREE),
        write(wh.path / "s.csv", "synonym,accession\nold c,c\nb2,b\n"),
    )
    with duckdb.connect(wh.path / "warehouse.duckdb", read_only=True) as connection:
        yield connection


def rows(connection, query):
    return connection.execute(query).fetchall()


@pytest.mark.parametrize(
    ("macro", "snps", "accessions"),
    [
        ("region_calls('chr15', 55000, 155000)", [1, 2, 3], range(100)),
        ("gene_calls('GENE1')", [204], range(100)),
        ("gene_calls('gene1', flank := 48000)", [203, 204, 205], range(100)),
        ("calls_of(variants := ['m9', 'm9', 'm399'], accessions := ['A007'])", [9, 399], [7]),
        ("calls_of(variants := [])", [], []),
    ],
)
def test_calls(panel, macro, snps, accessions):
    found = rows(panel, f"select coalesce(dosage, 'nan'::double) from {macro} order by variant_id, accession")
    np.testing.assert_array_equal(np.ravel(found), DOSAGES[snps][:, accessions].ravel())


def test_allele_frequencies_equal_counts(panel):
    found = rows(panel, "select group_name, n_called, alt_frequency from allele_frequencies('Country')")
    expected = [
        (country, np.isfinite(calls).sum(), pytest.approx(np.nanmean(calls) / 2))
        for snp in DOSAGES
        for country in sorted(set(COUNTRIES))
        for calls in [snp[np.array(COUNTRIES) == country]]
    ]
    assert found == expected
    listed = rows(panel, "select group_name, alt_count from allele_frequencies('list', variants := ['m2'])")
    assert listed == [("elite", np.nansum(DOSAGES[2, 60:63]))]


def test_frequencies_count_each_accession_once_and_by_its_ploidy(family):
    query = """
        with groups as (select accession, accession < 'c' as is_early, 1 as batch from samples)
        select is_early, batch, n_called, alt_count, allele_count
        from allele_frequencies_by('groups', variants := ['poly'])
    """
    assert rows(family, query) == [(False, 1, 2, 3, 6), (True, 1, 2, 5, 8)]


@pytest.mark.parametrize(
    ("arguments", "copies"),
    [
        ("'multi', 'T'", {"a": 1, "b": 1, "c": 2}),
        ("'multi', 'c'", {"b": 1}),
        ("'multi', 'A'", {"a": 1}),
        ("'poly', 'A'", {"a": 3, "c": 1, "d": 2}),
    ],
)
def test_carriers(family, arguments, copies):
    assert sorted(rows(family, f"select accession, copies from carriers({arguments})")) == sorted(
        copies.items()
    )


def test_r2_equals_plink(panel, scanned_panel, tmp_path):
    flags = ["--snps", "m0,m1,m2", "--r2", "--ld-window-r2", 0, "--double-id"]
    peer("plink1.9", "--vcf", scanned_panel.path / "g.vcf", *flags, cwd=tmp_path)
    pairs = [line.split() for line in (tmp_path / "plink.ld").read_text().splitlines()[1:]]
    assert len(pairs) == 3
    for _, _, first, _, _, second, r2 in pairs:
        # PLINK prints six significant digits.
        assert rows(panel, f"select r2 from snp_r2('{first}', '{second}')") == [
            (pytest.approx(float(r2), rel=1e-5),)
        ]


def test_r2_among_some_accessions(panel):
    query = "select n_accessions, r from snp_r2('m0', '{}', accessions := {})"
    n_called = np.isfinite(DOSAGES[:2, :70]).all(axis=0).sum()
    assert rows(panel, query.format("m1", NAMES[:70])) == [(n_called, pytest.approx(1))]
    assert rows(panel, query.format("m5", NAMES[1:]))[0][1] is None


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("ancestors('e')", {"a": 1, "d": 1, "c": 2, "P1": 2, "P2": 2, "P3": 3}),
        ("ancestors('P1')", {}),
        ("ancestors('back')", {"three": 1, "Z": 2, "Y": 2, "W": 3, "X": 3}),
        ("ancestors('unclear')", {}),
        ("descendants('W')", {"three": 2, "also three": 2, "back": 3}),
        (
            "relatives('three')",
            {
                "Y": "parent",
                "back": "offspring",
                "also three": "full sib",
                "W": "grandparent",
                "X": "grandparent",
            },
        ),
        ("ancestors('loop1')", {"loop2": 1}),
        ("descendants('old c')", {"d": 1, "e": 2, "open": 3}),
        (
            "relatives('a')",
            {"P1": "parent", "P2": "parent", "d": "offspring", "e": "offspring", "b": "full sib"}
            | {"c": "half sib", "selfed": "half sib", "open": "grandchild"},
        ),
        (
            "relatives('selfed')",
            {"P1": "parent", "a": "half sib", "b": "half sib", "c": "half sib"},
        ),
    ],
)
def test_pedigrees(family, macro, expected):
    assert sorted(row[:2] for row in rows(family, f"from {macro}")) == sorted(expected.items())


def test_pedigrees_follow_synonyms_undos_and_a_new_release(wh):
    def ancestors():
        return wh.sql("select accession from ancestors('line')")["accession"].to_list()

    wh.load(write(wh.path / "p.csv", "accession,pedigree\nline,A/B//C\n"))
    wh.load(write(wh.path / "s.csv", "synonym,accession\nA,Alpha\n"))
    assert ancestors() == ["C", "Alpha", "B"]
    wh.undo("last")
    assert ancestors() == ["C", "A", "B"]
    manifest = read_manifest(wh.path)
    del manifest.tables["parent_links"]
    write_manifest(wh.path, dataclasses.replace(manifest, definitions="earlier"))
    assert ancestors() == ["C", "A", "B"]


def test_relatives_by_markers(panel):
    pairs = "select accession_2, kinship from kinships where accession_1 = 'A050' and accession_2 != 'A050'"
    expected = rows(panel, f"{pairs} and (kinship >= 0.03 or accession_2 = 'A000') order by kinship desc")
    assert len(expected) > 5
    assert rows(panel, "select accession, kinship from relatives('A050', min_kinship := 0.03)") == expected


def test_chromosomes_match_as_in_analyses(panel):
    names = [
        "1",
        "chr01",
        "Chromosome10",
        "S1",
        "1A",
        "chr1a",
        "scaffold_1",
        "SL4.0ch01",
        "X",
        "chrX",
        "contig1",
    ]
    keys = dict(rows(panel, f"select name, stored.chromosome_key(name) from unnest({names}) as t(name)"))
    for first, second in itertools.product(names, names):
        assert (keys[first] == keys[second]) == bool(match_chromosomes([first], [second])), (first, second)


@pytest.mark.parametrize(
    "macro",
    [
        "region_calls('zz', 1, 20)",
        "gene_calls('zz')",
        "allele_frequencies('zz')",
        "carriers('poly', 'zz')",
        "snp_r2('poly', 'zz')",
        "ancestors('zz')",
        "relatives('zz')",
        "relatives('a', kinship_name := 'zz')",
    ],
)
def test_an_unknown_name_is_an_error(family, macro):
    with pytest.raises(duckdb.InvalidInputException, match="zz"):
        rows(family, f"from {macro}")


def test_duckdb_1_gives_the_same_rows(panel, scanned_panel):
    calls = [
        "calls_of(variants := (select list(variant) from gwas_leads), accessions := ['A001'])",
        "region_calls(15, 1, 5000)",
        "gene_calls('gene1')",
        "allele_frequencies('country', variants := ['m1'])",
        "carriers('m1', 'G')",
        "snp_r2('m0', 'm1')",
        "ancestors('A050')",
        "descendants('A000')",
        "relatives('A000')",
    ]
    queries = [f"select left(columns(*)::varchar, 10) from {call} order by all" for call in calls]
    script = (
        "import duckdb, json, sys; client = duckdb.connect(sys.argv[1], read_only=True);"
        "print(json.dumps([client.execute(query).fetchall() for query in sys.argv[2:]]))"
    )
    old = json.loads(
        peer("duckdb1/bin/python", "-c", script, scanned_panel.path / "warehouse.duckdb", *queries)
    )
    assert all(old) and old == [list(map(list, rows(panel, query))) for query in queries]


def test_every_macro_and_column_is_described(panel):
    comments = dict(rows(panel, "select function_name, comment from duckdb_functions() where not internal"))
    for macro in read_macros():
        assert comments[macro.name] == macro.comment != ""
        assert all(column.description for column in macro_columns(panel, macro))


def test_the_shell_describes_and_completes_macros(scanned_panel):
    assert scanned_panel.describe("snp_r2")["column"].to_list() == ["dataset", "n_accessions", "r", "r2"]
    editor = Editor(scanned_panel.path, {})
    assert editor.matches("carr", "from ", "from carr") == ["carriers("]
    assert editor.matches("cop", "select ", "select cop from carriers('m1', 'A')") == ["copies"]


@pytest.mark.parametrize(
    ("call", "columns"),
    [
        ("region_calls({chrom}, {pos} - 1, {pos} + 1)", {"chrom": ("15", "16"), "pos": (5000, 55000)}),
        ("carriers({variant}, {alt})", {"variant": ("m1", "m7"), "alt": ("G", "A")}),
        ("calls_of([{variant}], [{accession}])", {"variant": ("m1", "m7"), "accession": ("A001", "A002")}),
        ("snp_r2({variant}, 'm0')", {"variant": ("m1", "m7")}),
        ("gene_calls({id})", {"id": ("gene1", "GENE1")}),
        ("relatives('A060', min_kinship := {kinship})", {"kinship": (0.1, 0.9)}),
        ("ancestors({name})", {"name": ("A060", "A061")}),
        ("allele_frequencies({attribute}, variants := ['m1'])", {"attribute": ("country", "list")}),
    ],
)
def test_an_argument_may_be_a_column_of_the_caller(panel, call, columns):
    rows = [dict(zip(columns, map(repr, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    expected = [found for row in rows for found in panel.sql(f"from {call.format(**row)}").fetchall()]
    values = ", ".join(f"({', '.join(row.values())})" for row in rows)
    lateral = call.format(**{name: name for name in columns})
    found = panel.sql(f"select m.* from (values {values}) v({', '.join(columns)}), {lateral} as m").fetchall()
    assert expected
    for row, other in zip(sorted(found, key=str), sorted(expected, key=str), strict=True):
        assert row == pytest.approx(other)
