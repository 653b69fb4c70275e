"""A dataset that is split any way, with alleles reordered, joins to the same calls."""

import random

import pytest

from tests.support import peer, real, vcf_text, write
from warehouse.loaders.merging import write as union


def split(rng, sites, truth, names, rows):
    """VCF records for these cells. Each lists the alleles that it needs, and maybe more, in any order."""
    for row in rng.sample(rows, len(rows)):
        chrom, pos, alleles = sites[row]
        seen = {allele for name in names for allele in truth[row, name][0]}
        # One allele is always listed, as REF is; two lists of one length must not differ.
        listed = sorted(seen | {alleles[0]})
        listed = list(alleles) if len(listed) > 1 or rng.random() < 0.5 else listed
        rng.shuffle(listed)
        cells = [
            "/".join([str(listed.index(allele)) for allele in truth[row, name][0]] or "..")
            + f":{truth[row, name][1]}"
            for name in names
        ]
        yield f"{chrom} {pos} v{row} {listed[0]} {','.join(listed[1:]) or '.'} . . . GT:DP {' '.join(cells)}"


@pytest.mark.parametrize(("seed", "ploidy"), [(1, 2), (2, 4)])
def test_any_split_joins_to_the_same_calls(wh, monkeypatch, seed, ploidy):
    monkeypatch.setattr(union, "block_size", lambda _: 7)
    rng = random.Random(seed)
    sites = [(rng.randint(1, 3), pos, rng.sample("ACGT", rng.choice([2, 2, 3]))) for pos in range(1, 61)]
    names = [f"S{n}" for n in range(9)]
    truth = {}
    for row, (*_, alleles) in enumerate(sites):
        weights = [1, *[rng.choice([0.02, 1])] * (len(alleles) - 1)]
        for name in names:
            size = rng.choices([ploidy, 0, 1], [8, 1, seed % 2])[0] if row else ploidy
            truth[row, name] = sorted(rng.choices(alleles, weights, k=size)), rng.randint(1, 400)
    rng.shuffle(names)
    paths = []
    for own in (names[:2], names[2 : (cut := rng.randint(3, 8))], names[cut:]):
        rows = rng.sample(range(len(sites)), len(sites))
        for some in (rows[: (half := rng.randint(20, 40))], rows[half:]):
            own = rng.sample(own, len(own))
            text = vcf_text(own, list(split(rng, sites, truth, own, some)))
            paths.append(write(wh.path / f"{len(paths)}.vcf", text))
    wh.load(rng.sample(paths, len(paths)), dataset="main", join=True)
    found = {}
    for variant, name, ref, alt, dosage, size, numbers, dp in wh.sql(
        "select variant, sample, ref, alt, dosage, ploidy, alleles, dp "
        "from genotype_calls inner join variants using (variant)"
    ).rows():
        alleles = [ref, *(alt or "").split(",")]
        call = [] if dosage is None else [ref] * (size - dosage) + [alt] * dosage
        if numbers:
            call = [alleles[int(number)] for number in numbers.split("/")]
            assert dosage == size - call.count(ref)
        found[int(variant[1:]), name] = sorted(call), dp
    assert found == truth


def test_real_batches_with_swaps_equal_bcftools_merge(wh):
    source = real("cassava-iita-carotenoids/chr1.vcf.gz")
    lines = [line.split("\t") for line in peer("gzip", "-dc", source).splitlines() if line[:2] != "##"]
    lines = [[*cells[:8], "GT", *(cell.split(":")[0] for cell in cells[9:109])] for cells in lines[:400]]
    head = ["##contig=<ID=1>", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
    swap = str.maketrans("01", "10")

    def batch(name, columns, rows, swapped=()):
        records = []
        for row in rows:
            _, pos, variant, ref, alt = lines[row][:5]
            cells = " ".join(lines[row][columns])
            ref, alt, cells = (alt, ref, cells.translate(swap)) if row in swapped else (ref, alt, cells)
            records.append(f"1 {pos} {variant} {ref} {alt} . . . GT {cells}")
        return write(wh.path / f"{name}.vcf", vcf_text(lines[0][columns], records, header=head))

    first, second = batch("a", slice(9, 60), range(1, 350)), batch("b", slice(60, None), range(30, 400))
    for path in (first, second):
        peer("bcftools", "view", path, "-Oz", "-o", f"{path}.gz")
        peer("bcftools", "index", f"{path}.gz")
    peer("bcftools", "merge", f"{first}.gz", f"{second}.gz", "-o", wh.path / "peer.vcf")
    wh.load(wh.path / "peer.vcf")
    wh.load(first, batch("c", slice(60, None), range(30, 400), range(30, 350, 4)), dataset="main", join=True)
    query = "select variant, sample, dosage from genotype_calls where dataset = ? order by all"
    ours = wh.sql(query, ["main"])
    assert len(ours) == 399 * 100 and ours.equals(wh.sql(query, ["peer"]))
    assert wh.sql("select count(*) from merged_variants where outcome = 'swapped'").item() == 80
