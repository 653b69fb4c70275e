"""Each limit refuses what is past it and names itself, and the manual states them all."""

import csv
import gzip
import importlib
import re
import struct

import pytest

from tests.fuzz import genes, seeds, tables
from tests.fuzz.targets import genotypes, plink
from tests.loaders.brapi.server import Api, programme
from tests.support import ROOT, Notes, vcf_text, write
from warehouse.errors import InputError
from warehouse.loaders.brapi.client import Client
from warehouse.loaders.detect import format_of
from warehouse.loaders.genes.parse import read_models
from warehouse.loaders.genotypes.marker_map import read_map
from warehouse.loaders.genotypes.parse import open_genotypes
from warehouse.loaders.phenotypes.parse import read_phenotypes
from warehouse.loaders.proteins.parse import read_proteins
from warehouse.loaders.shared import lines
from warehouse.loaders.shared.limits import in_units
from warehouse.loaders.shared.reference.chrom_map import read_chrom_map
from warehouse.loaders.shared.table.names import read_names, read_sample_map
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.schema.genotype_options import GenotypeOptions
from warehouse.schema.server import Server

# In the order of the manual's table.
LIMITS = """
    shared.limits.EMPTY_LINES shared.limits.SAMPLES .genetics.genotypes.PLOIDY shared.limits.LINE_BYTES
    shared.vcf_header.HEADER_BYTES shared.vcf_header.HEADER_LINES genotypes.bcf.parse.RECORD_BYTES
    genotypes.grid.COLUMNS shared.limits.HELD_CALLS genotypes.named_calls.SPELLINGS
    genotypes.kasp.calls.CALLS genotypes.kasp.calls.REPLICATES
    shared.limits.TABLE_LINE_BYTES csv shared.table.sheet.COLUMNS shared.table.sheet.CELLS
    shared.limits.HELD_BYTES shared.limits.HELD_ROWS traits.parse.JSON_BYTES shared.workbook.BYTES
    shared.workbook.CELLS shared.reference.fasta.HEADER_BYTES shared.reference.fasta.SEQUENCES
    genome.store.BASES proteins.parse.RESIDUES proteins.parse.PROTEIN_LETTERS genes.gff.FEATURES
    brapi.session.REPLY_BYTES brapi.client.RECORDS
"""
VCF, HAPMAP, KASP = seeds.VCF[0], seeds.HAPMAP[0], seeds.KASP[0]


def stated(name):
    if name == "csv":
        return f"{csv.field_size_limit():,}"
    module, _, constant = name.rpartition(".")
    value = getattr(importlib.import_module(f".{module}", "warehouse.loaders"), f"MAX_{constant}")
    return in_units(value) if constant.endswith("BYTES") else f"{value:,}"


def test_the_manual_states_the_limits():
    table = (ROOT / "docs/reference/limits.md").read_text("utf-8").partition("\n## ")[0]
    assert re.findall(r"(?m)\| (\d[^|]*) \|$", table) == list(map(stated, LIMITS.split()))


def load(path):
    form = "traits" if ".trt" in path.name else format_of(path, None, None)
    if form in tables.CHECKS:
        return tables.CHECKS[form](path, AnnotationOptions())
    if form == "phenotypes":
        return read_phenotypes(path, AnnotationOptions(), tables.NOTHING)
    others = {"genes": read_models, "proteins": read_proteins}
    return others[form](path) if form in others else genotypes(path, form)


def packed(path, *parts):
    path.write_bytes(b"".join(gzip.compress(p if isinstance(p, bytes) else p.encode(), 1) for p in parts))
    return path


@pytest.mark.parametrize(
    ("constant", "limit", "name", "text"),
    [
        *(
            ("shared.limits.MAX_SAMPLES", 2, name, text)
            for name, text in [
                ("a.vcf", VCF),
                ("a.bcf", seeds.bcf_file([], "ABC")),
                ("a.hmp", HAPMAP),
                ("dart.csv", seeds.DART[0]),
                ("matrix.csv", seeds.MATRIX[0]),
                ("kasp.csv", KASP),
            ]
        ),
        ("shared.limits.MAX_EMPTY_LINES", 500, "a.vcf", VCF + "\n" * 3000),
        ("shared.limits.MAX_EMPTY_LINES", 500, "a.fa", seeds.FASTA[0] + " " * 3000),
        ("shared.limits.MAX_EMPTY_LINES", 500, "dart.csv", seeds.DART[0] + ",,\n" * 3000),
        ("shared.limits.MAX_EMPTY_LINES", 500, "a.csv", tables.PLOTS[0] + "\r\n" * 3000),
        ("shared.limits.MAX_EMPTY_LINES", 500, "a.gff3", "#\n" * 3000),
        ("shared.lines.MAX_LINE_BYTES", 2000, "a.vcf", VCF + "1" * 4000),
        ("genotypes.hapmap.parse.MAX_LINE_BYTES", 50, "a.hmp", HAPMAP),
        ("genotypes.grid.MAX_LINE_BYTES", 50, "dart.csv", seeds.DART[0]),
        ("genes.gff.MAX_LINE_BYTES", 30, "a.gff3", genes.GFF[0]),
        ("shared.vcf_header.MAX_HEADER_LINES", 9, "a.vcf", "##a\n" * 9 + VCF),
        ("shared.vcf_header.MAX_HEADER_BYTES", 2000, "a.vcf", "##contig=<ID=1>\n" * 300 + VCF),
        ("shared.vcf_header.MAX_HEADER_BYTES", 2**30, "a.bcf", b"BCF\2\2\xff\xff\xff\xff##"),
        (
            "genotypes.bcf.parse.MAX_RECORD_BYTES",
            2**28,
            "a.bcf",
            seeds.bcf_file([struct.pack("<II", 2**31, 9)]),
        ),
        ("genotypes.grid.MAX_COLUMNS", 3, "matrix.csv", seeds.MATRIX[0]),
        ("genotypes.sample_rows.MAX_HELD_CALLS", 3, "a.raw", seeds.MATRIX[2]),
        ("genotypes.kasp.parse.MAX_HELD_CALLS", 5, "kasp.csv", KASP),
        ("genotypes.kasp.calls.MAX_CALLS", 5, "kasp.csv", KASP),
        ("genotypes.kasp.calls.MAX_CALLS", 3, "kasp.csv", seeds.KASP[1]),
        ("genotypes.kasp.calls.MAX_REPLICATES", 2, "kasp.csv", KASP + "m0,s0,A:A\n" * 2),
        ("shared.table.sheet.MAX_CELLS", 5, "a.txt", tables.ANNOTATION[7]),
        ("shared.table.sheet.MAX_CELLS", 5, "a.txt", tables.ANNOTATION[9]),
        ("traits.parse.MAX_JSON_BYTES", 10, "a.trt", '{"traits": []}'),
        ("shared.reference.fasta.MAX_HEADER_BYTES", 10, "a.faa", ">p\nMEEP\n>" + "x" * 30),
        ("shared.reference.fasta.MAX_HELD_BYTES", 14, "a.faa", seeds.FASTA[0]),
        ("shared.reference.fasta.MAX_SEQUENCES", 1, "a.faa", seeds.FASTA[0]),
        ("genes.gff.MAX_FEATURES", 3, "a.gff3", genes.GFF[0]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_file_past_a_limit_is_refused_by_name(tmp_path, monkeypatch, constant, limit, name, text):
    monkeypatch.setattr(f"warehouse.loaders.{constant}", limit)
    monkeypatch.setattr(lines, "CHUNK_BYTES", 1000)
    words = in_units(limit) if constant.endswith("BYTES") else f"{limit:,} "
    with pytest.raises(InputError, match=f"past the limit of {re.escape(words)}"):
        load(packed(tmp_path / f"{name}.gz", text) if name != "a.trt" else write(tmp_path / name, text))


@pytest.mark.parametrize("read", [read_names, read_sample_map, read_map, read_chrom_map])
def test_files_that_options_name_are_measured_first(tmp_path, monkeypatch, read):
    monkeypatch.setattr("warehouse.loaders.shared.text.MAX_HELD_BYTES", 2**20)
    monkeypatch.setattr("warehouse.loaders.shared.text.MAX_COMPRESSION_RATIO", 10**6)
    with pytest.raises(InputError, match="past the limit of 1 MB unpacked"):
        read(packed(tmp_path / "a.csv.gz", "sample,accession\n", f"a,{'b' * 1000}\n" * 1100))


def test_empty_rows_and_long_lines_of_bases_count_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("warehouse.loaders.shared.table.sheet.MAX_CELLS", 2)
    assert read_sample_map(write(tmp_path / "a.csv", "sample,accession\r\na,b\r\n" + ",\r\n" * 99)) == {
        "a": "b"
    }
    monkeypatch.setattr("warehouse.loaders.genes.gff.MAX_LINE_BYTES", 99)
    assert load(write(tmp_path / "a.gff3", genes.GFF[0] + "A" * 999))


@pytest.mark.parametrize(
    ("constant", "start", "end", "message"),
    [
        ("MAX_SAMPLES", b"f z 0 0 1 -9\n", b"", "past the limit of 1 samples"),
        ("COUNTED_SURPLUS_BYTES", b"", bytes(9), "far longer than the 2 variants"),
    ],
)
def test_plink_files_that_promise_too_much(tmp_path, monkeypatch, constant, start, end, message):
    monkeypatch.setattr(f"warehouse.loaders.genotypes.plink.parse.{constant}", 1)
    (tmp_path / "a").write_bytes(start + seeds.PLINK[0] + end)
    with pytest.raises(InputError, match=message):
        plink(tmp_path / "a")


def test_bcf_records_without_fields_come_in_bounded_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("warehouse.loaders.genotypes.bcf.parse.BLOCK_CELLS", 4)
    path = packed(tmp_path / "a.bcf", seeds.bcf_file([seeds.bcf_record(seeds.SNP, [])] * 5))
    with open_genotypes(path, "bcf", GenotypeOptions(), lambda _: None) as file:
        assert [file.parse(part).calls.dosage.size for part in file.parts] == [4, 4, 2]


def test_brapi_replies_and_lists(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("warehouse.loaders.brapi.session.MAX_REPLY_BYTES", 2**20)
    with Api(programme()) as api:
        client = Client(Server(brapi=api.url, name="test"), Notes())
        api.fault = lambda *_: (200, gzip.compress(b" " * 2**21), ("Content-Encoding", "gzip"))
        with pytest.raises(InputError, match="the reply is past the limit of 1 MB"):
            client.records("studies", "studyDbId")
        api.fault = lambda endpoint, query: api.page(endpoint, query, total=10**9)
        with pytest.raises(InputError, match="the list is past the limit of 10,000,000 records"):
            client.records("studies", "studyDbId")
        client.close()
        api.shutdown()
    assert len(api.requests) == 2


def test_predictions_without_genotypes_need_no_format(wh, tmp_path):
    header = ['##INFO=<ID=ANN,Number=.,Type=String,Description="">']
    text = vcf_text("A", genes.ANNOTATED[0].splitlines()[2:3], header=header)
    assert format_of(write(tmp_path / "calls.vcf", text), None, None) == "vcf"
    sites = write(tmp_path / "sites.vcf", text.replace("\tFORMAT\tA", "").replace("\tGT\t0/1", ""))
    sift = write(tmp_path / "a.xls", "CHROM\tPOS\tREF_ALLELE\tALT_ALLELE\tSIFT_SCORE\n1\t7\tA\tG\t0.01\n")
    wh.load([sites, sift])
    found = wh.sql("select pos, prediction from variant_predictions order by pos, alt").rows()
    assert found == [(5, "missense_variant"), (5, "intergenic_region"), (7, "deleterious")]
