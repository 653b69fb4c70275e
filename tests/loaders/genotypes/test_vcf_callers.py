"""Real callers' files load with the calls that bcftools reads."""

import re

import pytest

from tests.support import peer, real

FILES = [
    "aspen_freebayes.vcf.gz",
    "aspen_gatk.vcf.gz",
    "cassava_gbs_9990_samples.vcf.gz",
    "cassava_tassel_dosage.vcf",
    "maize_tassel.vcf.gz",
    "tetraploid_gatk.vcf.gz",
    "wheat_exome.vcf.gz",
]


def bcftools_calls(path):
    is_imputed = "##FORMAT=<ID=DS," in peer("bcftools", "view", "-h", path)
    layout = r"[%CHROM\t%POS\t%REF\t%ALT\t%SAMPLE\t%GT\t%DP\t%GQ\t%DS\n]"
    for line in peer("bcftools", "query", "-u", "-f", layout, path).splitlines():
        chrom, pos, ref, alt, sample, gt, *scores = line.split("\t")
        dp, gq, ds = (None if text == "." or float(text) < 0 else float(text) for text in scores)
        alleles = sorted(re.split("[/|]", gt))
        call = (sum(a != "0" for a in alleles), len(alleles), "/".join(alleles) if "," in alt else None)
        if "." in alleles or (call[0] == 0 and dp == 0 and not is_imputed):
            call = (None, None, None)
        gq = None if gq is None else min(int(gq), 254)
        yield (chrom, int(pos), ref, None if alt == "." else alt, sample, *call, dp, gq, ds)


@pytest.mark.parametrize("name", FILES)
def test_calls_equal_bcftools(wh, name):
    path = real(f"vcf-callers/{name}")
    wh.load(path)
    found = wh.sql(
        "select c.chrom, c.pos, ref, alt, sample, dosage, c.ploidy, alleles, dp, gq, ds "
        "from genotype_calls c join variants using (variant_id) join samples using (sample) "
        "order by variant_id, slot"
    ).rows()
    expected = list(bcftools_calls(path))
    assert [pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]][:5] == []
