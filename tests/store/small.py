"""Tiny files, and a warehouse that holds them."""

from tests.support import vcf_text, write

VCF = vcf_text(["a:1", "b:1", "c:1"], [["0/0", "0/1", "1/1"], ["0/1", "./.", "1/1"]])
CALLS = "select dosage from genotype_calls order by variant, sample"
DOSAGES = [0, 1, 2, 1, None, 2]


def trial(name, *values):
    """A table of one trial with a plot, and an accession a, b, c..., per value."""
    rows = (f"{name},{plot},{'abcdefgh'[plot]},{value}\n" for plot, value in enumerate(values))
    return "trial,plot,accession,height\n" + "".join(rows)


def column(wh, query):
    return wh.sql(query).to_series().to_list()


def heights(wh):
    return column(wh, "select value from observations order by all")


def fill(wh):
    wh.load(write(wh.path / "g.vcf", VCF), write(wh.path / "t1.csv", trial("t1", 1, 2, 3)))
    return wh


def flip(path, place):
    """Flip one bit of a file. Doing it twice repairs the file."""
    content = bytearray(path.read_bytes())
    content[place % len(content)] ^= 1
    path.write_bytes(content)
