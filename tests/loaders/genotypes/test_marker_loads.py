"""DArT, matrices and KASP, from the file to the views and a GWAS."""

from collections import Counter

import numpy as np
import pytest
import xlsxwriter

from tests.loaders.genotypes import marker_files as files
from tests.loaders.genotypes.marker_files import NONE, names, opened, place, spelt, table
from tests.support import vcf_text, write
from warehouse import queries
from warehouse.genetics import chromosomes

DOSAGE = files.random_calls(5, 45, 80)
CAUSAL = 7  # on the minus strand in the DArTseq reports
DOSAGE[CAUSAL] = np.random.default_rng(1).permutation([0] * 8 + [1] * 16 + [2] * 56)  # G is the commoner
SPELT = ["vcf", "one_row", "two_row", "breedbase", "gapit", "kasp"]


@pytest.fixture(scope="module")
def loaded(new_warehouse, tmp_path_factory):
    wh, folder = new_warehouse(), tmp_path_factory.mktemp("markers")
    markers, samples = names(DOSAGE)
    records = [
        " ".join([*map(str, place(i)), m, "A G . . . GT", *spelt(DOSAGE[i], ["0/0", "0/1", "1/1"], "./.")])
        for i, m in enumerate(markers)
    ]
    values = DOSAGE[CAUSAL] + np.random.default_rng(2).normal(0, 0.2, len(samples))
    plain = {
        "vcf.vcf": vcf_text(samples, records),
        "one_row.csv": files.dartseq(DOSAGE),
        "two_row.csv": files.dartseq(DOSAGE, two_rows=True),
        "dartag.csv": files.dartag(DOSAGE),
        "silico.csv": files.silico(DOSAGE),
        "trait.csv": table([["accession", "height"], *reversed([*zip(samples, values, strict=True)])]),
    }
    wh.load([write(folder / name, text) for name, text in plain.items()])
    marker_map = write(folder / "map.csv", files.map_text(DOSAGE))
    kasp = write(folder / "kasp.csv", files.kasp_long(DOSAGE))
    wh.load(kasp, write(folder / "unoriented.csv", files.matrix(DOSAGE, codes="210")), marker_map=marker_map)
    breedbase = write(folder / "breedbase.tsv", files.matrix(DOSAGE, codes="210", separator="\t"))
    gapit = write(folder / "gapit.csv", files.matrix(DOSAGE, "taxa", "210", turned=True))
    wh.load(breedbase, gapit, marker_map=marker_map, counted_allele="ref", ploidy=2)
    return wh


def test_the_same_calls_in_any_format_are_stored_alike(loaded):
    rows = loaded.sql(
        "select dataset, list(coalesce(dosage, 255) order by pos, sample[2:]::integer) "
        "from genotype_calls group by dataset"
    )
    stored = dict(rows.rows())
    for dataset in [*SPELT, "dartag"]:
        assert stored[dataset] == DOSAGE.ravel().tolist(), dataset
    sites = loaded.sql("select dataset, ref, alt, alt_frequency from variants where pos = 8000").rows()
    assert {dataset for dataset, *site in sites if site == ["A", "G", 0.8]} == set(SPELT)


@pytest.mark.parametrize(
    ("dataset", "allele", "sign"),
    [
        ("two_row", "G", 1),
        ("dartag", "<ALT>", 1),
        ("silico", "<PRESENT>", 1),
        ("unoriented", "<COUNTED>", -1),
    ],
)
def test_gwas_finds_the_planted_marker_and_names_no_wrong_allele(loaded, dataset, allele, sign):
    results = loaded.run("gwas", trait="height", dataset=dataset, plots=False)
    best = results.sort("p_value").row(0, named=True)
    assert (best["pos"], best["effect_allele"]) == (8000, allele)
    called = DOSAGE[CAUSAL][DOSAGE[CAUSAL] > 0]
    planted = called.mean() if dataset == "silico" else sign
    assert best["effect"] == pytest.approx(planted, abs=3 * best["se"])


def test_views_describe_the_datasets(loaded):
    query = "select count(*), count(heterozygosity), count(hwe_p) from filtered_snps where dataset = ?"
    assert loaded.sql(query, ["silico"]).row(0) == (45, 0, 0)
    assert loaded.sql(query, ["dartag"]).row(0) == (45, 45, 45)
    assert loaded.sql("select dataset from datasets where not is_oriented").rows() == [("unoriented",)]
    facts = loaded.sql(
        "select attribute, value from sample_attributes where dataset = 'one_row' and sample = 's3'"
    )
    assert dict(facts.rows()).items() >= {"plate": "2", "well_row": "B", "well_column": "7"}.items()


def test_filters_keep_each_marker_with_its_own_scores(new_warehouse, tmp_path):
    wh = new_warehouse("[filters]\nmin_reproducibility = 0.95\nmapped_only = true\n")
    cases = {
        "m3": ("chr1", 30, 0.95, None),
        "m1": ("chr1", 10, 0.94, "reproducibility"),
        "m2": ("chr2", 20, "", None),
        "scaffold": ("scaffold_41", 5, 1, "unmapped"),
        "bin": ("chr00", 5, 1, "unmapped"),
        "no position": ("chr1", 0, 1, "unmapped"),
        "unaligned": ("", 0, 1, "unmapped"),
    }
    rows = [[name, "1:A>G", chrom, pos, pos, score, 0, 1] for name, (chrom, pos, score, _) in cases.items()]
    head = ["AlleleID", "SNP", "Chrom_v1", "ChromPosSnp_v1", "AlnCnt_v1", "RepAvg", "a", "b"]
    wh.load(write(tmp_path / "r.csv", table([head, *rows])))
    found = wh.sql("select variant, n_alignments, reproducibility, drop_reason from snp_qc").rows()
    assert set(found) == {(name, pos, score or None, why) for name, (_, pos, score, why) in cases.items()}


def test_sql_and_python_agree_on_what_is_a_chromosome(wh, tmp_path):
    sql = (queries.FOLDER / "internal/chromosomes.sql").read_text("utf-8")
    assert chromosomes.BIN.pattern in sql
    assert chromosomes.SCAFFOLD.pattern in sql
    random, counts = np.random.default_rng(3), {}
    for name, (n_named, n_scaffolds) in {"few": (9, 9), "scaffolds": (2, 50), "loci": (70, 3)}.items():
        sequences = [f"chr{i}" for i in range(n_named)] + [f"scaffold_{i}" for i in range(n_scaffolds)]
        drawn = random.choice([*sequences, "Un"], 400).tolist()
        counts[name] = Counter(drawn)
        rows = [[f"m{i}", chrom, i + 1, 2] for i, chrom in enumerate(drawn)]
        write(tmp_path / f"{name}.csv", table([["marker", "chrom", "pos", "a"], *rows]))
    wh.load([tmp_path / f"{name}.csv" for name in counts])
    expected = {
        (name, group) for name, own in counts.items() for group in chromosomes.chromosome_groups(own).values()
    }
    assert set(wh.sql("from stored.chromosomes").rows()) == {pair for pair in expected if pair[1] != "Un"}


def test_a_report_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "r.xlsx", {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(files.dartseq(DOSAGE[:5]).splitlines()):
            sheet.write_row(number, 0, line.split(","))
    assert NONE in DOSAGE[:5]
    assert np.array_equal(opened(tmp_path / "r.xlsx").dosage, DOSAGE[:5])
