import random
import re

import pytest

from tests.reference_files import fasta_text, random_bases, variants_text, write_reference
from tests.support import write
from warehouse.errors import DataError, InputError
from warehouse.execution.progress import Listener
from warehouse.store import reference, session
from warehouse.store.project import read_project


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return write_reference(tmp_path_factory.mktemp("old"), n_genes=8, n_samples=4)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return write_reference(tmp_path_factory.mktemp("new"), seed=2, n_genes=8, n_samples=4)


@pytest.fixture(scope="module")
def loaded(new_warehouse, old):
    wh = new_warehouse()
    wh.load(old.vcf, old.fasta, old.gff)
    wh.run("effects")
    return wh


def test_the_views_and_the_result(loaded, old):
    assert dict(loaded.sql("select chrom, length from genome_sequences").rows()) == {
        name: len(bases) for name, bases in old.sequences.items()
    }
    genes = loaded.sql("select gene, strand, start_pos, primary_transcript from genes order by gene")
    assert genes.rows() == [(g.name, g.strand, g.exons[0][0], f"{g.name}.1") for g in old.genes]
    assert "REF at 120 of 120" in loaded.notes.of("alleles_checked")
    assert loaded.sql("select count(*) from variant_effects where is_most_severe").item() == 120
    assert loaded.sql("select count(*) from run_sources").item() == 3


def test_another_assembly_is_refused_in_either_order(loaded, copy_of, old, new, tmp_path):
    wh = copy_of(loaded)
    shifted = re.sub(
        r"\t(\d+)\t(\d+)\t", lambda m: f"\t{int(m[1]) + 1}\t{int(m[2]) + 1}\t", old.gff.read_text()
    )
    for path, options, evidence in [
        (new.fasta, {}, "none of the alleles"),
        (new.vcf, {"dataset": "later"}, "none of the alleles"),
        (write(tmp_path / "shifted.gff", shifted), {}, "hold a stop codon"),
    ]:
        with pytest.raises(InputError, match=f"different assemblies.*{evidence}"):
            wh.load(path, **options)
    with pytest.raises(InputError, match="holds transcripts, such as G1_1"):
        wh.load(write(tmp_path / "cdna.fa", ">G1_1.1\nACGT\n"))
    with pytest.raises(InputError, match="on other sequences than load 3"):
        wh.load(write(tmp_path / "ncbi.gff", old.gff.read_text().replace("Chr0", "NC_")))
    assert wh.sql("select count(*) from loads").item() == 3


def test_each_dataset_gets_the_reference_of_its_assembly(loaded, copy_of, new):
    wh = copy_of(loaded)
    wh.load(new.fasta, new.gff, assembly="v2")
    wh.load(new.vcf, assembly="V2", dataset="later")
    with session.reading(read_project(wh.path), Listener()) as connection:
        found = [
            reference.reference_of(connection, k, d) for d in ("panel", "later") for k in reference.NOUNS
        ]
    assert [own.load_ids for own in found] == [[2], [3], [4], [5]]


def test_an_assembly_of_another_name_is_never_taken():
    v6, v7 = reference.Reference("V6", [1]), reference.Reference("v7", [2])
    assert reference.fitting({"v6": v6}, "v7") == []
    assert reference.fitting({"v6": v6, "v7": v7}, "V7.fasta.gz") == [v7]
    assert reference.fitting({"v6": v6, "v7": v7}, None) == [v6, v7]
    assert reference.fitting({"v6": v6}, "reference.fa") == [v6]


def test_a_newer_annotation_replaces_the_older_until_undone(loaded, copy_of, old, tmp_path):
    wh = copy_of(loaded)
    wh.load(write(tmp_path / "newer.gff3", old.gff.read_text().replace("=G", "=N")))
    assert "load 3" in wh.notes.of("load_replaced")
    assert wh.sql("select distinct gene[1] from genes").item() == "N"
    wh.run("effects")
    assert wh.sql("select distinct gene[1] from variant_effects where gene is not null").item() == "N"
    wh.undo(4)
    wh.vacuum()
    assert wh.sql("select distinct gene[1] from stored.gene_features").item() == "G"


def test_chromosomes_are_renamed_matched_or_reported(wh, old, tmp_path):
    fasta = write(tmp_path / "ncbi.fna", old.fasta.read_text().replace(">Chr0", ">NC_"))
    wh.load(old.vcf, fasta, chrom_map=str(write(tmp_path / "names.csv", "NC_1,1\n")))
    assert re.search("Chr01 .* 1 ", wh.notes.of("chromosomes_matched"))
    assert re.search("Chr02.*60 variants of panel", wh.notes.of("chromosomes_unmatched"))
    with pytest.raises(DataError, match="No gene models are loaded"):
        wh.run("effects")


def test_genes_past_the_genome_s_ends_are_refused(wh, old, tmp_path):
    short = write(tmp_path / "short.fa", fasta_text({c: bases[:900] for c, bases in old.sequences.items()}))
    with pytest.raises(InputError, match="sequences end before 16 genes"):
        wh.load(short, old.gff)


def test_stored_bases_are_the_file_s_across_stretches(wh, tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "CACHED_BASES", 100)
    for module in ("warehouse.store.reference", "warehouse.loaders.genome.store"):
        monkeypatch.setattr(f"{module}.CHUNK_BASES", 16)
        monkeypatch.setattr(f"{module}.WINDOW_BASES", 64)
    rng = random.Random(1)
    sequences = {name: random_bases(rng, n) for name, n in [("a'b", 300), ("c", 16), ("d", 1), ("e", 128)]}
    parts = [{name: sequences[name].lower() for name in names} for names in (["a'b", "c"], "de")]
    wh.load([write(tmp_path / f"{n}.fa", fasta_text(part)) for n, part in enumerate(parts)])
    with session.reading(read_project(wh.path), Listener()) as connection:
        genome = reference.open_genome(connection, reference.reference_of(connection, "genome", None))
        for name in rng.choices(list(sequences), k=60):
            start, end = sorted(rng.randint(-5, len(sequences[name]) + 5) for _ in "ab")
            assert genome.bases(name, start, end) == sequences[name][max(start - 1, 0) : max(end, 0)]


def test_a_vcf_whose_ref_is_the_major_allele_is_no_other_assembly(loaded, copy_of, old, tmp_path):
    bases, wh = old.sequences["Chr01"], copy_of(loaded)
    swapped = [("1", pos, "AC"[bases[pos - 1] == "A"], bases[pos - 1]) for pos in range(1, 31)]
    wh.load(write(tmp_path / "tassel.vcf", variants_text(swapped)))
    assert re.search("REF at 0 of 30 .*ALT at 30", wh.notes.of("alleles_checked"))


def test_a_set_of_proteins_replaces_that_of_its_name(wh, tmp_path):
    wh.load(write(tmp_path / "mate.faa", ">a\nMKL\n"), write(tmp_path / "mate.pep", ">a c\nMEL*\n"))
    with pytest.raises(InputError, match="lacks most of its proteins"):
        wh.load(write(tmp_path / "mate.fa", ">other\nMKLEEF\n"), format="proteins")
    assert wh.sql("select protein_set, protein, sequence from proteins").rows() == [("mate", "a", "MEL")]


def test_a_few_genes_do_not_replace_the_annotation(wh, tmp_path):
    def genes(name, n):
        lines = (f"1\t.\tgene\t{100 * i + 1}\t{100 * i + 50}\t.\t+\t.\tID={name}{i}\n" for i in range(n))
        return write(tmp_path / f"{name}.gff3", "##gff-version 3\n" + "".join(lines))

    wh.load(genes("all", 10))
    with pytest.raises(InputError, match="lacks most of the rest"):
        wh.load(genes("rna", 2))
    assert wh.sql("select count(*) from genes").item() == 10


def test_an_annotation_with_fewer_transcripts_of_the_same_genes_replaces_the_earlier(wh, tmp_path):
    def gff(name, n_genes, n_transcripts):
        rows = [(g, "gene", f"ID=g{g}") for g in range(1, n_genes + 1)]
        rows += [(g, "mRNA", f"ID=g{g}.{t};Parent=g{g}") for g, *_ in rows for t in range(n_transcripts)]
        text = "".join(f"1\t.\t{kind}\t{g}00\t{g}90\t.\t+\t.\t{ids}\n" for g, kind, ids in rows)
        return write(tmp_path / name, text)

    wh.load(gff("all.gff3", 6, 5))
    wh.load(gff("primary.gff3", 6, 1))
    assert wh.sql("select n_transcripts from genes")["n_transcripts"].to_list() == [1] * 6
    with pytest.raises(InputError, match="undo 2"):
        wh.load(gff("few.gff3", 2, 9))
