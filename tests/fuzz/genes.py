"""Gene models and annotated variants as each source writes them, and what must hold of those that load."""

import re
from collections import defaultdict
from urllib.parse import unquote

from tests.fuzz.seeds import tabbed
from tests.support import vcf_text
from warehouse.errors import InputError
from warehouse.loaders.genes.parse import read_models
from warehouse.loaders.predictions.vcf import read_vcf_predictions


def lines(*features):
    """A feature is its type, start, end, strand, phase and attributes."""
    split = (feature.split(" ", 5) for feature in features)
    return "".join("1\ts\t{}\t{}\t{}\t.\t{}\t{}\t{}\n".format(*cells) for cells in split)


_IDS = 'gene_id "g"; transcript_id "t";'
GFF = [
    "##gff-version 3\n#!genome-build v1\n"
    + lines(
        "gene 1 90 + . ID=g;Name=a%20b", "mRNA 1 90 + . ID=t;Parent=g", "exon 1 40 + . Parent=t,u",
        "CDS 10 39 + 0 Parent=t", "mRNA 1 60 + . ID=u;Parent=g;longest=1",
    )
    + tabbed("##FASTA\n>1\nAC\n"),
    lines(
        "gene 1 90 - . ID=g.v1;Name=g;Note=pseudogene", "mRNA 5 80 - . ID=PAC:1;Name=g.1;Parent=g.v1",
        "CDS 50 60 - . Parent=PAC:1", "CDS 10 22 - . Parent=PAC:1", "three_prime_UTR 5 9 - . Parent=PAC:1",
        "CDS 100 129 + 0 ID=cds-c;product=a kinase", "gene 200 300 + . ID=gene:g",
    ),
    lines(
        "ncRNA_gene 1 90 + . ID=gene:g;biotype=miRNA", "primary_transcript 1 90 + . ID=t;Parent=gene:g",
        "miRNA 5 25 + . ID=u;Parent=t", "exon 5 25 . . Parent=u", "repeat_region 0 0 x . ID=r",
    ),
    lines(
        'gene 1 90 - . gene_id "g"; transcript_id ""; gene_name "G";',
        *(f"{part} - 0 {_IDS}" for part in ("exon 1 90", "CDS 13 39", "stop_codon 10 12")),
        'CDS 100 110 + . gene_id h; transcript_id u; tag "Ensembl_canonical";',
    ),
]  # fmt: skip
_SNPEFF = "{}|{}|LOW|g|g.v1|{}|t|coding|1/2|c.1A>G|{}".format
ANNOTATED = [
    vcf_text(
        "A",
        [
            f"1 5 . A G,T . . DP=1;ANN={_SNPEFF('G', 'missense_variant', 'transcript', 'p.Ala1Thr')},"
            f"{_SNPEFF('T', 'intergenic_region', 'intergenic_region', '')} GT 0/1",
            "1 6 . A G . . SIFTINFO=G|t|g|g|CDS|NONSYNONYMOUS|A/T|1|0.01|3|9|novel|DELETERIOUS;ANN=. GT 0/1",
        ],
    ),
    f"2\t7\t.\tat\ta\t.\t.\tANN={_SNPEFF('A', 'frameshift_variant', 'transcript', 'p.Leu9fs')};"
    "SIFTINFO=A|t|g|G|CDS|FRAMESHIFT|NA/NA|9|NA|NA|NA|rs1|NA,A|u|g|G|CDS|X|L/*|9|1|3|9|rs1|TOLERATED\n",
]
NUMBERS = "0 1 2 3 5 9 10 12 13 39 40 41 90 -1 1.5 +7 1e3 nan inf 9223372036854775807 . NA"
WORDS = (
    "+ - ? gene mRNA transcript tRNA exon CDS cds stop_codon five_prime_UTR pseudogene g h t u g#2 gene: "
    'gene:g gene-g t,t , %41 %ff %00 "g" "h" "t" "u" "" ID Parent Name gene_id transcript_id G T g,G * ANN '
    "SIFTINFO p.Ala1= A/"
)


def mutated(data, rng):
    """Put a word in the place of another, or move, drop or repeat lines."""
    rows = data.splitlines(keepends=True) or [b""]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(rows))
        parts = re.split(rb"([\t;=|, \n])", rows[at])
        word = rng.randrange(0, len(parts), 2)
        words = NUMBERS if re.fullmatch(rb"[\d.]+", parts[word]) else WORDS
        parts[word] = rng.choice(["", *words.split()]).encode()
        edited = b"".join(parts)
        rows[at : at + 1] = rng.choice([[edited], [edited], [rows[at], edited], [b""]])
        if rng.random() < 0.2:
            rows.insert(rng.randrange(len(rows)), rows.pop())
    return b"".join(rows)


def check_models(path):
    """Names are unique, parts lie in their transcript and gene, and no coding stretch of the file is lost."""
    rows = defaultdict(list)
    for row in read_models(path).features.to_dicts():
        assert row["gene"] and row["chrom"] and 1 <= row["start_pos"] <= row["end_pos"]
        rows[row["feature"]].append(row)
    genes, transcripts = ({row[kind]: row for row in rows[kind]} for kind in ("gene", "transcript"))
    assert (
        len(genes) == len(rows["gene"]) and len(transcripts) == len(rows["transcript"]) and all(transcripts)
    )
    primary = sorted(row["gene"] for row in rows["transcript"] if row["is_primary"])
    assert primary == sorted({row["gene"] for row in rows["transcript"]})
    for row in rows["transcript"] + rows["exon"] + rows["cds"]:
        for whole in (genes[row["gene"]], transcripts[row["transcript"]]):
            assert whole["chrom"] == row["chrom"] and _holds(whole, row["start_pos"], row["end_pos"])
    assert all(row["phase"] in (0, 1, 2) for row in rows["cds"])
    with path.open(encoding="utf-8-sig", newline="") as file:
        for line in map(str.strip, file):
            if line.startswith((">", "##FASTA")):
                break
            cells = [cell.strip() for cell in line.split("\t")]
            if not line.startswith("#") and [kind.lower() for kind in cells[2:3]] == ["cds"]:
                own = (row for row in rows["cds"] if row["chrom"] == unquote(cells[0]))
                assert any(_holds(row, int(cells[3]), int(cells[4])) for row in own)


def _holds(row, start, end):
    return row["start_pos"] <= start and end <= row["end_pos"]


def check_predictions(path):
    """Each prediction is of an ALT allele of a record, and a SIFT score is one."""
    records = [line.decode(errors="replace").split("\t") for line in path.read_bytes().split(b"\n")]
    sites = {
        (cells[0].strip(), int(cells[1]), alt)
        for cells in records
        if len(cells) > 7 and re.fullmatch(r"\s*[-+]?[0-9]+\s*", cells[1], re.ASCII)
        for alt in cells[4].strip().upper().split(",")
    }
    if not (rows := [row for batch in read_vcf_predictions(path) for row in batch.rows.to_dicts()]):
        raise InputError("It has no predictions.")  # as a load says
    for row in rows:
        assert (row["chrom"], row["pos"], row["alt"]) in sites and row["prediction"]
        assert row["chrom"] and row["ref"] and row["alt"] and row["pos"] >= 0
        assert 0 <= (row["score"] or 0) <= 1
