import gzip

import pytest

from tests.reference_files import write_reference
from tests.support import real, write
from warehouse.errors import InputError
from warehouse.loaders.detect import format_of
from warehouse.loaders.genes.parse import read_models
from warehouse.loaders.proteins.parse import read_proteins
from warehouse.loaders.shared.reference.chrom_map import read_chrom_map
from warehouse.loaders.shared.reference.fasta import BASES, Header, read_fasta

PHYTOZOME = """\
gene 10 90 . - . ID=Manes.01G000100.v6.1;Name=Manes.01G000100
mRNA 10 90 . - . ID=Manes.01G000100.1.v6.1;Name=Manes.01G000100.1;longest=0;Parent=Manes.01G000100.v6.1
CDS 10 90 . - 0 Parent=Manes.01G000100.1.v6.1
mRNA 10 90 . - . ID=PAC:123;Name=Manes.01G000100.2;pacid=123;longest=1;Parent=Manes.01G000100.v6.1
five_prime_UTR 81 90 . - . Parent=PAC:123
CDS 71 80 . - 0 Parent=PAC:123
CDS 10 20 . - 2 Parent=PAC:123"""
ENSEMBL = """\
gene 10 90 . + . ID=gene:Zm1;Name=adh1;biotype=protein_coding;description=a%3Bb+c%20[Source:X%3BAcc:1]
mRNA 10 90 . + . ID=transcript:Zm1_T1;Parent=gene:Zm1;Name=adh1-201
CDS 10 90 . + 0 ID=CDS:P1;Parent=transcript:Zm1_T1"""
NCBI = """\
region 1 99 . + . ID=NC_1:1..99
gene 10 90 . + . ID=gene-LOC1;Name=LOC1;gene=LOC1;gene_biotype=protein_coding
mRNA 10 90 . + . ID=rna-XM_1.1;Parent=gene-LOC1;Name=XM_1.1;gene=LOC1;product=kinase%2C%20putative
CDS 10 90 . + 0 ID=cds-XP_1.1;Parent=rna-XM_1.1"""
TAIR = """\
gene 10 90 0 + . ID=AT1;Note=protein_coding_gene;Name=AT1
mRNA 10 90 0 + . ID=AT1.1;Parent=AT1;Name=AT1.1
protein 10 90 0 + . ID=AT1.1-Protein;Name=AT1.1;Derives_from=AT1.1
CDS 10 90 0 + 0 Parent=AT1.1,AT1.1-Protein;"""


def models(tmp_path, text):
    lines = ["\t".join(["Chr1", ".", *line.split(" ", 6)]) for line in text.splitlines()]
    return read_models(write(tmp_path / "genes.gff3", "\n".join(lines) + "\n"))


def spans(features, **which):
    return features.filter(**which).select("start_pos", "end_pos").rows()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PHYTOZOME, ("Manes.01G000100", None, None, "Manes.01G000100.2")),
        (ENSEMBL.replace("%20[", " ["), ("Zm1", "adh1", "a;b+c", "Zm1_T1")),
        (NCBI, ("LOC1", None, "kinase, putative", "XM_1.1")),
        (TAIR, ("AT1", None, None, "AT1.1")),
        ("gene 10 90 . + . ID=rbcL\nCDS 10 90 . + 0 Parent=rbcL", ("rbcL", None, None, "rbcL")),
    ],
    ids=["phytozome", "ensembl", "ncbi", "tair", "organelle"],
)
def test_genes_have_the_names_that_papers_use(tmp_path, text, expected):
    features = models(tmp_path, text).features
    (gene,) = features.filter(feature="gene").to_dicts()
    primary = features.filter(feature="transcript", is_primary=True)["transcript"].item()
    assert (gene["gene"], gene["symbol"], gene["description"], primary) == expected
    assert gene["biotype"] == "protein_coding"


def test_exons_come_from_coding_and_untranslated_stretches(tmp_path):
    features = models(tmp_path, PHYTOZOME).features
    assert spans(features, feature="exon", is_primary=True) == [(10, 20), (71, 90)]


def test_gtf_gets_its_stop_codon_even_across_an_intron(tmp_path):
    parts = ["exon 5 20 . - .", "exon 40 90 . - .", "CDS 42 80 . - 0"]
    parts += ["stop_codon 40 41 . - 0", "stop_codon 20 20 . - 1"]
    text = "\n".join(f'{part} gene_id "g"; transcript_id "t"; gene_name "ABC";' for part in parts)
    features = models(tmp_path, text).features
    assert features.filter(feature="cds").select("start_pos", "end_pos", "phase").rows() == [
        (20, 20, 1),
        (40, 80, 0),
    ]
    assert features.select("gene", "symbol", "start_pos", "end_pos").row(0) == ("g", "ABC", 5, 90)


def test_order_line_ends_and_lacking_phases_change_nothing(tmp_path):
    gff = write_reference(tmp_path).gff
    rows = [line.split("\t") for line in gff.read_text().splitlines()[:0:-1]]
    text = "".join("\t".join([*row[:7], ".", row[8]]) + "\r\n\r\n" for row in rows)
    other = read_models(write(tmp_path / "other.gff", f"\ufeff{text}##FASTA\n>Chr01\nACGT\n"))
    assert other.features.equals(read_models(gff).features)
    assert other.notes[0].code == "phases_missing" and "8 transcripts" in other.notes[0].text


def test_tair_has_its_genes_and_coding_stretches():
    features = read_models(real("arabidopsis-slice/tair10.gff")).features
    assert len(features.filter(feature="gene")) == 144 + 7 + 1  # with transposons and a pseudogene
    assert len(features.filter(feature="cds")) == 601


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("gene 90 10 . + . ID=g", "line 1: 90 to 10"),
        ("gene 10 90 . + . ID=g\nCDS 10", "line 2: expected nine columns"),
        ("gene 10 90 . 1 . ID=g", "the strand is '1'"),
        ("CDS 10 90 . + 3 ID=c", "the phase is '3'"),
        ("CDS 10 90 . + 0 Parent=t{0}", "Parent t.0. "),
        ("CDS 10 90 . + 0 name x", "neither an ID nor a Parent"),
        ("repeat_region 10 90 . + . ID=r", "has no genes"),
    ],
)
def test_bad_gene_models_are_refused(tmp_path, text, problem):
    with pytest.raises(InputError, match=problem):
        models(tmp_path, text)


@pytest.mark.parametrize("size", [3, 7, 1000])
def test_fasta_reads_alike_in_pieces_of_any_size(tmp_path, monkeypatch, size):
    monkeypatch.setattr("warehouse.loaders.shared.lines.CHUNK_BYTES", size)
    path = write(tmp_path / "g.fa", "\ufeff>a one > two\r\nAC gt\r\n\r\nNN\r\n> b\nacgtacgtac")
    items = list(read_fasta(path, BASES, "a base"))
    assert [item for item in items if isinstance(item, Header)] == [(1, "a", "one > two"), (5, "b", "")]
    assert b"".join(b"|" if isinstance(item, Header) else item for item in items) == b"|ACGTNN|ACGTACGTAC"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (">a\nMKL\nM1\n", "line 3: '1' is not an amino acid"),
        ("\nMKL\n", "line 2: expected a name"),
        (">a x\nMK\n>a y\nMK\n", "line 3: a is also the name on line 1"),
        (">a\nMK\n>b\n", "line 3: b has no sequence"),
        (">\nMK\n", "has no name"),
        ("", "has no sequences"),
        (">a\n" + "ACGT" * 20, "holds bases"),
    ],
)
def test_bad_fasta_is_refused(tmp_path, text, problem):
    with pytest.raises(InputError, match=problem):
        read_proteins(write(tmp_path / "p.faa", text))


def test_proteins_lose_gaps_and_their_stop(tmp_path):
    assert read_proteins(write(tmp_path / "p.fa", ">a b c\nmk-L\nE*\n")) == [("a", "b c", "MKLE")]


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("a.FA.gz", ">c\nacgtnn\n", "genome"),
        ("a.fa", ">c\nMKLLE\n", "proteins"),
        ("a.txt", ">c a, b\nMKLLE\n", "proteins"),
        ("a.txt.gz", "c\t.\tgene\t1\t9\t.\t+\t.\tID=g\n", "genes"),
        ("a.gtf", "", "genes"),
    ],
)
def test_formats_are_told_by_ending_and_content(tmp_path, name, text, form):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    assert format_of(tmp_path / name, None, None) == form


@pytest.mark.parametrize(
    "text",
    [
        "NC_1.1\t1\nNC_2.1\t2\n",
        'Names of my sequences\n\nold name;new name\n"NC_1.1";"1"\nNC_2.1; 2;\n',
        "NC_1.1 1\nNC_2.1  2\n",
        "# Sequence-Name\n"
        + "".join(f"c{n}\tassembled-molecule\t{n}\tChromosome\tna\t=\tNC_{n}.1\tP\t9\tna\n" for n in "12"),
    ],
)
def test_chromosome_tables_of_any_form(tmp_path, text):
    names = read_chrom_map(str(write(tmp_path / "names.txt", text)))
    assert (names["NC_1.1"], names["NC_2.1"]) == ("1", "2")
