"""A short seeded run of the fuzzer's checks, and what longer runs have found."""

import random

import pytest

from tests.fuzz import genes, seeds
from tests.fuzz.targets import TARGETS
from tests.support import vcf_text, write
from warehouse.errors import InputError
from warehouse.loaders.genes.parse import read_models
from warehouse.loaders.predictions.vcf import read_vcf_predictions

SLOW = ("plots", "records", "annotation", "ann", "gff", "sheet")


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_load_and_their_mutants_load_rightly_or_are_refused(tmp_path, name):
    target, rng = TARGETS[name], random.Random(1)
    assert all(target.loads(seed, tmp_path) for seed in target.seeds)
    mutants = [target.mutated(rng.choice(target.seeds), rng) for _ in range(4 if name in SLOW else 60)]
    n_loaded = sum(target.loads(data, tmp_path) for data in mutants)
    assert name in SLOW or n_loaded < len(mutants)


def bcf(*fields, alleles=seeds.SNP, name=b"m"):
    return seeds.bcf_file([seeds.bcf_record(alleles, fields, name=name)])


REFUSED = [
    # A control character passed for a tab, so that a record with too few samples loaded.
    *(("vcf", vcf_text("AB", [[f"0/1{chr(byte)}1/1"]]), "1 samples, the header 2") for byte in (0, 1, 8)),
    ("bcf", bcf(seeds.GT).replace(b"\x11\x01\x21", b"\x11\x01\x20"), "damaged"),  # calls of no type
    ("bcf", bcf(seeds.GT).replace(b"\x17A", b"\x11A"), "damaged"),  # a number for an allele
    ("bcf", bcf(seeds.GT).replace(b"\x11\x01\x21", b"\x21\x01\x21"), "damaged"),  # a key of two numbers
    ("bcf", bcf(seeds.GT, (1, 2, [[2, 2], [2, 2]])), "damaged"),  # GT twice
    ("bcf", bcf(seeds.GT, alleles=(b"A", b"G,T")), "damaged"),
    ("bcf", bcf(seeds.GT, name=b"a\tb"), "ID holds a tab"),
    # These loaded as haploid calls.
    *(
        ("bcf", bcf((1, 1, [[2, 2], call])), "sample B: GT is damaged")
        for call in ([4, -3], [-127, 4], [4, -128])
    ),
    ("hapmap", seeds.HAPMAP[2].replace("AAGT", "A" * 2**18), "a cell is past the limit"),
]


@pytest.mark.parametrize(("name", "data", "message"), REFUSED, ids=range(len(REFUSED)))
def test_findings_are_refused(tmp_path, name, data, message):
    (path := tmp_path / f"a{TARGETS[name].ending}").write_bytes(
        data if isinstance(data, bytes) else data.encode()
    )
    with pytest.raises(InputError, match=message):
        TARGETS[name].check(path)


def test_an_error_cell_that_is_not_text(tmp_path):
    sheet = seeds.SHEET[0].encode()
    assert TARGETS["sheet"].loads(sheet + sheet.replace(b"#N/A", b"#N/\xff"), tmp_path)


def test_a_lone_carriage_return_above_a_hapmap_header_costs_no_marker(tmp_path):
    assert TARGETS["hapmap"].loads(b"Title\r\r\n" + seeds.HAPMAP[0].encode(), tmp_path)


def test_predictions_with_a_damaged_site_or_score_are_left_out(tmp_path):
    record = "{} {} . {} G . . SIFTINFO=G|t|g|g|CDS|X|A/T|1|{}|3|9|novel|DELETERIOUS GT 0/1".format
    damaged = [(1, -1, "A", 0), (1, 5, "", 0), (1, 5, "A", 40), (1, 5, "A", "nan"), (1, 5, "A", "A/T")]
    text = vcf_text("A", [record(*cells) for cells in [*damaged, (1, 5, "A", 0.5), (1, 6, "A", "NA")]])
    (batch,) = read_vcf_predictions(write(tmp_path / "a.vcf", text))
    assert (batch.bad_lines, batch.rows["score"].to_list()) == ([3, 4, 5, 6, 7], [0.5, None])


def test_every_gene_has_a_name_of_its_own_and_a_lacking_phase_follows_the_first(tmp_path):
    text = genes.lines(
        *(f"gene {at} 99 + . ID={name}" for at, name in enumerate(["g", "gene:g", "g#2", "gene:"], 1)),
        *("CDS 1 11 + 2 Parent=g", "CDS 21 29 + . Parent=g"),
    )
    features = read_models(write(tmp_path / "a.gff3", text)).features
    assert features.filter(feature="gene")["gene"].to_list() == ["g", "g#3", "g#2", "gene:"]
    assert features["phase"].drop_nulls().to_list() == [2, 0]


def test_genes_that_share_a_transcript_id_keep_their_own_coding_stretches(tmp_path):
    line = 'CDS {} {} + 0 gene_id "{}"; transcript_id "t"; product "{}";'.format
    text = genes.lines(line(1, 9, "g", "one"), line(101, 109, "h", "two"))
    features = read_models(write(tmp_path / "a.gtf", text)).features
    assert features.filter(feature="transcript").select(
        "transcript", "end_pos", "phase", "description"
    ).rows() == [
        ("g.t", 9, None, "one"),
        ("h.t", 109, None, "two"),
    ]
