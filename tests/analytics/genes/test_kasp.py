"""Order sheets, and the calls that come back."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.analytics.panels import names, write_values
from tests.support import real, vcf_text, write
from warehouse.analytics.shared.genes.flanks import Site, Stretch, design, non_reference_share
from warehouse.errors import DataError
from warehouse.stats.general.leave_one_out import leave_one_out

GENOME = Stretch(1, "ACGT" * 50)  # position 101 is an A


def written(site, *neighbours, as_n=False, **dataset):
    return design(Site(*site), [Site(*item) for item in neighbours], GENOME, 6, as_n=as_n, **dataset)


@pytest.mark.parametrize(
    ("sites", "sequence"),
    [
        ([(101, ("A", "G"))], "GTACGT[A/G]CGTACG"),
        ([(101, ("G", "A"))], "GTACGT[G/A]CGTACG"),
        ([(101, ("T", "C"))], None),
        ([(101, ("ACG", "A"))], "TACGTA[CG/-]TACGTA"),
        ([(101, ("A", "ATT"))], "TACGTA[-/TT]CGTACG"),
        ([(101, ("ACGTA", "ATA"))], "TACGTA[CG/-]TACGTA"),
        ([(101, ("ACGTACG", "ACG"))], "TACGTA[CGTA/-]CGTACG"),
        ([(101, ("AC", "C"))], "GTACGT[A/-]CGTACG"),
        ([(3, ("G", "T"))], "AC[G/T]TACGTA"),
        ([(101, ("A", "G")), (99, ("G", "A")), (102, ("C", "T")), (102, ("C", "A"))], "GTACRT[A/G]HGTACG"),
        ([(101, ("A", "G")), (93, ("ACGT", "A")), (104, ("A", "G"))], "NNACGT[A/G]CGYACG"),
        ([(101, ("C", "G"))], None),
        ([(101, ("A", "C", "G"))], None),
        ([(101, ("<REF>", "<ALT>"))], None),
        ([(900, ("A", "G"))], None),
    ],
)
def test_sequences(sites, sequence):
    assert written(*sites).sequence == sequence


def test_alleles_that_may_be_swapped_or_of_the_other_strand():
    loose = {"may_be_swapped": True, "is_either_strand": True}
    assert written((101, ("T", "C")), **loose).sequence == "GTACGT[A/G]CGTACG"
    assert "strand is unknown" in str(written((101, ("A", "T")), **loose).warnings)
    assert "strand" not in str(written((101, ("A", "T"))).warnings)
    assert written((101, ("ATT", "A")), **loose).sequence == "TACGTA[TT/-]CGTACG"
    assert written((101, ("A", "ACG")), **loose).sequence is None
    assert written((101, ("A", "G")), (103, ("G", "GTA")), **loose).sequence == "GTACGT[A/G]CNNNCG"


def test_no_order_comes_from_a_genome_that_may_be_another(wh, tmp_path):
    """Any base fits an A/G SNP on one strand or the other, so the load can only warn."""
    records = [f"1 {pos} s{pos} A G . . . GT 0/0 0/1" for pos in range(61, 141)]
    vcf = vcf_text(
        names(2),
        records,
        header=['##Tassel=<ID=GenotypeTable,Version=5,Description="Reference allele is not known">'],
    )
    wh.load(write(tmp_path / "g.vcf", vcf), write(tmp_path / "g.fa", f">1\n{GENOME.bases}\n"))
    with pytest.raises(DataError, match="may be on another assembly"):
        wh.run("kasp", variant="s101")


def test_doubtful_assays_are_flagged():
    site, before, after = (101, ("A", "G")), (99, ("G", "A")), (102, ("C", "T"))
    assert written(site, before, as_n=True).sequence == "GTACNT[A/G]CGTACG"
    assert "both sides" not in str(written(site, before).warnings)
    assert "both sides" in str(written(site, before, after).warnings)
    assert design(Site(*site), [], GENOME, 50, as_n=False).warnings == []
    poor = design(Site(*site), [], Stretch(1, "AT" * 100), 50, as_n=False)
    assert poor.warnings == ["GC content is 0%", "a simple repeat lies within 50 bases"]


def test_a_neighbour_counts_by_how_often_it_differs_from_the_genome():
    shares = [
        non_reference_share(Site(101, item), 0.0, GENOME)
        for item in (("A", "G"), ("G", "A"), ("C", "T"), ("G",))
    ]
    assert shares == [0, 1, 1, 1]


def test_leave_one_out_equals_refitting():
    rng = np.random.default_rng(1)
    x = np.vstack([rng.binomial(2, 0.4, (2, 25)), np.arange(25) == 3]).astype(float)
    y, missed, plain = x[0] + rng.normal(size=25), [], []
    for left_out, others in enumerate(~np.eye(25, dtype=bool)):
        design_matrix = np.vstack([np.ones(25), x]).T
        fit = np.linalg.lstsq(design_matrix[others], y[others], rcond=None)[0]
        missed.append(y[left_out] - design_matrix[left_out] @ fit)
        plain.append(y[left_out] - y[others].mean())
    assert leave_one_out(x, y).predicted_r2 == pytest.approx(
        1 - np.sum(np.square(missed)) / np.sum(np.square(plain))
    )


def test_from_a_scan_to_an_order_and_back(wh, tmp_path):
    fasta = real("arabidopsis-slice") / "tair10.fasta.gz"
    bases = "".join(gzip.decompress(fasta.read_bytes()).decode().split(">")[1].splitlines()[1:]).upper()
    rng, other = np.random.default_rng(2), dict(zip("ACGT", "GTAC", strict=True))
    places = [*range(1000, 41000, 1000), 5010]
    dosages = rng.binomial(2, 0.4, (len(places), 120))
    y = 2 * dosages[4] + rng.normal(size=120)
    alleles = [(bases[pos - 1], other[bases[pos - 1]]) for pos in places]
    alleles[8] = (bases[8999:9002], bases[8999])
    records = [
        f"1 {pos} s:{pos} {ref} {alt} . . . GT " + " ".join(np.array(["0/0", "0/1", "1/1"])[row[:80]])
        for pos, (ref, alt), row in zip(places, alleles, dosages, strict=True)
    ]
    records[-1] = " ".join(records[-1].split()[:19] + ["./."] * 70)  # too few calls to be imputed
    wh.load(
        write(tmp_path / "g.vcf", vcf_text(names(80), records)),
        write_values(tmp_path / "p.csv", hcn=y),
        fasta,
    )
    wh.run("gwas", trait="hcn", dataset="g", plots=False)
    lead, indel = wh.run("kasp", trait="hcn", threshold="bonferroni", variant="S:9000").to_dicts()
    code = "R" if bases[5009] in "AG" else "Y"
    assert (
        lead["sequence"]
        == f"{bases[4899:4999]}[{'/'.join(alleles[4])}]{bases[5000:5009]}{code}{bases[5010:5100]}"
    )
    assert indel["sequence"] == f"{bases[8900:9000]}[{bases[9000:9002]}/-]{bases[9002:9102]}"

    returned = dosages[[4, 8]].copy()
    returned[0, :4] = (returned[0, :4] + 1) % 3
    lines = ["MarkerName,SampleName,SNPcall"]
    for assay, row in zip((lead, indel), returned, strict=True):
        calls = [":".join([assay["ref"]] * (2 - dosage) + [assay["alt"]] * dosage) for dosage in row]
        lines += [
            f"{assay['marker']},{name},{call}"
            for name, call in zip(names(120), [*calls[:-6], *"??????"], strict=True)
        ]
    results = write(tmp_path / "returned.csv", "\n".join(lines))
    swap = "if(pos = 5000, alt, ref) as ref, if(pos = 5000, ref, alt) as alt"
    wh.export(f"select * replace ({swap}) from kasp_order", output=tmp_path / "order.csv")
    wh.run("impute", dataset="g", plots=False)
    imputed = wh.run("kasp", variant="s:5000", dataset="g_imputed", name="imputed", plots=False)
    assert "s:5010" not in wh.sql("from variants where dataset = 'g_imputed'")["variant"]
    assert imputed["sequence"][0] == lead["sequence"]
    wh.load(results, marker_map=tmp_path / "order.csv")
    markers = wh.run("assay", trait="hcn", plot_format="svg")
    assert markers.select("call_rate", "n_compared", "concordance").rows() == [
        (0.95, 80, 0.95),
        (0.95, 80, 1),
    ]
    fit = wh.sql("from assay_predictions where variant = 's_5000'").row(0, named=True)
    line = stats.linregress(2 - dosages[4, 80:114], y[80:114])
    assert_allclose(
        [fit[key] for key in ("effect", "se", "p_value", "r2")],
        [line.slope, line.stderr, line.pvalue, line.rvalue**2],
    )
    assert 0.4 < fit["predicted_r2"] < fit["r2"]
    wh.run("assay", trait="hcn", hold_out=False, name="all", plots=False)
    assert wh.sql("from assay_predictions where name = 'all'")["n_accessions"].to_list() == [114] * 3


def test_markers_are_judged_outside_a_named_scan_and_in_trait_units(wh, tmp_path):
    """The marker has an effect only among the scanned accessions, as a false discovery does."""
    rng = np.random.default_rng(3)
    dosages = rng.binomial(2, 0.5, (30, 160))
    truth = 50 + 4 * dosages[0] * (np.arange(160) < 60) + 3 * dosages[1]
    plots = [
        f"{trial},{name},{value + shift + rng.normal(0, 0.2)}"
        for trial, shift in (("A", -10), ("B", 10), ("C", 0))
        for name, value, dosage in zip(names(160), truth, dosages[1], strict=True)
        if trial != "B" or dosage < 2  # so the best class misses the best trial, and its raw mean is too low
    ]
    genotypes = [np.array(["0/0", "0/1", "1/1"])[row[:60]].tolist() for row in dosages]
    calls = [
        f"m{marker},{name},{['A:A', 'A:G', 'G:G'][dosage]}"
        for marker in (0, 1)
        for name, dosage in zip(names(160), dosages[marker], strict=True)
    ]
    wh.load(
        write(tmp_path / "g.vcf", vcf_text(names(60), genotypes)),
        write(tmp_path / "p.csv", "\n".join(["trial,accession,hcn", *plots])),
    )
    wh.run("gwas", trait="hcn", name="discovery", plots=False)
    wh.load(write(tmp_path / "k.csv", "\n".join(["MarkerName,SampleName,SNPcall", *calls])))
    wh.run("assay", trait="hcn", plots=False)
    false, true = wh.sql("from assay_predictions where variant is not null order by variant").to_dicts()
    assert false["n_accessions"] == true["n_accessions"] == 100
    assert false["predicted_r2"] < 0.05 and true["predicted_r2"] > 0.95
    means = wh.sql("from assay_class_means where variant = 'm1' order by genotype")["mean_value"]
    assert_allclose(means, [50, 53, 56], atol=0.1)  # about four standard errors
