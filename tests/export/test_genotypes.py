"""The peers read exported genotypes and get our frequencies, and a load gets the calls back."""

import random
import re

import polars as pl
import pytest

from tests.loaders.genotypes.parsed import columns, read
from tests.support import folder_state, peer, real, vcf_text, write
from warehouse.errors import DataError, UsageError

NAMES = ["XR 0104", "007", "7", "a_b_c", "Añá", *(f"s{i}" for i in range(16))]
CHROMS = [*map(str, range(1, 27)), "scaffold_9", "chr1A"]
FORMS = ["a.vcf", "a.vcf.gz", "a.hmp.txt", "a.hmp.txt.gz", "a.bed"]


@pytest.fixture(scope="module")
def wh(new_warehouse, tmp_path_factory):
    """An unsorted panel with masked calls, an accession sampled twice and a multi-allelic site."""
    rng, records = random.Random(1), []
    for number in range(200):
        weights = [rng.random(), 0.3, rng.random(), 0.05]
        cells = [
            f"{gt}:{rng.randint(1, 40)}" for gt in rng.choices(["0/0", "0/1", "1/1", "./."], weights, k=21)
        ]
        site = f"{rng.choice(CHROMS)} {rng.randint(1, 10**8)} m{number} {' '.join(rng.sample('ACGT', 2))}"
        records.append(f"{site} . . . GT:DP {' '.join(cells)} ./.:0")
    records.append("2 5 multi A C,T 9.5 q10 . GT:DP 0/2:9 2/1:9 1/1:1" + " 0/0:9" * 19)
    records.append("2 7 indel A AT . . . GT:DP" + " 0/1:9" * 22)
    warehouse = new_warehouse("[filters]\nmin_dp = 3")
    path = write(tmp_path_factory.mktemp("panel") / "cotton.vcf", vcf_text([*NAMES, "7:b"], records, "GT:DP"))
    warehouse.load(path, sample_pattern="([^:]+)", assembly="v3")
    warehouse.source = path
    return warehouse


@pytest.fixture(scope="module")
def calls(wh):
    """Each filtered SNP's dosages, one per accession."""
    query = (
        "select variant, list(dosage order by slot) from genotype_calls join samples using (sample) "
        "semi join filtered_snps using (variant) where is_used group by all"
    )
    found = dict(wh.sql(query).rows())
    assert 100 < len(found) < 200
    return found


@pytest.fixture(scope="module")
def frequencies(calls):
    called = {variant: [d for d in dosages if d is not None] for variant, dosages in calls.items()}
    return {variant: sum(dosages) / (2 * len(dosages)) for variant, dosages in called.items()}


@pytest.mark.parametrize("name", FORMS)
def test_a_load_gets_the_same_sites_and_calls(wh, export, tmp_path, calls, name):
    export("genotypes", name)
    file, variants = read(tmp_path / name)
    assert dict(columns(variants, "variant", "dosage")) == calls
    sites = ("variant", "chrom", "pos", "ref", "alt")
    assert set(columns(variants, *sites)) == set(wh.sql("from filtered_snps").select(sites).rows())
    assert file.samples == (["XR_0104", *NAMES[1:]] if name == "a.bed" else NAMES)


def test_peers_read_the_vcf(export, tmp_path, frequencies):
    said = export("genotypes", "a.vcf.gz").of("reader_flags")
    assert "--double-id and --vcf-idspace-to _" in said
    path = tmp_path / "a.vcf.gz"
    peer("tabix", path)
    assert peer("tabix", "-l", path).split() == [*CHROMS[:26], "chr1A", "scaffold_9"]
    peer("bcftools", "+fill-tags", path, "-Ob", "-o", tmp_path / "a.bcf", "--", "-t", "AF")
    found = dict(
        map(str.split, peer("bcftools", "query", "-f", r"%ID %AF\n", tmp_path / "a.bcf").splitlines())
    )
    # The peers print six significant digits.
    assert {k: float(v) for k, v in found.items()} == pytest.approx(frequencies, rel=1e-5)
    assert peer("bcftools", "query", "-l", path).splitlines() == NAMES
    rows = peer("vcftools", "--gzvcf", path, "--freq2", "--stdout", cwd=tmp_path).splitlines()[1:]
    assert [float(row.split()[5]) for row in rows] == pytest.approx([frequencies[k] for k in found], rel=1e-5)
    flags = "--double-id --vcf-idspace-to _ --chr-set 26 --allow-extra-chr --freq --memory 640"
    peer("plink2", "--vcf", path, *flags.split(), cwd=tmp_path)
    table = pl.read_csv(tmp_path / "plink2.afreq", separator="\t", columns=["ID", "ALT_FREQS"])
    assert dict(table.rows()) == pytest.approx(frequencies, rel=1e-5)


def plink_frequencies(folder, said):
    """Return those of PLINK 2 and 1.9, run with the flags that the export advised."""
    flags = ["--bfile", "a", "--freq", "--memory", 640, *re.search("chromosomes: (.*)", said)[1].split()]
    peer("plink2", *flags, cwd=folder)
    peer("plink1.9", *flags, "--keep-allele-order", cwd=folder)
    new, old = (
        [line.split() for line in (folder / n).read_text().splitlines()]
        for n in ("plink2.afreq", "plink.frq")
    )
    return [
        {row[1]: float(row[t[0].index(c)]) for row in t[1:]} for t, c in ((new, "ALT_FREQS"), (old, "MAF"))
    ]


def test_peers_read_the_bed(export, tmp_path, frequencies):
    said = export("genotypes", "a.bed").of("reader_flags")
    assert "--chr-set 26 --allow-extra-chr" in said
    for found in plink_frequencies(tmp_path, said):
        assert found == pytest.approx(frequencies, rel=1e-3)  # PLINK 1.9 prints four digits
    write(tmp_path / "y.txt", "".join(f"{i % 7}\n" for i in range(len(NAMES))))
    peer("gemma", "-bfile", "a", "-p", "y.txt", "-lm", 1, "-miss", 1, "-maf", 0, "-o", "a", cwd=tmp_path)
    table = pl.read_csv(tmp_path / "output/a.assoc.txt", separator="\t", columns=["rs", "af"])
    assert dict(table.rows()) == pytest.approx(frequencies, abs=5.1e-4)  # three decimals


def test_all_variants_all_samples_and_what_a_format_cannot_hold(export, tmp_path):
    options = {"all_variants": True, "all_samples": True, "region": "2:1-1,000"}
    export("genotypes", "a.vcf", **options)
    file, (multi, indel) = read(tmp_path / "a.vcf")
    assert (file.samples, file.assembly) == ([*NAMES, "7:b"], "v3")
    assert (multi["alleles"][:4], multi["dp"][:4]) == (["0/2", "1/2", None, "0/0"], [9, 9, 1, 9])
    assert (multi["quality"], multi["filter"], indel["alt"]) == (9.5, "q10", "AT")
    assert "1 variant" in export("genotypes", "a.hmp", **options).of("unsupported_variants")
    assert columns(read(tmp_path / "a.hmp")[1], "alt", "alleles") == [("C,T", multi["alleles"])]
    assert "1 variant" in export("genotypes", "a.bed", **options).of("unsupported_variants")
    assert columns(read(tmp_path / "a.bed")[1], "variant", "dosage") == [("indel", [1] * 22)]


def test_accessions_and_regions(wh, export, tmp_path, calls):
    names = write(tmp_path / "names.txt", "s0\n007\nabsent\n")
    with pytest.raises(DataError, match="absent"):
        export("genotypes", "a.vcf", accessions=names)
    export("genotypes", "a.vcf", accessions=["s0", "007"], region=["chr1A", "3:50000000-"])
    file, variants = read(tmp_path / "a.vcf")
    inside = wh.sql("select variant from filtered_snps where chrom = 'chr1A' or chrom = '3' and pos >= 5e7")
    assert dict(columns(variants, "variant", "dosage")) == {
        v: [calls[v][1], calls[v][5]] for v in inside["variant"]
    }
    assert file.samples == ["007", "s0"]


def test_refusals_leave_everything_as_it_was(wh, export, tmp_path):
    write(tmp_path / "a.vcf", "old")
    for name, options, error, problem in [
        ("a.vcf", {"region": "chr99"}, DataError, "no chromosome 'chr99'"),
        ("a.vcf", {"region": "1:1-2"}, DataError, "No variant lies in"),
        ("a.vcf", {"region": "2:5"}, DataError, "No variant passes"),
        ("a.vcf", {"region": "1:9-2"}, UsageError, "ends before it starts"),
        ("a.vcf", {"dataset": "coton"}, DataError, "Did you mean 'cotton'"),
        ("a.vcf", {"trait": "x"}, UsageError, "--trait does not apply"),
        ("a.vcf", {"format": "xlsx"}, UsageError, "no format 'xlsx'"),
        ("a.txt", {}, UsageError, "--format: vcf"),
        ("a.bed.gz", {}, UsageError, "gzipped"),
        (wh.source, {}, UsageError, "is a source"),
    ]:
        with pytest.raises(error, match=problem):
            export("genotypes", name, **options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.vcf", "old")]


def test_the_files_beside_a_loaded_bed_are_sources_too(export, new_warehouse, tmp_path):
    export("genotypes", "a.bed")
    other = new_warehouse()
    other.load(tmp_path / "a.bed")
    with pytest.raises(UsageError, match=r"a\.fam is a source"):
        export("samples", "a.fam", other, format="csv")
    export("genotypes", "b.vcf", other)
    assert read(tmp_path / "b.vcf")[0].ref_is_genome is False


def test_mixed_ploidy_imputed_dosages_and_thousands_of_loci(export, new_warehouse, tmp_path):
    records = [
        "1 0 m1 A G . . DR2=0.93 GT:DP:GQ:DS 0/0/0/1:70000:99:1.234 0/0:0:.:0 1:5:3:.",
        "5000 9 m2 C T . . . GT:DS ./././.:1.5 0/1:1 0:0",
    ]
    source, other = write(tmp_path / "in.vcf", vcf_text("ABC", records)), new_warehouse()
    other.load(source)
    export("genotypes", "a.vcf", other, all_variants=True)
    assert read(tmp_path / "a.vcf")[1] == read(source)[1]
    assert export("genotypes", "a.hmp", other, all_variants=True).of("haploids_doubled")
    assert columns(read(tmp_path / "a.hmp")[1], "dosage", "ploidy") == [
        ([1, 0, 2], [4, 2, 2]),
        ([None, 1, 0], [0, 2, 2]),
    ]
    before = folder_state(tmp_path)
    with pytest.raises(DataError, match="A is polyploid at m1"):
        export("genotypes", "a.bed", other, all_variants=True)
    assert folder_state(tmp_path) == before
    said = export("genotypes", "a.bed", other, all_variants=True, accessions=["B", "C"]).of("reader_flags")
    assert plink_frequencies(tmp_path, said) == [{"m1": 0.5, "m2": 0.25}] * 2


def test_real_tetraploids(export, new_warehouse, tmp_path):
    other = new_warehouse()
    other.load(real("vcf-callers/tetraploid_gatk.vcf.gz"))
    export("genotypes", "a.vcf.gz", other)
    export("genotypes", "a.hmp.txt", other)
    peer("bcftools", "+fill-AN-AC", tmp_path / "a.vcf.gz", "-o", tmp_path / "b.vcf")
    rows = map(str.split, peer("bcftools", "query", "-f", r"%ID %AC %AN\n", tmp_path / "b.vcf").splitlines())
    expected = dict(other.sql("select variant, alt_frequency from filtered_snps").rows())
    assert {name: int(ac) / int(an) for name, ac, an in rows} == expected != {}
    vcf, hapmap = (
        columns(read(tmp_path / n)[1], "variant", "dosage", "ploidy") for n in ("a.vcf.gz", "a.hmp.txt")
    )
    assert vcf == hapmap


def test_names_that_would_become_one_are_refused(export, new_warehouse, tmp_path):
    other = new_warehouse()
    other.load(write(tmp_path / "in.vcf", vcf_text(["X 1", "X_1"], [["0/0", "1/1"]])))
    with pytest.raises(DataError, match="'X 1' and 'X_1' would both be written X_1"):
        export("genotypes", "a.bed", other)
