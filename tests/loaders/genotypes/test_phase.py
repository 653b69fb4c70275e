"""Phase, from a VCF or BCF through the store and merges to SQL, haplotypes and an exported VCF."""

import random
import re
from collections import defaultdict

import numpy as np
import pytest

from tests.loaders.genotypes.parsed import read
from tests.loaders.steps import merge
from tests.support import peer, real, vcf_text, write
from warehouse import Listener
from warehouse.genetics.genotypes import MISSING, WHOLE_CHROMOSOME
from warehouse.genetics.phase import NO_PHASE, read_haplotypes
from warehouse.loaders.shared import lines
from warehouse.store.dataset_inputs import genotypes_input
from warehouse.store.project import read_project
from warehouse.store.session import reading

HEADER = [
    "##contig=<ID=1>",
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">',
    '##FORMAT=<ID=PS,Number=1,Type=Integer,Description="">',
    '##FORMAT=<ID=PID,Number=1,Type=String,Description="">',
    '##FORMAT=<ID=PSL,Number=.,Type=String,Description="">',
]
CALLS = (
    "select gt, phase_set from genotype_calls where dataset = '{}' order by chrom, pos, variant_id, sample"
)


def plain(gt, phase_set="."):
    """What is known of a call: its GT, ordered only if it is a phased heterozygote, and its phase set."""
    alleles = re.split("[/|]", gt)
    if "." in alleles:
        return None, None
    if "/" in gt or len(set(alleles)) == 1 or len(alleles) > 8:
        return "/".join(sorted(alleles, key=int)), None
    return gt, None if phase_set == "." else int(phase_set)


def calls_of(records):
    """The plain calls of VCF lines, row by row."""
    for cells in map(str.split, records):
        for cell in cells[9:]:
            fields = dict(zip(cells[8].split(":"), cell.split(":"), strict=False))
            yield plain(fields["GT"], fields.get("PS", "."))


def random_records(rng, n, m):
    for number in range(1, m + 1):
        alt = rng.choice(["G", "G", "G,T", "G,T,C"])
        keys = rng.choice(["GT", "GT", "GT:PS", "GT:DP:PS"])
        ploidies = rng.choice([[2], [2], [2], [4], [1, 2], [2, 3, 6], [8, 9]])
        separators = rng.choice(["|", "|", "/", "|||/"])
        alleles = [*map(str, range(alt.count(",") + 2))] * 5 + rng.choice([[], ["."]])
        cells = []
        for _ in range(n):
            gt = "".join(rng.choice(separators) + rng.choice(alleles) for _ in range(rng.choice(ploidies)))[
                1:
            ]
            fields = {"GT": gt, "DP": "9", "PS": rng.choice([".", "0", "100", "2000000000"])}
            cells.append(":".join([fields[key] for key in keys.split(":")][: rng.choice([1, 3, 3, 3])]))
        yield f"1 {number}00 m{number} A {alt} . . . {keys} {' '.join(cells)}"


def haplotype_calls(wh, dataset):
    project = read_project(wh.path)
    with reading(project, Listener()) as connection:
        genotypes = genotypes_input(connection, project.filters, dataset).value
        found = read_haplotypes(genotypes, genotypes.variants["variant_id"].to_numpy())
    calls = []
    for index in np.ndindex(found.phase_sets.shape):
        alleles, phase_set = [str(a) for a in found.alleles[index] if a != MISSING], found.phase_sets[index]
        assert found.is_unphased[index] == (len(set(alleles)) > 1 and phase_set == NO_PHASE)
        gt = ("/" if phase_set == NO_PHASE else "|").join(alleles) or None
        calls.append((gt, None if phase_set in (NO_PHASE, WHOLE_CHROMOSOME) else phase_set))
    return calls


def exported(wh, dataset):
    """The records of an export, as bcftools reads them."""
    (path,) = wh.export("genotypes", wh.path / f"{dataset}.out.vcf", dataset=dataset, all_variants=True)
    return peer("bcftools", "view", "-H", path).splitlines()


@pytest.mark.parametrize(("seed", "n", "chunk_bytes"), [(1, 2, 100), (2, 9, 2**22)])
def test_random_calls_come_back_from_sql_haplotypes_and_export(wh, monkeypatch, seed, n, chunk_bytes):
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk_bytes)
    records = list(random_records(random.Random(seed), n, 150))
    text = write(wh.path / "text.vcf", vcf_text([f"s{i}" for i in range(n)], records, header=HEADER))
    peer("bcftools", "view", "-Ob", "-o", wh.path / "binary.bcf", text)
    wh.load(text, wh.path / "binary.bcf")
    expected = list(calls_of(records))
    for dataset in ("text", "binary"):
        assert wh.sql(CALLS.format(dataset)).rows() == expected
        assert haplotype_calls(wh, dataset) == expected
    assert list(calls_of(exported(wh, "text"))) == expected
    phased = [call for call in expected if "|" in (call[0] or "")]
    counts = wh.sql("select sum(n_phased), sum(n_in_phase_sets) from sample_phase where dataset = 'text'")
    assert counts.row(0) == (len(phased), sum(phase_set is not None for _, phase_set in phased))
    assert not wh.sql("select count_if(alleles like '%|%') from genotype_calls").item()


@pytest.mark.parametrize("form", ["vcf", "bcf"])
def test_other_ways_to_name_phase_sets(tmp_path, form):
    records = [
        "1 1 . A G . . . GT:PID 0|1:1_A_G 1|0:1_A_G 1|0:.",
        "1 2 . A G . . . GT:PID 0|1:1_A_G 1|0:2_A_G 0/1:1_A_G",
        "1 3 . A G . . . GT:PSL 0|1:a,a 1|0:b,b 0/1:.",
        "1 4 . A G,T . . . GT:PSL 2|1:a,a 1|0:b,b 0/1:.",
    ]
    path = write(tmp_path / "a.vcf", vcf_text("abc", records, header=HEADER))
    if form == "bcf":
        peer("bcftools", "view", "-Ob", "-o", tmp_path / "a.bcf", path)
    first, second, *by_allele = read(path.with_suffix(f".{form}"))[1]
    assert [site["phase"] for site in (first, second, *by_allele)] == [[2, 1, 1], [2, 1, 0], None, None]
    assert first["phase_sets"][0] == second["phase_sets"][0] == first["phase_sets"][1]
    assert len({first["phase_sets"][1], second["phase_sets"][1], WHOLE_CHROMOSOME}) == 3
    assert first["phase_sets"][2] == WHOLE_CHROMOSOME and by_allele[1]["alleles"] == ["1/2", "0/1", "0/1"]


def test_the_separator_before_the_first_allele_of_vcf_4_4(tmp_path):
    path = write(tmp_path / "a.vcf", vcf_text("abcde", [["|1|0", "/0|1", "|1/0", "|1", "|0|0/1"]]))
    assert read(path)[1][0]["phase"] == [1, 2, 0, 0, 0]


def test_masked_calls_have_no_phase_and_unphased_files_store_none(wh):
    write(wh.path / "warehouse.toml", "[filters]\nmin_dp = 5\n")
    wh.load(write(wh.path / "plain.vcf", vcf_text("ab", [["0/1", "1|1"]])))
    assert not list(wh.path.glob("store/*/*-phase*"))
    records = [["1|0:4:7", "1|0:5:7"], ["0|0:9:.", "0/1:2:."], ["1|1:9:.", "1|1:9:."]]
    wh.load(write(wh.path / "deep.vcf", vcf_text("ab", records, "GT:DP:PS")))
    expected = [(None, None), ("1|0", 7), ("0/0", None), (None, None), ("1/1", None), ("1/1", None)]
    assert wh.sql(CALLS.format("deep")).rows() == haplotype_calls(wh, "deep") == expected
    assert wh.sql("select dataset, phased_share from sample_phase order by sample").rows() == [
        ("deep", 1.0),
        ("deep", 0.5),
    ]
    cells = [record.split()[9:] for record in exported(wh, "deep")]
    assert cells[0] == ["./.:4:.", "1|0:5:7"] and cells[2] == ["1|1:9:.", "1/1:9:."]


def test_bars_that_only_replace_slashes_get_a_warning(wh):
    records = [["0|1", "0|1"]] * 50
    wh.load(write(wh.path / "true.vcf", vcf_text("ab", [*records, ["1|0", "0|0"]])))
    assert wh.notes.of("phase") and not wh.notes.of("phase_suspect")
    wh.load(write(wh.path / "false.vcf", vcf_text("ab", records)))
    assert wh.notes.of("phase_suspect")


def test_merged_calls_keep_their_bases_on_each_haplotype(wh):
    rng = random.Random(3)
    alleles = {
        "one": ["A G"] * 5 + ["A G,T"] * 2,
        "two": ["A G", "G A", "T C", "C T", "A G,T", "T A,G", "G A"],
    }
    expected = defaultdict(list)
    for name, sites in alleles.items():
        records = []
        for number, site in enumerate(sites * 4, 1):
            bases = site.replace(" ", ",").split(",")
            is_flipped = site in ("T C", "C T")
            cells = []
            for ploidy in (2, 2, 2, 4):
                call, separator = rng.choices(range(len(bases)), k=ploidy), rng.choice("|||/")
                cells.append(
                    f"{separator.join(map(str, call))}:{(phase_set := rng.choice([None, 7])) or '.'}"
                )
                letters = [{"T": "A", "C": "G"}[bases[a]] if is_flipped else bases[a] for a in call]
                is_phased = separator == "|" and len(set(call)) > 1
                expected[number].append((letters, phase_set) if is_phased else (sorted(letters), "unphased"))
            records.append(f"1 {number} . {site} . . . GT:PS {' '.join(cells)}")
        wh.load(write(wh.path / f"{name}.vcf", vcf_text([f"{name}{i}" for i in range(4)], records)))
    merge(wh, "one", "two", fix_strand=True)
    found = defaultdict(list)
    for pos, bases, gt, is_phased, phase_set in wh.sql(
        "select v.pos, ref || ',' || alt, gt, is_phased, phase_set from genotype_calls "
        "inner join variants as v using (variant_id) where v.dataset = 'both' order by v.pos, sample"
    ).rows():
        letters = [bases.split(",")[int(allele)] for allele in re.split("[/|]", gt)]
        found[pos].append((letters, phase_set) if is_phased else (sorted(letters), "unphased"))
    assert found == expected


def test_a_call_without_reads_stays_missing_when_a_merge_changes_ref(wh):
    for name, site, cells in (("one", "A G,T", "0/1:9 0/0:9"), ("two", "T A,G", "1|0:9 0/0:0")):
        text = vcf_text([f"{name}1", f"{name}2"], [f"1 1 . {site} . . . GT:DP {cells}"])
        wh.load(write(wh.path / f"{name}.vcf", text))
    merge(wh, "one", "two")
    assert wh.sql(CALLS.format("both"))["gt"].to_list() == ["0/1", "0/0", "0|2", None]


def test_files_that_share_a_sample_and_a_chromosome_get_separate_phase_sets(wh):
    def add(name, samples, *records):
        lines = [f"{site} . A G . . . GT:PS {cells}" for site, cells in records]
        wh.load(write(wh.path / f"{name}.vcf", vcf_text(samples, lines)), dataset="all", join=name != "a")

    add("a", "XY", ("1 10", "0|1:. 0|1:10"), ("1 30", "1|0:. 1|0:10"))
    add("b", "XY", ("1 20", "0|1:. 0|1:10"), ("1 40", "1|0:. 1|0:10"), ("2 10", "1|0:. 0/1:."))
    add("c", "XZ", ("1 10", "1|0:. 1|0:10"), ("1 20", "1|0:. 0/1:."), ("1 30", "0|1:. 1|0:10"))
    sets = defaultdict(list)
    query = "select sample, phase_set, chrom, pos, gt from genotype_calls where is_phased order by chrom, pos"
    for sample, phase_set, chrom, pos, gt in wh.sql(query).rows():
        sets[sample, chrom, phase_set].append((pos, gt))
    of_a, of_b = [(10, "0|1"), (30, "1|0")], [(20, "0|1"), (40, "1|0")]
    assert sets == {
        ("X", "1", None): of_a,
        ("X", "1", 21): of_b,
        ("X", "2", None): [(10, "1|0")],
        ("Y", "1", 10): of_a,
        ("Y", "1", 20): of_b,
        ("X#2", "1", None): [(10, "1|0"), (20, "1|0"), (30, "0|1")],  # a replicate has its own haplotypes
        ("Z", "1", 10): [(10, "1|0"), (30, "1|0")],
    }
    assert wh.notes.of("phase_sets_apart")


def test_real_phase_sets_agree_with_bcftools(wh):
    name = "vcf-callers/aspen_gatk.vcf.gz"
    wh.load(real(name), dataset="real")
    query = peer("bcftools", "query", "-f", r"[%GT %PS %DP\n]", real(name)).splitlines()
    expected = [plain("." if dp == "0" and "1" not in gt else gt, ps) for gt, ps, dp in map(str.split, query)]
    assert sum(phase_set is not None for _, phase_set in expected) == 800
    assert list(calls_of(exported(wh, "real"))) == expected
