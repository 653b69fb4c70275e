"""Random VCFs, against a plain parser of one cell at a time."""

import random
import re

import numpy as np
import pytest

from tests.support import vcf_text, write
from warehouse.genetics.genotypes import MISSING, MISSING_WORD, PackedRow, unpack
from warehouse.loaders.genotypes.faults import RecordError
from warehouse.loaders.genotypes.vcf.cells import parse_cells
from warehouse.loaders.genotypes.vcf.parse import read
from warehouse.loaders.genotypes.writer import _packed
from warehouse.loaders.shared import lines
from warehouse.schema.genotype_options import GenotypeOptions

FORMATS = ["GT", "GT", "GT:DP", "GT:DS", "GT:AD:DP:GQ:PL", "GT:GQ:DS:DP", "GT:NT:GQ", "DP:GQ"]
SCORES = [
    "0",
    "0",
    "7",
    "10",
    "99",
    "254",
    "255",
    "999",
    "1000",
    "65535",
    "70000",
    "32.9",
    "1e2",
    "007",
    "-1",
]
ABSENT = [".", "", "NA"]


def random_cell(rng, keys, n_alleles, ploidy, is_tidy, filler):
    alleles = [str(rng.randrange(n_alleles)) for _ in range(ploidy)]
    dosage = sum(allele != "0" for allele in alleles)
    if rng.random() < 0.15:
        alleles = ["." if is_tidy or rng.random() < 0.7 else allele for allele in alleles]
    ds = abs(dosage - rng.choice([0, rng.random() * 0.2]))
    values = {
        "GT": rng.choice("/|").join(alleles),
        "DP": rng.choice(SCORES[:5] if is_tidy else SCORES),
        "GQ": rng.choice(SCORES[:5] if is_tidy else SCORES),
        "DS": "."
        if "." in alleles
        else rng.choice(["{:.0f}", "{:.1f}", "{:.2f}", "{:.3f}", "{:.5f}"]).format(ds),
    }
    fields = [values.get(key, "3,14" * filler) for key in keys]
    if not is_tidy:
        if keys[0] == "GT" and rng.random() < 0.1:
            fields[0] = "|" + fields[0]
        fields[1:] = [rng.choice(ABSENT) if rng.random() < 0.1 else field for field in fields[1:]]
        if rng.random() < 0.2:
            fields = rng.choice([["."], fields[: rng.randint(1, len(fields))]])
    return ":".join(fields)


def random_records(rng, n, n_runs):
    """Runs of alike records, so that some chunks take the fast paths and others mix everything."""
    records = []
    for _ in range(n_runs):
        keys, is_tidy = rng.choice(FORMATS), rng.random() < 0.5
        filler = rng.choice([1, 1, 2, 6, 70])  # cells of up to 32 bytes, of up to 64, and longer
        ploidies = rng.choice([[2], [2], [2], [1], [3], [4], [6], [16], [2, 4], [1, 2, 3]])
        for _ in range(rng.randint(1, 8)):
            n_alleles = 2 if is_tidy else rng.choice([1, 2, 2, 3, 12])
            alt = ",".join("G" * size for size in range(1, n_alleles)) or "."
            cells = [
                random_cell(rng, keys.split(":"), n_alleles, rng.choice(ploidies), is_tidy, filler)
                for _ in range(n)
            ]
            info = "X" * rng.choice([1, 1, 1, 70, 75, 80, 2000])
            records.append(f"1 {len(records) + 1} . A {alt} . . {info} {keys} {' '.join(cells)}")
    return records


def plain_calls(record):
    """Yield each cell's dosage, ploidy, dp, gq, ds and alleles."""
    columns = record.split(" ")
    for cell in columns[9:]:
        fields = {
            k: v for k, v in zip(columns[8].split(":"), cell.split(":"), strict=False) if v not in ABSENT
        }
        dp, gq = (
            min(int(float(fields[key])), most) if float(fields.get(key, -1)) >= 0 else None
            for key, most in (("DP", 65534), ("GQ", 254))
        )
        ds = round(float(fields["DS"]) * 1000) / 1000 if "DS" in fields else None
        alleles = re.findall(r"[^/|]+", fields.get("GT", "."))
        if "." in alleles or (set(alleles) == {"0"} and dp == 0 and ds is None):
            yield None, None, dp, gq, ds, None
        else:
            text = "/".join(sorted(alleles, key=int)) if "," in columns[4] else None
            yield len(alleles) - alleles.count("0"), len(alleles), dp, gq, ds, text


@pytest.mark.parametrize("size", [31, 32, 33, 63, 64, 65, 300])
def test_cells_that_fill_a_word(size):
    full = b"0/1:%s:7" % (b"9" * (size - 7))
    texts = [b"%s\t1/1\t%s\n" % (full, full)] * 33
    calls = parse_cells(texts, [b"GT", b"AD", b"DP"], np.full(33, 2), 3, True).calls
    assert (calls.dosage == [1, 2, 1]).all() and (calls.dp == [7, MISSING_WORD, 7]).all()
    with pytest.raises(RecordError, match="more fields"):
        parse_cells(texts, [b"GT", b"AD"], np.full(33, 2), 3, True)


def unpacked_calls(path, n):
    with read(path, GenotypeOptions(), lambda share: None) as file:
        blocks = list(filter(None, map(file.parse, file.parts)))
    rows = []
    for block in blocks:
        columns = _packed(block)
        rows += map(
            PackedRow._make, zip(*(columns[name].tolist() for name in PackedRow._fields), strict=True)
        )
    calls = unpack(rows, n)

    def listed(values, missing, scale=1):
        values = np.broadcast_to(missing if values is None else values, calls.dosage.shape)
        return [None if value == missing else value / scale for value in values.ravel().tolist()]

    ploidy = np.where(calls.dosage == MISSING, MISSING, calls.call_ploidy)
    columns = [(calls.dosage, MISSING), (ploidy, MISSING), (calls.dp, MISSING_WORD), (calls.gq, MISSING)]
    return list(zip(*(listed(*c) for c in columns), listed(calls.ds, MISSING_WORD, 1000), strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_through_packing(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    n = rng.choice([1, 2, 3, 4, 5, 9, 33])
    records = random_records(rng, n, rng.choice([1, 2, 10]))
    text = vcf_text([f"s{i}" for i in range(n)], records).replace("\n", rng.choice(["\n", "\r\n"]))
    path = write(tmp_path / "random.vcf", text)
    expected = [call[:5] for record in records for call in plain_calls(record)]
    for size in (7, 400, 2**22):
        monkeypatch.setattr(lines, "CHUNK_BYTES", size)
        assert unpacked_calls(path, n) == expected


@pytest.mark.parametrize(("seed", "n", "chunk_bytes"), [(1, 1, 200), (2, 7, 900), (3, 13, 2**22)])
def test_through_the_views(wh, tmp_path, monkeypatch, seed, n, chunk_bytes):
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk_bytes)
    records = random_records(random.Random(seed), n, 80)
    wh.load(write(tmp_path / "random.vcf", vcf_text([f"s{i:02}" for i in range(n)], records)))
    expected = [list(plain_calls(record)) for record in records]
    found = wh.sql("select dosage, ploidy, dp, gq, ds, alleles from genotype_calls order by pos, sample")
    assert found.rows() == [call for row in expected for call in row]

    def statistics(calls):
        called = [call[:2] for call in calls if call[0] is not None]
        depths = [call[2] for call in calls if call[2] is not None]
        return (
            len(called) / len(calls),
            sum(0 < dosage < ploidy for dosage, ploidy in called) / len(called) if called else None,
            sum(depths) / len(calls) if depths else None,
            sum(dosage for dosage, _ in called) / sum(ploidy for _, ploidy in called) if called else None,
        )

    shared = "select call_rate, heterozygosity, mean_depth"
    assert wh.sql(f"{shared}, alt_frequency from variants order by pos").rows() == list(
        map(statistics, expected)
    )
    by_sample = [statistics(calls)[:3] for calls in zip(*expected, strict=True)]
    assert wh.sql(f"{shared} from samples order by slot").rows() == by_sample
