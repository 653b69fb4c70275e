"""Small valid files of each format, and a mutator that knows their separators and odd values."""

import gzip
import io
import re
import struct
import zipfile

import xlsxwriter

from tests.loaders.genotypes import marker_files
from tests.loaders.genotypes.test_vcf_files import bgzf_block
from tests.support import vcf_text

TOKENS = [
    *(bytes([byte]) for byte in b'\t\n\r ,;:|/.-+"#>=%*0129AN\0\x01\x02\x08\x0b\x1c\x7f\x80\x81\xf1\xff'),
    *b"NA -1 nan inf -inf 1e999 1e+99 1_0 0.5 65535 99999999999999999999 GT DP DS ./. 0/1 1/2 {} ^a$".split(),
    *(text.encode() for text in ("", "²", "٣", "\ufeff", "\u2028", "\xa0", "İ", "ß")),
]


def mutated(data, rng):
    """Replace, insert, drop or repeat a few bytes, words or lines."""
    for _ in range(rng.randint(1, 3)):
        parts = re.findall(
            rng.choice([rb"(?s).", rb"(?s)[\w./]+|.", rb"[^\t,\n]+|[\t,\n]", rb".*\n?"]), data
        ) or [b""]
        at, new = rng.randrange(len(parts)), rng.choice(rng.choice([TOKENS, TOKENS, parts]))
        parts[at] = rng.choice([new, new, new + parts[at], b"", parts[at] * 2])
        data = b"".join(parts)
    return data


def tabbed(text):
    return text.replace(" ", "\t")


CALLS = marker_files.random_calls(1, 4, 3)
VCF = [
    vcf_text("ABC", [["0/0", "0|1", "./."], ["1/1", "0/1", "0/0"]]),
    vcf_text("AB", [["0/0:0:9:0.01", "0/1:12:300:1.25"], ["1/1:7", "./.:.:.:."]], "GT:DP:GQ:DS"),
    vcf_text(
        "AB",
        ["1 5 . A G,TT 9 q10 AR2=0.5;DR2=1 GT:AD:DP 1/2/0/0:1,2:3.5 |2", "2 . x C . . . . DP:GT 1:0/. 0:0"],
        header=["##reference=a/b", '##SynonymsOfAccessions="A=(x, y) B=(z)"', "##source=beagle"],
    ),
]
PACKED = [
    gzip.compress(VCF[0].encode(), mtime=0),
    b"".join(map(bgzf_block, [VCF[0][:90].encode(), VCF[0][90:].encode(), b""])),
]
_HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c\n"
_MARKER = "m{0} {1} 1 {0}00 {2} v1 . . . . . {3}\n".format
HAPMAP = [
    tabbed(_HAPMAP + _MARKER(1, "A/G", "+", "AA AG NN") + _MARKER(2, "C/T", "-", "TT CT CA")),
    tabbed(_HAPMAP + _MARKER(1, "A/G", "+", "A R N") + _MARKER(2, "+/-", "+", "0 - +")),
    (_HAPMAP + _MARKER(1, "A/G/T", "+", 'AAGT "A/G" NA') + _MARKER(2, "NA", "+", "CCCC AN CC")).replace(
        " ", ","
    ),
]


def _vector(kind, rows):
    code = {1: "b", 2: "h", 3: "i", 5: "f", 7: "B"}[kind]
    size = len(rows[0])
    start = bytes([16 * size + kind]) if size < 15 else bytes([240 + kind, 0x11, size])
    return start + b"".join(struct.pack(f"<{size}{code}", *row) for row in rows)


def bcf_record(alleles, fields, n=2, name=b"m"):
    """`fields` are a key's number, its type and each sample's values. GT is 1, DP 2, GQ 3, DS 4 and AR2 5."""
    site = struct.pack("<iiifHHI", 0, 99, 1, 30, 1, len(alleles), len(fields) << 24 | n)
    site += b"".join(_vector(7, [text]) for text in (name, *alleles))
    site += _vector(1, [[0]]) + _vector(1, [[5]]) + _vector(5, [[0.5]])
    own = b"".join(_vector(1, [[key]]) + _vector(kind, rows) for key, kind, rows in fields)
    return struct.pack("<II", len(site), len(own)) + site + own


def bcf_file(records, samples="AB"):
    keys = [f"##FORMAT=<ID={key}>" for key in ("GT", "DP", "GQ", "DS")]
    text = vcf_text(samples, [], header=["##contig=<ID=1>", *keys, "##INFO=<ID=AR2,IDX=5>"]).encode() + b"\0"
    return b"BCF\2\2" + struct.pack("<I", len(text)) + text + b"".join(records)


SNP, GT = (b"A", b"G"), (1, 1, [[2, 4], [4, 5]])
BCF = [
    bcf_file([bcf_record(SNP, [GT]), bcf_record(SNP, [(1, 1, [[2, 2], [0, 0]]), (2, 2, [[0], [300]])])]),
    bcf_file([bcf_record(SNP, [GT, (3, 5, [[9.5], [99]]), (4, 5, [[0.9], [2]]), (2, 7, [b"12", b"7\0"])])]),
    bcf_file(
        [bcf_record((*SNP, b"T" * 16), [(1, 1, [[2, 6, 4], [6, -127, -127]]), (4, 1, [[1, 1], [0, 1]])])]
    ),
]
# A .fam, a .bim and a .bed, parted by two empty lines.
PLINK = [
    b"f a 0 0 1 -9\nf b 0 0 1 2\ng a a b 0 0\n\n\n1 m1 0 100 G A\n22 m2 0 0 0 T\n\n\n\x6c\x1b\x01\x38\x1f"
]
DART = [
    marker_files.dartseq(CALLS),
    marker_files.dartseq(CALLS[:2], two_rows=True),
    marker_files.dartag(marker_files.random_calls(1, 12, 12)),  # enough calls to show the ploidy
    marker_files.silico(CALLS),
]
MATRIX = [
    marker_files.matrix(CALLS),
    marker_files.matrix(CALLS, "sample", ("0.1", "1", "2"), turned=True),
    "FID IID PAT MAT SEX PHENOTYPE m1_A m2_G(/T)\nf a 0 0 1 -9 2 NA\nf b 0 0 1 -9 1 0\n",
    "marker;chrom;pos;ref;alt;a;b\nm1;1;1e+05;A;G;2;0,5\nm2;1;7;C;T;0;1\n",
]
KASP = [
    marker_files.kasp_long(CALLS[:2]),
    "SampleName.LabID,m1,m2\na.1,A:G,X:X\nb|||c.2,?,Y:X\nNTC,NTC,NTC\n",
    "SNPs\nSNPID,AlleleY,AlleleX\nm1,A,G\nData\nMasterPlate,MasterWell,Call,SNPID,SubjectID\n"
    "p,A01,A:G,m1,a\np,A01,G:G,m1,a\np,A02,X:Y,m2,a\n",
]
FASTA = [">p1 a protein\nMKLV\nwyee*\n>p2\r\nMM-Q\n"]
SHEET = [
    '<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>accession</t></is></c></row><row r="2">'
    '<c r="A2"><v>7</v></c><c r="B2" t="e"><v>#N/A</v></c><c r="C2"><f>1+1</f></c></row></sheetData>'
    '<mergeCells><mergeCell ref="A2:A3"/></mergeCells></worksheet>'
]


def workbook(sheet):
    """An .xlsx file whose one sheet has this XML."""
    empty, edited = io.BytesIO(), io.BytesIO()
    xlsxwriter.Workbook(empty, {"in_memory": True}).close()
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))
    return edited.getvalue()
