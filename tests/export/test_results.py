"""Tables, wide BLUPs and GWAS-SSF."""

import datetime
import gzip
import hashlib
import json
import random
import shutil
import zipfile

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tests.commands.programme import command
from tests.support import ROOT, peer, vcf_text, write
from warehouse import Warehouse
from warehouse.errors import DataError, UsageError

NAMES = ["007", "1E5", "=1+1", "MARCH1", "XR 1", *(f"s{i}" for i in range(35))]
CHROMS = ["Chr01", "Chr02", "Chr10", "scaffold_7"]


def build(warehouse):
    rng = random.Random(3)
    dosages = [rng.choices(range(3), k=len(NAMES)) for _ in range(40)]
    records = [
        f"{CHROMS[i % 4]} {1000 - i} m{i} A G . . . GT " + " ".join(["0/0", "0/1", "1/1"][d] for d in row)
        for i, row in enumerate(dosages)
    ]
    plots = [
        f"{name},{rep},{3 * dosage + rng.gauss(0, 1):.3f},{dosage + rng.gauss(0, 0.5):.3f}\n"
        for name, dosage in reversed([*zip(NAMES[:-1], dosages[0], strict=False), ("ungenotyped", 1)])
        for rep in (1, 2)
    ]
    warehouse.load(write(warehouse.path / "g.vcf", vcf_text(NAMES, records)), assembly="v6")
    warehouse.load(write(warehouse.path / "t.csv", "accession,rep,root yield,hcn\n" + "".join(plots)))
    warehouse.run("gwas", plots=False, model="linear", phenotype="blup")
    return warehouse


@pytest.fixture(scope="module")
def wh(new_warehouse):
    return build(new_warehouse())


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names
    }


def test_a_workbook_keeps_text_as_text(wh, export, tmp_path):
    odd = (
        "select '<r>x</r>' as \"=a\", 'http://a.b' as b, 12345678901234567890 as c, 'inf'::double as d, "
        "date '2020-03-01' as e, date '1850-01-01' as f, true as g, [1, 2] as h, 1.5 as i, null as j"
    )
    export(["blups", "TRIALS", odd], "a.xlsx", trait="HCN")
    found = sheets(tmp_path / "a.xlsx")
    assert list(found) == ["blups", "trials", "query 3"]
    head, *rows = found["blups"]
    blups = dict(wh.sql("select accession, blup from blups where trait = 'hcn'").rows())
    assert {row[head.index("accession")]: row[head.index("blup")] for row in rows} == pytest.approx(blups)
    assert found["query 3"] == [
        ["=a", *"bcdefghij"],
        [
            "<r>x</r>",
            "http://a.b",
            "12345678901234567890",
            "inf",
            datetime.date(2020, 3, 1),
            "1850-01-01",
            True,
            "[1, 2]",
            1.5,
            "",
        ],
    ]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_tables_as_text(wh, export, tmp_path):
    export("gwas_results", "a.tsv.gz", trait="hcn", region="Chr01:990-1000")
    assert set(
        pl.read_csv(gzip.decompress((tmp_path / "a.tsv.gz").read_bytes()), separator="\t")["variant"]
    ) == {"m0", "m4", "m8"}
    export(
        "select accession from samples order by slot",
        "a.csv",
        accessions=["=1+1", "007"],
        format="spreadsheet",
    )
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["accession", "007", "'=1+1"]


def test_refusals(export, tmp_path):
    for what, name, options, error, problem in [
        ("from range(1048576)", "a.xlsx", {}, DataError, "limit of 1,048,575"),
        ("select repeat('x', 40000)", "a.xlsx", {}, DataError, "32,767 characters"),
        ("select error('late') from range(9)", "a.csv", {}, DataError, "late"),
        ("drop view blups", "a.csv", {}, DataError, "not a single query"),
        ("blup", "a.csv", {}, DataError, "Did you mean 'blups'"),
        (["blups", "trials"], "a.csv", {}, UsageError, "Only a workbook"),
        (["blups", "gwas"], "a.xlsx", {}, UsageError, "Export one of"),
        ("trials", "a.csv", {"region": "1"}, UsageError, "--region does not apply"),
        ("gwas", "a.tsv", {}, DataError, "hcn .default., root yield"),
    ]:
        with pytest.raises(error, match=problem):
            export(what, name, **options)
    assert not list(tmp_path.iterdir())


def test_plink_and_gemma_get_our_effects_from_the_wide_blups(wh, export, tmp_path):
    effects = dict(wh.sql("select variant, effect from gwas_results where trait = 'root yield'").rows())
    export("genotypes", "a.bed")
    export("wide_blups", "plink.txt", format="plink")
    assert "1 is hcn, 2 is root yield" in export("wide_blups", "gemma.txt", format="gemma").of(
        "gemma_columns"
    )
    flags = "--bfile a --allow-extra-chr --pheno plink.txt --glm allow-no-covars omit-ref --memory 640"
    peer("plink2", *flags.split(), cwd=tmp_path)
    peer("gemma", "-bfile", "a", "-p", "gemma.txt", "-n", 2, "-lm", 1, "-o", "a", cwd=tmp_path)
    for name, columns in {
        "plink2.root_yield.glm.linear": ["ID", "BETA"],
        "output/a.assoc.txt": ["rs", "beta"],
    }.items():
        found = dict(pl.read_csv(tmp_path / name, separator="\t", columns=columns).rows())
        assert found == pytest.approx(effects, rel=1e-4, abs=1e-6)  # the scan is in single precision


def test_wide_blups_for_tassel_and_excel(wh, export, tmp_path):
    options = {"trait": ["root yield", "hcn"], "accessions": ["007"], "value": "deregressed"}
    values = (
        wh.sql("select deregressed from blups where accession = '007' order by trait desc")
        .to_series()
        .to_list()
    )
    export("wide_blups", "a.txt", format="tassel", **options)
    assert (tmp_path / "a.txt").read_text() == f"<Trait>\troot_yield\thcn\n007\t{values[0]}\t{values[1]}\n"
    export("wide_blups", "a.xlsx", **options)
    assert sheets(tmp_path / "a.xlsx")["wide_blups"] == [
        ["accession", "root yield", "hcn"],
        ["007", *map(pytest.approx, values)],
    ]


def test_gwas_ssf(wh, tmp_path):
    done = command(wh, "export", "gwas", "--trait", "hcn", "-o", tmp_path / "a.tsv")
    assert "not allow the 10 SNPs on a chromosome other than 1 to 25" in done.stderr
    assert "is stale" not in done.stderr
    table = pl.read_csv(tmp_path / "a.tsv", separator="\t", schema_overrides={"chromosome": pl.String})
    required = "chromosome base_pair_location effect_allele other_allele beta standard_error"
    assert table.columns[:8] == [*required.split(), "effect_allele_frequency", "p_value"]
    expected = wh.sql(
        "select regexp_replace(chrom, 'Chr0?', ''), pos, 'G', 'A', effect, se, effect_allele_frequency, "
        "p_value from gwas_results where trait = 'hcn' order by chrom, pos"
    )
    assert table[:, :8].rows() == expected.rows()
    assert table.row(0)[8:] == ("1_964_A_G", 39, "OA", "m36")
    facts = (line.split(": ", 1) for line in (tmp_path / "a.tsv-meta.yaml").read_text().splitlines())
    meta = {key: json.loads(value) for key, value in facts}
    assert meta["data_file_md5sum"] == hashlib.md5((tmp_path / "a.tsv").read_bytes()).hexdigest()
    assert (meta["genome_assembly"], meta["trait_description"], meta["samples"][0]["sample_size"]) == (
        "v6",
        ["hcn"],
        39,
    )


def test_stale_results_are_exported_with_a_warning(wh, export, copy_of):
    other = copy_of(wh)
    other.run("pca", of="traits", phenotype="blup", plots=False)
    other.load(write(other.path / "more.csv", "accession,rep,hcn\n007,1,5\n007,2,6\ns1,1,2\ns1,2,3\n"))
    assert "gwas hcn" in export("gwas", "a.tsv", other, trait="hcn").of("stale")
    assert "blup hcn" in export("wide_blups", "a.csv", other).of("stale")
    assert "gwas hcn" in export("select * from GWAS_leads", "a.csv", other).of("stale")
    assert "pca (traits)" in export("pca_loadings", "a.csv", other, trait="hcn").of("stale")
    assert not export("blups", "a.csv", other, trait="root yield").of("stale")
    assert not export("trials", "a.csv", other).of("stale")


def test_blups_that_were_stored_without_adjusted_means_give_no_empty_file(export, tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/format-1.zip", tmp_path / "old")
    old = Warehouse(tmp_path / "old")
    with pytest.raises(DataError, match="warehouse refresh"):
        export("wide_blups", "means.csv", old, value="adjusted_mean")
    assert export("wide_blups", "blups.csv", old).of("stale")
