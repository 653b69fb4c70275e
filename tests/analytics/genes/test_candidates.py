import functools
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from Bio.Seq import translate
from scipy import stats

from tests.analytics.panels import names, write_values
from tests.reference_files import write_reference
from tests.support import ROOT, vcf_text, write
from warehouse.analytics.genes.candidates.analysis import Options, _hits
from warehouse.analytics.genes.candidates.intervals import genes_around, inside
from warehouse.analytics.genes.candidates.plots import figures
from warehouse.analytics.genes.candidates.text import methods
from warehouse.analytics.shared.scans.any_scan import read_loci
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError

N = 120
FPKM = {"G1_2": [90, 80, 100, 12, 15, 14, 1, 0, 2], "g1_3": [0] * 9, "G2_1": [5] * 9}


@pytest.fixture(scope="module")
def planted(new_warehouse):
    """`cause` changes codon 11 of G1_2, on the minus strand, and raises hcn. `near`, in G1_3, tags it."""
    wh, rng = new_warehouse(), np.random.default_rng(5)
    reference = write_reference(wh.path / "files")
    gene, bases = reference.genes[1], reference.sequences["Chr01"]
    pos = gene.coding_positions[31]
    codon = [dict(zip("ACGT", "TGCA", strict=True))[bases[p - 1]] for p in gene.coding_positions[30:33]]
    base, alt = ("C", "G") if codon[1] != "C" else ("T", "A")
    change = f"{gene.protein[10]}11{translate(codon[0] + base + codon[2])}"
    cause = rng.binomial(2, 0.4, N)
    near, near_pos = np.r_[(cause[:2] + 1) % 3, cause[2:]], reference.genes[2].exons[0][0] + 5
    sites = [("1", pos, "cause", alt, cause), ("1", near_pos, "near", None, near)]
    for chrom in "12":
        places = rng.choice(np.setdiff1d(np.arange(1, 4500), [pos, near_pos]), 80, replace=False)
        sites += [(chrom, p, f"s{chrom}_{p}", None, rng.binomial(2, 0.4, N)) for p in places]
    records = []
    for chrom, p, name, allele, dosages in sorted(sites, key=lambda site: site[:2]):
        ref, calls = reference.sequences[f"Chr0{chrom}"][p - 1], np.array(["0/0", "0/1", "1/1"])[dosages]
        records.append(f"{chrom} {p} {name} {ref} {allele or 'AC'[ref == 'A']} . . . GT {' '.join(calls)}")
    hcn = (10 + 3 * cause + rng.normal(0, 0.5, N)).round(3)
    ref, spare = bases[pos - 1], gene.coding_positions[40]
    texts = {
        "calls.vcf": vcf_text(names(N), records),
        "traits.csv": "trait,better\nhcn,lower\n",
        "functions.csv": "gene,symbol,description\ng1_2,MATE,efflux transporter\n",
        "sift.csv": f"chrom,pos,ref,alt,transcript,sift\nChr01,{pos},{ref},{alt},G1_2.1,0.01\n"
        f"Chr01,{pos},{ref},{alt},G1_2.2,0.3\n1,{spare},{bases[spare - 1]},N,G1_2.1,0.02\n"
        f"Chr02,{pos},{ref},{alt},,0\nChr01,{pos},{ref},{alt},G1_1.1,0\n",
        "ddg.csv": f"gene,mutation,ddg\nG1_2,{change},-1.25\nG1_3,{change},9\nG1_2,M1W,7\n",
        "fpkm.csv": f"gene,{','.join(f'{t}_rep{r}' for t in ('leaf', 'root', 'stem') for r in (1, 2, 3))}\n"
        + "".join(f"{name},{','.join(map(str, values))}\n" for name, values in FPKM.items()),
    }
    files = [write(wh.path / name, text) for name, text in texts.items()]
    wh.load(*files[:2], write_values(wh.path / "hcn.csv", hcn=hcn), reference.gff)
    bare = wh.run("candidates", trait="hcn", plots=False)
    wh.load(*files[2:], reference.fasta)
    genes = wh.run("candidates", plots=False).sort("distance_rank")
    return SimpleNamespace(**locals())


def test_genes_alone_give_a_list_with_empty_columns(planted):
    assert planted.bare["gene"].to_list() == ["G1_2", "G1_3"]
    empty = ["description", "consequence", "n_protein_changing", "n_deleterious", "top_tissue", "tissue_p"]
    assert planted.bare.select(empty).rows() == [(None,) * 6] * 2


def test_the_planted_gene_comes_first_with_its_function_and_snp(planted):
    start = planted.reference.genes[2].exons[0][0]
    assert planted.genes.select("trait", "lead", "gene", "distance", "best_variant", "symbol").rows()[0] == (
        ("hcn", "cause", "G1_2", 0, "cause", "MATE")
    )
    assert planted.genes.select("gene", "distance", "best_variant").rows()[1:] == [
        ("G1_3", start - planted.pos, "near")
    ]
    spans = [(gene.exons[0][0], gene.exons[-1][1]) for gene in planted.reference.genes[1:3]]
    counts = [sum(chrom == "1" and a <= pos <= b for chrom, pos, *_ in planted.sites) for a, b in spans]
    assert planted.genes["n_snps"].to_list() == counts


def test_own_and_loaded_predictions_meet_on_the_allele(planted):
    query = "select variant, protein_change, impact, sift_score, ddg from candidate_variants"
    assert planted.wh.sql(f"{query} where sift is not null order by variant").rows() == [
        ("cause", planted.change, "moderate", 0.01, -1.25),
        (None, None, None, 0.02, None),
    ]
    assert planted.wh.sql("select count(ddg) from candidate_variants").item() == 1
    assert planted.genes["n_deleterious"].to_list() == [2, None]
    query = "select count(*) from variant_effects where gene = 'G1_2' and impact in ('high', 'moderate')"
    assert planted.genes["n_protein_changing"][0] == planted.wh.sql(query).item()


def test_expression_is_summed_up_and_tested_by_tissue(planted):
    values = np.reshape(FPKM["G1_2"], (3, 3))
    logs = np.log2(values + 1)
    assert planted.genes.select("top_tissue", "top_expression", "untested_reason").rows() == [
        ("leaf", 90, None),
        (None, 0, "the gene is not expressed"),
    ]
    assert planted.genes["tissue_p"][0] == pytest.approx(stats.f_oneway(*logs).pvalue, rel=1e-9)
    means = planted.wh.sql(
        "select mean_value, sd from candidate_expression where gene = 'G1_2' order by tissue"
    )
    np.testing.assert_allclose(means.to_numpy(), np.c_[values.mean(axis=1), values.std(axis=1, ddof=1)])
    pairs = planted.wh.sql("select tissue_1, tissue_2, log2_ratio from candidate_contrasts order by all")
    assert pairs.drop("log2_ratio").rows() == [("leaf", "root"), ("leaf", "stem"), ("root", "stem")]
    np.testing.assert_allclose(pairs["log2_ratio"], (logs[[0, 0, 1]] - logs[[1, 2, 2]]).mean(axis=1))


def test_the_plots_and_the_methods_show_the_stored_numbers(planted):
    @functools.cache
    def tables(view):
        return planted.wh.sql(f"from {view}")

    run = Run("hcn", "default", vars(Options()), {})
    drawn = dict(figures(run, tables))
    means = np.reshape([FPKM["G1_2"], FPKM["g1_3"]], (2, 3, 3)).mean(axis=2)
    np.testing.assert_allclose(drawn["expression"].axes[0].images[0].get_array(), np.log2(means + 1))
    assert [bar.get_height() for bar in drawn["tissues"].axes[0].patches] == pytest.approx(means[0])
    model, gene = drawn["models"].axes[0], planted.reference.genes[1]
    boxes = [(round(1000 * box.get_x() + 0.5), round(1000 * box.get_width())) for box in model.patches]
    assert boxes == [(start, end - start + 1) for start, end in gene.exons + gene.cds]
    assert planted.change in [text.get_text() for text in model.texts]
    numbers = [text.get_text() for text in sorted(model.texts, key=lambda text: text.get_position()[0])]
    in_order = [str(number + 1) for number in range(len(gene.exons))][:: 1 if gene.strand == "+" else -1]
    assert [text for text in numbers if text.isdigit()] == in_order
    assert "among 3 tissues" in methods(run, tables)[0]


def test_the_documented_query_leads_from_the_trait_to_the_best_carriers(planted):
    text = (ROOT / "docs/analyses/candidates.md").read_text(encoding="utf-8")
    rows = planted.wh.sql(re.search(r"```sql\n(.*?)```", text, re.DOTALL)[1])
    best = [names(N)[index] for index in np.argsort(planted.hcn) if planted.cause[index] < 2][:5]
    assert rows.select("lead", "favourable_allele", "gene", "description", "best_carriers").rows() == [
        ("cause", planted.ref, "G1_2", "efflux transporter", best),
        ("cause", planted.ref, "G1_3", None, best),
    ]


@pytest.mark.parametrize(
    ("options", "interval"),
    [
        ({}, (450, 620)),
        ({"window_kb": 2}, (1, 2500)),
        ({"window_kb": 0}, (500, 500)),
        ({"interval": "decay"}, (200, 800)),
    ],
)
def test_intervals(options, interval):
    places = {"chrom": ["1", "Un"], "pos": 500, "start_pos": 450, "end_pos": 620}
    loci = pl.DataFrame({"variant": ["a", "b"], "neg_log10_p": 9.0, **places})
    decay = pl.DataFrame({"chrom": ["1", None], "dataset": "d", "decay_r2": 0.2, "decay_distance": [9, 300]})
    sets = loci.clear().with_columns(lead="variant", credible_set=1)
    hits = _hits(Options(**options), loci, sets, "d", lambda _: decay, notes := [])
    assert hits.select("lead", "interval_start", "interval_end").rows() == [("a", *interval)]
    assert notes[0].code == "unplaced_hits" and notes[0].text.endswith(" b.")


def test_the_hits_of_another_scan_are_refused():
    results = pl.DataFrame({"dataset": "d", "variant_id": [1, 2], "neg_log10_p": [9.0, 1.0]})
    rows, wanted = (
        results.with_columns(lead=0, credible_set=1, has_lead=True),
        (Options().followed, "default"),
    )
    assert len(read_loci(*wanted, "hcn", results, lambda _: rows.head(1))[0]) == 1
    with pytest.raises(DataError, match=r"locus.*'default'"):
        read_loci(*wanted, "hcn", results, lambda _: rows.with_columns(neg_log10_p=8.0))


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_equal_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(1, 200, 12)
    spans = {
        "chrom": rng.choice(["1", "2"], 12),
        "start_pos": starts,
        "end_pos": starts + rng.integers(0, 15, 12),
    }
    genes = pl.DataFrame({"gene": names(12), **spans})
    sites = pl.DataFrame({"chrom": rng.choice(["1", "3"], 150), "pos": rng.integers(1, 220, 150)})
    expected = [(*g, p) for g in genes.rows() for c, p in sites.rows() if c == g[1] and g[2] <= p <= g[3]]
    assert sorted(inside(genes, sites).rows()) == sorted(expected)
    pos = pl.col("pos")
    hits = sites.head(20).select(
        "chrom", lead=pl.Series(names(20)), lead_pos=pos, interval_start=pos - 3, interval_end=pos + 3
    )
    found = genes_around(hits.with_columns(centre="lead_pos", credible_set=None), genes, notes := [])
    for chrom, lead, at, *_ in hits.rows():
        away = {g: min(abs(p - at) for p in range(a, b + 1)) for g, c, a, b in genes.rows() if c == chrom}
        ordered = sorted(away.values())
        assert found.filter(lead=lead)["distance"].to_list() == (
            [d for d in ordered if d <= 3] or ordered[:1]
        )
    assert notes[0].code == "no_gene_models"
