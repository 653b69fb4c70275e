import gzip
import itertools
import random

import polars as pl
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement, translate

from tests.reference_files import write_reference
from tests.support import peer, real, vcf_text, write
from warehouse.analytics.shared.genes.transcripts import Transcript
from warehouse.analytics.shared.proteins.coding import Gene, _oriented, _touches_splice_site
from warehouse.analytics.shared.proteins.translation import apply_edits, edit_of
from warehouse.errors import DataError, UsageError
from warehouse.genetics.genome import Genome

CDS = "ATGAAACTGTGGGCTTTCGATTAA"  # MKLWAFD*


def edit(pos, ref, alt):
    assert CDS[pos - 1 :].startswith(ref)
    return edit_of(pos, ref, alt, {at + 1: 2 * at for at in range(len(CDS))}, is_minus=False)


@pytest.mark.parametrize(
    ("variants", "protein", "changes"),
    [
        ([(6, "A", "G")], "MKLWAFD", ""),
        ([(13, "G", "A")], "MKLWTFD", "A5T"),
        ([(13, "G", "A"), (14, "C", "A")], "MKLWNFD", "A5N"),
        ([(12, "G", "A"), (13, "G", "A")], "MKL", "W4*"),
        ([(22, "T", "C")], "MKLWAFDQ", "*8Q"),
        ([(6, "ACTG", "A")], "MKWAFD", "L3del"),
        ([(6, "ACTGTGG", "A"), (13, "G", "A")], "MKTFD", "LW3del A5T"),
        ([(7, "CTGT", "C")], "MKRAFD", "LW3delinsR"),
        ([(6, "A", "AGGG")], "MKGLWAFD", "K2insG"),
        ([(6, "AC", "A")], "MKCGLSI", "L3fs"),
        ([(6, "A", "AT")], "MKSVGFRL", "L3fs"),
    ],
)
def test_changes_are_applied_and_named(variants, protein, changes):
    edited = apply_edits(CDS, [edit(*variant) for variant in variants])
    assert (edited.protein, " ".join(edited.changes)) == (protein, changes)


def test_what_is_open_is_never_spelt_as_known():
    unphased = apply_edits(CDS, [], possible=[edit(6, "A", "G"), edit(13, "G", "A")])
    assert (unphased.cds, unphased.protein, unphased.changes) == (
        "ATGAARCTGTGGRCTTTCGATTAA",
        "MKLWXFD",
        ("A5?",),
    )
    assert apply_edits(CDS, [], unknown=[edit(15, "T", "C")]).protein == "MKLWAFD"  # GCN
    assert apply_edits(CDS, [], unknown=[edit(6, "A", "AGGG")]).protein == "MKXLWAFD"
    shifted = apply_edits(CDS, [], unknown=[edit(6, "AC", "A")])
    assert (shifted.cds[5:8], shifted.protein, shifted.changes) == ("ANT", "MKXXXXX", ("L3fs?",))
    assert apply_edits(CDS, [edit(6, "ACTG", "A")], unknown=[edit(8, "T", "A")]).protein == "MKWAFD"


def test_a_residue_that_is_shown_holds_under_every_phase():
    rng = random.Random(1)
    for _ in range(200):
        places = rng.sample(range(1, len(CDS) - 3), 3)
        variants = [(pos, CDS[pos - 1], rng.choice("ACGT".replace(CDS[pos - 1], ""))) for pos in places[1:]]
        variants.append((places[0], CDS[places[0] - 1], CDS[places[0] - 1] + rng.choice(["G", "TA"])))
        edits = [edit(*variant) for variant in variants]
        shown = apply_edits(CDS, [], possible=edits).protein
        for chosen in itertools.product([0, 1], repeat=3):
            true = apply_edits(CDS, itertools.compress(edits, chosen)).protein
            assert all(a in (b, "X") for a, b in zip(shown, true, strict=False))


def test_alleles_are_turned_to_the_genome_or_left_out():
    transcript = Transcript("t", "g", "1", "+", True, (), ((1, 6), (13, 24)), 0)
    genome = Genome(None, {"1": len(CDS)}, lambda _, start, end: CDS[start - 1 : end])
    vcf, array = (
        Gene(transcript, genome, None, {"is_stranded": known, "ref_is_genome": None})
        for known in (True, False)
    )
    assert _oriented(vcf, 1, "G", ["A"], False) == ("A", ["G"], True)
    assert _oriented(array, 1, "T", ["C"], True) == ("A", ["G"], False)
    assert "no allele" in _oriented(vcf, 1, "T", ["C"], False)
    assert "unknown strand" in _oriented(array, 1, "A", ["T"], True)
    assert "not written" in _oriented(vcf, 1, "A", ["<DEL>"], False)
    assert _oriented(vcf, 1, "A", ["AT"], False) == ("A", ["AT"], False)
    assert "insertion or a deletion" in _oriented(array, 1, "A", ["AT"], True)
    assert _oriented(array, 1, "AC", ["A"], True) == ("A", ["AC"], True)
    assert [pos for pos in range(1, 25) if _touches_splice_site(transcript, pos, "A")] == [7, 8, 11, 12]


def test_real_genes_match_bcftools_consensus(wh, tmp_path):
    """Phased SNPs and indels, some with two ALT alleles, in genes of many exons on both strands."""
    folder, rng, samples = real("arabidopsis-slice"), random.Random(2), [f"A{i}" for i in range(4)]
    with gzip.open(folder / "tair10.fasta.gz", "rt") as file:
        bases = str(next(SeqIO.parse(file, "fasta")).seq)
    genes, records, pieces = {"AT1G01010": "+", "AT1G01050": "-"}, [], []
    gff = [line.split("\t") for line in (folder / "tair10.gff").read_text().splitlines()]
    for gene in genes:
        spans = sorted((int(r[3]), int(r[4])) for r in gff if r[2:3] == ["CDS"] and f"{gene}.1," in r[8])
        places = sorted(rng.sample([pos for a, b in spans for pos in range(a + 3, b - 9, 12)], 12))
        for number, pos in enumerate(places):
            base, n = bases[pos - 1], rng.choice([1, 3, 3, 6])
            kinds = [(base, "CA"[base == "C"]), (bases[pos - 1 : pos + n], base), (base, base + "GATCCA"[:n])]
            kinds.append((base, ",".join("ACGT".replace(base, "")[:2])))
            alleles = "012" if number % 4 == 3 else "01"
            calls = ["|".join(rng.choices(alleles, k=2)) for _ in samples]
            records.append(f"Chr1 {pos} . {' '.join(kinds[number % 4])} . . . GT {' '.join(calls)}")
        pieces += [(gene, f">Chr1:{a}-{b}\n{bases[a - 1 : b]}\n") for a, b in spans]
    header = ["##contig=<ID=Chr1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    vcf = write(tmp_path / "planted.vcf", vcf_text(samples, records, header=header))
    exons = write(tmp_path / "exons.fa", "".join(text for _, text in pieces))
    peer("bcftools", "view", "-Oz", "-o", tmp_path / "p.vcf.gz", vcf)
    peer("bcftools", "index", tmp_path / "p.vcf.gz")
    expected = {gene: set() for gene in genes}
    for sample, copy in itertools.product(samples, "12"):
        text = peer("bcftools", "consensus", "-f", exons, "-s", sample, "-H", copy, tmp_path / "p.vcf.gz")
        parts = ["".join(record.split("\n")[1:]) for record in text.split(">")[1:]]
        for gene, strand in genes.items():
            cds = "".join(part for part, (item, _) in zip(parts, pieces, strict=True) if item == gene)
            cds = reverse_complement(cds) if strand == "-" else cds
            expected[gene].add((sample, cds, translate(cds[: len(cds) // 3 * 3], to_stop=True)))
    wh.load([vcf, folder / "tair10.fasta.gz", folder / "tair10.gff"])
    for gene in genes:
        rows = wh.run("sequences", gene=gene, plots=False)
        assert len(rows) == 8
        assert set(rows.select("accession", "cds", "protein").rows()) == expected[gene]
    assert wh.sql("select distinct name from gene_sequences order by 1")["name"].to_list() == list(genes)


CALLS = {
    "ref 1": "0/0 0/0 0/0",
    "ref2": "0/0 0/0 0/0",
    "alt": "1/1 0/0 0/0",
    "both": "1/1 1/1 0/0",
    "het": "0/1 0/0 0/0",
    "tetra": "0/0/0/1 0/0/0/0 0/0/0/0",
    "open": "0/1 0|1 0/0",
    "two sets": "0|1:5 1|0:6 0|0",
    "gap": "./. 0/0 0/0",
    "second": "0/0 0/0 2/2",
    "cis": "0|1:5 0|1:5 0/0",
    "trans": "0|1 1|0 0|0",
    "tetra phased": "0|1|1|0 0|1|0|0 0|0|0|2",
}


@pytest.fixture(scope="module")
def panel(new_warehouse, tmp_path_factory):
    folder, wh = tmp_path_factory.mktemp("panel"), new_warehouse()
    reference = write_reference(folder, n_chroms=1, n_genes=2)
    gene, records = reference.genes[1], []
    for number, at in enumerate([31, 151, 241]):  # the middle of codons, where each change is one of residue
        pos = gene.coding_positions[at]
        ref = reference.sequences[gene.chrom][pos - 1]
        alt = ",".join("ACGT".replace(ref, "")[: 1 + number // 2])
        calls = " ".join(item.split()[number] for item in CALLS.values())
        records.append(f"{gene.chrom} {pos} v{number} {ref} {alt} . . . GT:PS {calls}")
    values = "".join(f"{name},{value}\n" for value, name in enumerate(CALLS, 1))
    vcf = write(folder / "calls.vcf", vcf_text(list(CALLS), records[::-1]))
    wh.load([vcf, reference.fasta, reference.gff, write(folder / "t.csv", f"accession,hcn\n{values}")])
    wh.rows, wh.gene = wh.run("sequences", gene="G1_2", trait="hcn", plot_format="svg"), gene
    return wh


def test_phase_is_given_only_where_the_calls_settle_it(panel):
    groups = dict(panel.rows.select("accession", "haplotype_group").rows())
    assert groups == {
        "ref 1": "H1/H1", "ref2": "H1/H1", "alt": "H2/H2", "both": "H3/H3", "het": "H1/H2",
        "tetra": "H1/H1/H1/H2", "open": "U1", "two sets": "U1", "gap": None, "second": "H4/H4",
        "cis": "H1/H3", "trans": "H2/H5", "tetra phased": "H1/H2/H3/H4",
    }  # fmt: skip
    assert set(panel.rows.filter(haplotype="H1")["protein"]) == {panel.gene.protein}
    open_ones = panel.rows.filter(pl.col("status") != "known").sort("accession")
    assert open_ones["haplotype"].null_count() == len(open_ones) == 3
    unsure = [[at for at, letter in enumerate(item) if letter == "X"] for item in open_ones["protein"]]
    assert unsure == [[10], [10, 50], [10, 50]]
    assert [item.count("N") for item in open_ones["cds"]] == [1, 0, 0]


def test_groups_have_the_mean_of_their_members(panel):
    rows = panel.sql("select haplotype_group, n_values, mean, std_error from haplotype_groups").rows()
    assert {("H1/H1", 2, 1.5, 0.5), ("U1", 2, 7.5, 0.5), ("H1/H2", 1, 5, None)} < set(rows)
    assert (panel.path / "plots/sequences/G1_2.groups-hcn.svg").exists()


def test_fasta_says_which_sequences_are_known(panel, tmp_path):
    panel.export("sequences", tmp_path / "p.faa")
    records = SeqIO.to_dict(SeqIO.parse(tmp_path / "p.faa", "fasta"))
    assert str(records["ref_1"].seq) == panel.gene.protein
    assert records["tetra|H1"].description.endswith("status=known haplotype=H1 copies=3 group=H1/H1/H1/H2")
    assert records["open"].description == "open transcript=G1_2.1 status=unphased group=U1"
    panel.export("sequences", tmp_path / "c.fa", accessions=["gap"])
    assert str(SeqIO.read(tmp_path / "c.fa", "fasta").seq) == panel.rows.filter(accession="gap")["cds"].item()


def test_alleles_make_a_tree_and_mutations(panel):
    options = {"gene": "G1_2", "variant": "v0", "ml": "none", "bootstraps": 2, "plots": False}
    assert panel.run("phylogeny", **options)["label"].count() == 17
    nodes = panel.run("phylogeny", with_unphased=True, **options).drop_nulls("label")
    leaves = {row["label"]: row for row in nodes.to_dicts()}
    assert len(leaves) == 20
    assert leaves["ref2"]["parent"] == leaves["het|H1"]["parent"] != leaves["alt"]["parent"]
    assert leaves["open"]["group_name"] == leaves["het|H2"]["group_name"] != leaves["alt"]["group_name"]
    assert leaves["gap"]["group_name"] is None
    panel.run("protein", gene="G1_2", plots=False)
    found = panel.sql("select variant, position, frequency from protein_mutations order by all").rows()
    assert found == [("v0", 11, 12 / 28), ("v1", 51, 7 / 30), ("v2", 81, None), ("v2", 81, None)]


def test_a_gene_must_be_named_and_known(panel):
    with pytest.raises(UsageError, match="--gene"):
        panel.run("sequences")
    with pytest.raises(DataError, match="Did you mean 'G1_2'"):
        panel.run("sequences", gene="G1_2x")


def test_haplotype_means_are_in_trait_units_and_free_of_trial_effects(wh, tmp_path):
    """Carriers miss the best trial, so their raw mean is 1 below the others' although they are 4 above."""
    reference, rng = write_reference(tmp_path, n_chroms=1, n_genes=2), random.Random(1)
    gene, truth = reference.genes[1], {f"A{number}": 50 + 4 * (number % 2) for number in range(200)}
    pos = gene.coding_positions[31]
    ref = reference.sequences[gene.chrom][pos - 1]
    record = f"{gene.chrom} {pos} v {ref} {'ACGT'.replace(ref, '')[0]} . . . GT " + " ".join(
        ["0/0 1/1"] * 100
    )
    plots = [
        f"{trial},{name},{value + shift + rng.gauss(0, 0.1)}"
        for trial, shift in (("T1", -10), ("T2", 0), ("T3", 10))
        for name, value in truth.items()
        if trial != "T3" or value == 50
    ]
    vcf = write(tmp_path / "calls.vcf", vcf_text(list(truth), [record]))
    trials = write(tmp_path / "t.csv", "\n".join(["trial,accession,hcn", *plots]))
    wh.load([vcf, reference.fasta, reference.gff, trials])
    wh.run("sequences", gene="G1_2", trait="hcn", plots=False)
    means = wh.sql("from haplotype_groups order by protein_changes != 'none'")["mean"].to_list()
    assert means == pytest.approx([50, 54], abs=0.04)  # 4 SE, and deregression adds 2 / n
