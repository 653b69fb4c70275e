import gzip
import itertools

import numpy as np
import polars as pl
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement, translate

from tests.analytics.genes.proteins import BACTERIORHODOPSIN, GFP, ITS_HELICES, evolved
from tests.reference_files import fasta_text
from tests.support import peer, real, write
from warehouse.analytics.genes.protein.mutations import loaded_scores
from warehouse.stats.genes import alignments, membrane


def centres(protein):
    return membrane.helix_centres(membrane.tendency_profile(protein))


def test_each_helix_of_bacteriorhodopsin_is_found_and_none_in_gfp():
    assert all(a <= at + 1 <= b for at, (a, b) in zip(centres(BACTERIORHODOPSIN), ITS_HELICES, strict=True))
    assert centres(GFP) == centres("LLLL") == centres("X" * 50) == []


def test_a_weak_window_counts_only_near_a_strong_one():
    strong, weak = "L" * 19, "AAALA" * 4
    assert [len(centres(strong + "D" * loop + weak)) for loop in (10, 100)] == [2, 1]


def test_soluble_chloroplast_proteins_have_no_helix():
    folder = real("arabidopsis-slice")
    with gzip.open(folder / "tair10.fasta.gz", "rt") as file:
        bases = str(SeqIO.to_dict(SeqIO.parse(file, "fasta"))["ChrC"].seq)
    rows = [line.split("\t") for line in (folder / "tair10.gff").read_text().splitlines()]
    for gene in ("ATCG00490", "ATCG00120", "ATCG00480"):  # rbcL, atpA and atpB
        (row,) = (row for row in rows if row[2:3] == ["CDS"] and gene in row[8])
        cds = bases[int(row[3]) - 1 : int(row[4])]
        assert centres(translate(reverse_complement(cds) if row[6] == "-" else cds, cds=True)) == []


def test_the_windows_are_the_best_of_all_that_lie_apart():
    for seed in range(10):
        profile = np.random.default_rng(seed).normal(0, 0.6, 50)
        sets = (own for n in (1, 2, 3) for own in itertools.combinations(np.flatnonzero(profile > 0.35), n))
        apart = [list(own) for own in sets if (np.diff(own) >= 21).all()]
        assert membrane.helix_centres(profile) == max(apart, key=lambda own: (profile[own] - 0.35).sum())


def test_weights_and_conservation_by_their_definitions():
    # The example of Henikoff and Henikoff (1994).
    codes = alignments.encode(["GYVGS", "GFDGF", "GYDGF", "GYQGG"], alignments.AMINO_ACIDS)
    assert alignments.sequence_weights(codes) == pytest.approx([4 / 15, 4 / 15, 1 / 5, 4 / 15])
    entropy = -(4 / 15 * np.log(4 / 15) + 11 / 15 * np.log(11 / 15))
    assert alignments.conservation(alignments.column_frequencies(codes))[:2] == pytest.approx(
        [1, 1 - entropy / np.log(20)]
    )
    assert alignments.conservation(np.eye(20)[:1] / 2) == pytest.approx([0.5])


def test_loaded_values_must_be_of_this_protein():
    rows = [
        ("G", "G.1", "M1A", -1.0),
        ("g", None, "K2A", -2.0),
        ("G", "G.2", "L3A", -3.0),
        ("G", None, "W3A", -4.0),
        ("G", None, "L3P", 1.0),
        ("G", None, "L3P", -1.0),
        ("G", None, "L9P", -1.0),
    ]
    frame = pl.DataFrame(rows, ["gene", "transcript", "protein_change", "score"], orient="row")
    notes = []
    found = loaded_scores(frame.with_columns(method=pl.lit("ddg")), "ddg", "MKL", notes, ("G.1", "G"))
    assert found.rows() == [("K2A", -2), ("M1A", -1)]
    assert notes[0].code == "residue_mismatch" and "L9P, W3A" in notes[0].text
    assert notes[1].code == "scores_conflict" and "L3P" in notes[1].text


def test_a_loaded_protein_with_homologues_and_stability_values(wh, tmp_path):
    peer("mafft", "--version")
    family = evolved(BACTERIORHODOPSIN, 3, 0.2, 1, fixed=range(90, 120))
    family = {
        name: text.replace("YADWLFTT", "YADWLFTS") if name < "1" else text for name, text in family.items()
    }
    changes = "protein,mutation,ddG\nbR,T103S,-0.5\nbR,L105I,-1\nbR,L105D,-3.5\n"
    fasta = write(tmp_path / "set.faa", fasta_text({"bR": BACTERIORHODOPSIN, "gfp": GFP} | family))
    wh.load([fasta, write(tmp_path / "ddg.csv", changes)])
    residues = wh.run("protein", protein="bR", homologues="set", plot_format="svg").sort("position")
    assert "8 of 9" in wh.notes.of("homologues_found")
    assert residues["helix"].max() == len(wh.sql("from protein_helices")) == 7
    assert residues["conservation"][104:118].to_list() == pytest.approx([1] * 14)
    assert residues["conservation"][130:].mean() < 0.75
    found = wh.sql("select protein_change, ddg, helix from protein_mutations order by profile_score").rows()
    assert found == [("L105D", -3.5, 3), ("L105I", -1, 3), ("T103S", -0.5, 3)]
    assert (wh.path / "plots/protein/bR.protein.svg").exists()
    alone = wh.run("protein", protein="gfp", homologues="set", plot_format="svg")
    assert alone["conservation"].count() == 0 and "gfp has 0 in set" in wh.notes.of("too_few_homologues")
