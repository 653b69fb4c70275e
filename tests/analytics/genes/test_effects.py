import random

import polars as pl
import pytest
from Bio.Seq import reverse_complement

from tests.analytics.genes.csq import (
    SIZES,
    as_csq_spells,
    compared,
    compared_case,
    effects,
    genome_of,
    planted,
    sequences_of,
)
from tests.analytics.genes.oracle import KINDS, is_described, judged, kind_of
from tests.reference_files import Gene, gff_text, random_bases, write_reference
from tests.support import real, write
from warehouse.analytics.genes.effects.plots import figures
from warehouse.analytics.genes.effects.text import methods
from warehouse.analytics.shared.genes.transcripts import transcripts_of
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError
from warehouse.loaders.genes.parse import read_models


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    files = write_reference(tmp_path_factory.mktemp("made"))
    return files, read_models(files.gff).features


@pytest.fixture(scope="module")
def tair():
    features = read_models(real("arabidopsis-slice/tair10.gff")).features
    return features.filter(chrom="Chr1"), sequences_of(real("arabidopsis-slice/tair10.fasta.gz"))


def test_transcripts_give_the_planted_proteins(made):
    files, features = made
    for transcript, gene in zip(transcripts_of(features), files.genes, strict=True):
        assert transcript.protein(genome_of(files.sequences)) == gene.protein
        assert list(map(transcript.cds_position, gene.coding_positions)) == list(range(1, 301))


def test_snps_match_csq_on_both_strands(tair, tmp_path):
    rows = compared(tmp_path, planted(*tair, 3000, "snp"), *tair)
    assert rows["consequences"].to_list() == rows["csq"].to_list()
    assert {"splice_donor", "splice_acceptor", "stop_gained", "start_lost", "stop_lost"} <= set(rows["csq"])
    coding = rows.drop_nulls("csq_change")
    assert len(coding.filter(csq_change=as_csq_spells())) == len(coding) > 2000


def test_indels_match_csq_away_from_the_ends_of_exons(tair, tmp_path):
    """At the ends, csq calls a site lost that the indel leaves whole."""
    ends = tair[0].filter(pl.col("feature") != "gene").select(pl.concat_list("start_pos", "end_pos"))
    near = {pos + step for pair in ends.to_series() for pos in pair for step in range(-12, 13)}
    variants = planted(*tair, 1000, "insertion") + planted(*tair, 1000, "deletion")
    rows = compared(tmp_path, sorted(variant for variant in variants if variant[1] not in near), *tair)
    # csq misses some stops that an in-frame deletion makes, and finds some that it does not.
    ours, theirs = (rows[name].str.replace("stop_gained&", "").to_list() for name in ("consequences", "csq"))
    assert ours == theirs
    assert len(rows) > 1000


# The folders with hard alleles. Where csq is wrong: the position, the right term and csq's.
CASES = {
    **dict.fromkeys(["218032", "230048", "294661", "318249.2", "329454"], ()),
    **dict.fromkeys(["368801", "368801.2", "375992", "390520", "519442"], ()),
    "227471": [(6609, "frameshift", "splice_acceptor")],  # an insertion between the site and the exon
    "545279": [(44572, "frameshift", "splice_donor")],  # the same
    "520868": [(21090, "intron", "splice_acceptor")],  # exactly the intron is deleted
    "341065": [
        *((pos, "intron", "intergenic") for pos in (16255, 18365, 18498)),  # csq says nothing
        (16427, "intron", "splice_region"),  # the deletion in GGGG can lie outside the region
        (19026, "inframe_deletion", "splice_acceptor"),  # cag|GTGGCC becomes cag|GCC
    ],
    "360372": [(4391, "stop_gained", "missense")],  # EE becomes D*
    "382647": [(1443, "intron", "splice_donor")],  # the intron still starts with GT
    "518414": [(11397, "coding_sequence", "stop_lost")],  # the model has no stop codon
    "573035-bt2212": [(374, "frameshift", "inframe_deletion")],  # AAG becomes T
}


@pytest.mark.parametrize("case", CASES)
def test_csq_s_own_cases(tmp_path, case):
    rows = compared_case(tmp_path, real(f"variant-effect-cases/ENST00000{case}"))
    rows = rows.select("pos", pl.col("consequences", "csq").str.extract("^([^&]+)"))
    assert len(rows)
    assert sorted(rows.filter(pl.col("consequences") != pl.col("csq")).rows()) == sorted(CASES[case])


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(("after", "terms"), [("GA", "stop_retained"), ("CA", "stop_lost")])
def test_a_deletion_past_the_stop_loses_it_unless_it_makes_another(made, strand, after, terms):
    files, features = made
    gene = next(gene for gene in files.genes if gene.strand == strand)
    bases, new = files.sequences[gene.chrom], "TAACCC" + after
    first = gene.cds[-1][1] - 2 if strand == "+" else gene.cds[0][0] - 5
    bases = bases[: first - 1] + (new if strand == "+" else reverse_complement(new)) + bases[first + 7 :]
    pos = first + (strand == "-")
    variant = (gene.chrom, pos, bases[pos - 1 : pos + 5], bases[pos - 1])
    (found,) = effects([variant], features, {gene.chrom: bases})["consequences"]
    assert found.removeprefix("frameshift&").removesuffix("&3_prime_utr") == terms


def crowded(gene, bases):
    """Every short indel, and seeded substitutions, within a few bases of each end of an exon or CDS."""
    rng, variants = random.Random(1), set()
    for end in {pos for stretch in (*gene.exons, *gene.cds) for pos in stretch}:
        for pos in range(end - 4, end + 4):
            first = bases[pos - 1]
            variants |= {(pos, bases[pos - 1 : pos + size], first) for size in (1, 2, 3, 6)}
            variants |= {(pos, first, first + added) for added in ("A", "GT", "CT", "TAA", "TTA", "CAT")}
            for size in (2, 3, 5):
                ref = bases[pos - 1 : pos - 1 + size]
                middle = rng.choice([ref[1:-1], ref[2:-1], ref[1:-1] + random_bases(rng, 1)])
                variants.add((pos, ref, reverse_complement(ref[0]) + middle + reverse_complement(ref[-1])))
    return [(gene.chrom, *variant) for variant in sorted(variants)]


@pytest.fixture(scope="module", params=["with UTRs", "without"])
def hard(made, request):
    """Hard alleles of a gene on each strand, with their features, sequences and effects."""
    files, features = made
    genes = files.genes[:2]
    features = features.filter(pl.col("gene").is_in([gene.name for gene in genes]))
    if request.param == "without":
        features = features.filter(pl.col("feature") != "exon")
    variants = [variant for gene in genes for variant in crowded(gene, files.sequences[gene.chrom])]
    variants += [variant for kind in SIZES for variant in planted(features, files.sequences, 100, kind)]
    return variants, features, files.sequences, effects(variants, features, files.sequences)


def test_terms_and_names_are_those_of_the_edited_genome_s_translation(hard):
    _, features, sequences, rows = hard
    kinds = set()
    for row, truth in judged(rows, features, sequences):
        assert kind_of(row["consequences"]) == truth.kind, row
        assert is_described(truth, row["protein_change"]), row
        kinds.add(truth.kind)
    assert kinds == set(KINDS)


def test_neither_the_strand_nor_the_spelling_of_an_allele_matters(hard):
    """In the mirror image, padding on the left becomes padding on the right, and indels move in repeats."""
    variants, features, sequences, rows = hard
    bases = sequences["Chr01"]
    mirrored = features.with_columns(
        start_pos=len(bases) + 1 - pl.col("end_pos"),
        end_pos=len(bases) + 1 - pl.col("start_pos"),
        strand=pl.col("strand").replace({"+": "-", "-": "+"}),
    )
    alleles = [
        (
            chrom,
            len(bases) - pos - len(ref),
            *(reverse_complement(a + bases[pos - 1 + len(ref) :][:2]) for a in (ref, alt)),
        )
        for chrom, pos, ref, alt in variants
    ]
    turned = effects(alleles, mirrored, {"Chr01": reverse_complement(bases)})
    columns = ["variant_id", "consequences", "cds_pos", "protein_pos", "protein_change", "codon_change"]
    # An indel in a repeat at a transcript's edge is outside it in one spelling, and harmless in the other.
    is_inside = rows["transcript"].is_not_null() & turned["transcript"].is_not_null()
    assert rows.filter(is_inside).select(columns).rows() == turned.filter(is_inside).select(columns).rows()
    assert set(pl.concat([rows, turned]).filter(~pl.concat([is_inside] * 2))["impact"]) <= {"low", "modifier"}


@pytest.mark.parametrize(
    ("before", "after", "terms"),
    [
        ("AAA gtaagt", "AAAC gtaagt", "frameshift&splice_region"),
        ("AAA gtaagt", "AAA gtcaagt", "splice_region"),
        ("AAA gtaagt", "AAA gctaagt", "splice_donor"),
        ("AAA gtaagt", "AAC gtcagt", "missense&splice_region"),
        ("ttcag GAA", "ttcag CCCGAA", "inframe_insertion&splice_region"),
        ("AAA gtaagtccttttttttttttcag GAA", "AAA GAA", "intron"),
        ("TGG TAA gcc", "TGG TA gcc", "stop_retained"),
        ("TGG TAA gcc", "TGG TA cc", "stop_lost&3_prime_utr"),
        ("TGG TAA gcc", "TGG CCCTAGCCC TAA gcc", "inframe_insertion"),
        ("cca ATG GCC", "cca TG GCC", "start_retained&5_prime_utr"),
    ],
)
def test_alleles_beside_a_signal(tmp_path, before, after, terms):
    genome = "cccccca ATG GCC AAA gtaagtccttttttttttttcag GAA CTG TGG TAA gcccccc"
    pos = len(genome[: genome.index(before)].replace(" ", "")) + 1
    genome, before, after = (text.replace(" ", "").upper() for text in (genome, before, after))
    gene = Gene("G", "1", "+", [(1, 16), (40, 58)], [(8, 16), (40, 51)], "MAKELW")
    features = read_models(write(tmp_path / "genes.gff3", gff_text([gene]))).features
    assert effects([("1", pos, before, after)], features, {"1": genome})["consequences"].to_list() == [terms]


def test_an_indel_that_leaves_the_donor_whole_does_not_lose_it(made):
    files, features = made
    end, bases = files.genes[0].exons[0][1], files.sequences["Chr01"]
    sequences = files.sequences | {"Chr01": bases[:end] + "GTGTAA" + bases[end + 6 :]}
    last = bases[end - 1]
    rows = effects(
        [("Chr01", end, last + "GT", last), ("Chr01", end, last + "GTGT", last)], features, sequences
    )
    assert rows["consequence"].to_list() == ["splice_region", "splice_donor"]


def test_each_allele_has_a_row_and_each_variant_one_gravest(made):
    files, features = made
    gene, bases = files.genes[0], files.sequences["Chr01"]
    start, beside = gene.cds[0][0], gene.exons[0][0] - 7
    variants = [
        ("Chr01", start, "A", "*,G,<DEL>"),
        ("Chr01", beside, bases[beside - 1], "AC"[bases[beside - 1] == "A"]),
        ("Chr01", 1, bases[0], bases[0] + "A"),
        ("Chr01", beside, bases[beside - 1 : beside + 600], bases[beside - 1]),
        ("Chr01", 2, bases[1], None),
        ("Chr01", 10**6, "A", "C"),
        ("Chr01", None, "A", "C"),
        ("scaffold", 5, "A", "C"),
    ]
    rows = effects(variants, features, files.sequences, flank=100)
    assert rows.filter(variant_id=1).select("allele", "consequence", "protein_change").rows() == [
        (2, "start_lost", "M1V"),
        (1, "unknown", None),
        (3, "unknown", None),
    ]
    gravest = rows.filter("is_most_severe")
    assert gravest["consequence"].to_list() == [
        "start_lost",
        "upstream",
        "intergenic",
        "splice_acceptor",
    ] + 4 * ["unknown"]
    assert gravest.select("gene", "distance").row(1) == (gene.name, 7)
    assert gravest["reason"].drop_nulls().n_unique() == 4

    def tables(_):
        return rows.with_columns(dataset=pl.lit("d"))

    run = Run("", "default", {"flank": 100}, {})
    assert "4 variants of d" in methods(run, tables)[0]
    ((_, figure),) = figures(run, tables)
    assert [bar.get_width() for bar in figure.axes[0].patches] == [1, 1, 1, 1, 4]


def test_alleles_in_another_order_or_strand_give_the_same_effects(made):
    files, features = made
    rng, variants = random.Random(1), planted(features, files.sequences, 200, "snp")
    expected = effects(variants, features, files.sequences)
    swapped = effects([(c, pos, alt, ref) for c, pos, ref, alt in variants], features, files.sequences)
    assert swapped.drop("allele").equals(expected.drop("allele"))
    assert set(swapped["allele"]) == {0}
    mixed = [(*v[:2], *map(rng.choice([reverse_complement, str]), v[2:])) for v in variants]
    turned = effects(mixed, features, files.sequences, ref_is_genome=False)
    assert turned.drop("allele").equals(expected.drop("allele"))
    is_palindrome = [ref == reverse_complement(alt) for *_, ref, alt in variants]
    assert turned["allele"].to_list() == [None if is_so else 1 for is_so in is_palindrome]
    with pytest.raises(DataError, match="is on another assembly"):
        effects(mixed, features, files.sequences)
    with pytest.raises(DataError, match="is on another assembly"):
        effects(
            [(c, pos + 1, *rest) for c, pos, *rest in variants], features, files.sequences, is_stranded=False
        )


def test_an_indel_of_plink_s_that_fits_both_ways_is_unknown(made):
    files, features = made
    variants = [("Chr01", files.genes[0].cds[0][0], "A", alt) for alt in ("AT", "AC")]
    rows = effects(variants, features, files.sequences, ref_is_genome=False)
    assert [term == "unknown" for term in rows["consequence"]] == [True, False]
