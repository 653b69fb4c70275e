"""A BCF gives what the same records as VCF give."""

import gzip
import random
import re

import pytest

from tests.loaders.genotypes.parsed import columns, read
from tests.loaders.genotypes.test_vcf_callers import FILES
from tests.support import peer, real, vcf_text, write
from warehouse.errors import InputError
from warehouse.loaders.shared import lines


def declared(dp="Integer", gq="Float", ds="Float"):
    fields = {"GT": "String", "DP": dp, "GQ": gq, "AD": "Integer"} | ({"DS": ds} if ds else {})
    return [
        "##contig=<ID=1>",
        "##contig=<ID=chr2>",
        '##FILTER=<ID=q10,Description="a,ID=b">',
        '##FILTER=<ID=s50,Description="">',
        *(
            f'##INFO=<ID={key},Number=.,Type=Float,Description="">'
            for key in ("AF", "AR2", "R2")[: 3 if ds else 1]
        ),
        *(
            f'##FORMAT=<ID={k},Number={1 if k == "GT" else "."},Type={t},Description="">'
            for k, t in fields.items()
        ),
    ]


def as_bcf(vcf, kind="b"):
    peer("bcftools", "view", f"-O{kind}", "-o", vcf.with_suffix(".out"), vcf)
    return vcf.with_suffix(".out").rename(vcf.with_suffix(".bcf"))


@pytest.mark.parametrize("name", FILES)
def test_real_files(tmp_path, name):
    source = real(f"vcf-callers/{name}")
    data = source.read_bytes()
    text = (gzip.decompress(data) if data.startswith(lines.GZIP_START) else data).decode()
    # BCF needs every chromosome and key declared.
    records = [line.split("\t", 9) for line in text.splitlines() if line and line[0] != "#"]
    used = {("contig", r[0]) for r in records} | {("FORMAT", k) for r in records for k in r[8].split(":")}
    used |= {("INFO", item.partition("=")[0]) for r in records for item in r[7].split(";") if item != "."}
    added = "".join(
        f"##{kind}=<ID={key}{'' if kind == 'contig' else ',Number=.,Type=String,Description=x'}>\n"
        for kind, key in sorted(used)
        if f"##{kind}=<ID={key}," not in text
    )
    vcf = write(tmp_path / "a.vcf", text.replace("#CHROM", added + "#CHROM", 1))
    (before, expected), (file, found) = read(vcf), read(as_bcf(vcf))
    for variant, own in zip(expected, found, strict=True):
        # BCF has QUAL in single precision.
        assert (own.pop("quality") or 0) == pytest.approx(variant.pop("quality") or 0, rel=2**-23)
        assert own == variant
    for fact in ("samples", "assembly", "ref_is_genome", "is_imputed"):
        assert getattr(file, fact) == getattr(before, fact)


def random_record(rng, number, with_ds):
    n_alts, ploidy = rng.choice([0, 1, 1, 1, 2, 70]), rng.choice([1, 2, 2, 4, 16])
    keys = ["GT", *(key for key in ("AD", "DP", "GQ", "DS")[: 3 + with_ds] if rng.random() < 0.6)]
    cells = []
    for _ in range(5):
        alleles = [
            rng.choice([0, 0, rng.randint(0, max(n_alts, 1))]) for _ in range(rng.choice([ploidy] * 4 + [2]))
        ]
        dosage = max(0, sum(map(bool, alleles)) - rng.randrange(400) * 0.0005)
        fields = {
            "GT": rng.choice("/|").join("." if rng.random() < 0.05 else str(a) for a in alleles),
            "AD": "1,2",
            "DP": rng.choice(["0", "0", ".", "7", "-1", "300", "70000"]),
            "GQ": rng.choice(["0", ".", "29.9", "-1", "999"]),
            "DS": rng.choice([".", f"{dosage:.4f}", f"{dosage / 2:.4f},{dosage / 2:.4f}"]),
        }
        if "." in fields["GT"]:
            fields["DS"] = "0.5"
        cell = ":".join(fields[key] for key in keys[: rng.choice([1, 9, 9, 9])])
        cells.append("." if rng.random() < 0.1 else cell)
    alt = ",".join("C" + "T" * i for i in range(n_alts)) or "."
    info = rng.choice([".", "AF=0.1", *(["AF=0.5;AR2=0.83;R2=0.3,0.1", "R2=."] if with_ds else [])])
    site = [rng.choice(["1", "chr2"]), number, rng.choice([".", f"a_rather_long_name_{number}"]), "A", alt]
    site += [rng.choice([".", "10.1"]), rng.choice([".", "PASS", "q10;s50"]), info, ":".join(keys)]
    return " ".join(map(str, [*site, *cells]))


@pytest.mark.parametrize(
    ("kind", "types"), [("b", {}), ("u", {"ds": None}), ("b", dict.fromkeys(("dp", "gq", "ds"), "String"))]
)
def test_random_records(tmp_path, monkeypatch, kind, types):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 1000)
    rng = random.Random(1)
    records = [random_record(rng, number, types.get("ds", "") is not None) for number in range(300)]
    vcf = write(tmp_path / "a.vcf", vcf_text("ABCDE", records, header=declared(**types)))
    bcf = as_bcf(vcf, kind)
    if kind == "u" and bcf.read_bytes()[:3] != b"BCF":
        bcf.write_bytes(gzip.decompress(bcf.read_bytes()))
    assert read(bcf)[1] == read(vcf)[1]
    assert read(bcf, ignore_ds=True)[1] == read(vcf, ignore_ds=True)[1]


def test_the_rules_on_missing_calls_apply(wh, tmp_path):
    text = vcf_text("ABCD", [["0/0:0", "0/0:.", "0/.:4", "1/1:9"]], "GT:DP", declared(ds=None))
    wh.load(as_bcf(write(tmp_path / "a.vcf", text)))
    assert wh.sql("select dosage from genotype_calls order by sample")["dosage"].to_list() == [
        None,
        0,
        None,
        2,
    ]
    assert "1 call" in wh.notes.of("without_reads")
    assert "1 call" in wh.notes.of("half_missing")


def test_whole_dosages_and_reversed_ones(tmp_path):
    cells = [["0/0:0", "0/1:.", "1/1:2"] * 6, ["0/0:2", "0/1:1", "1/1:0"] * 6]
    names = [f"s{i}" for i in range(18)]
    vcf = write(tmp_path / "a.vcf", vcf_text(names, cells[:1], "GT:DS", declared(ds="Integer")))
    assert columns(read(as_bcf(vcf))[1], "ds") == [([0, None, 2000] * 6,)]
    write(vcf, vcf_text(names, cells, "GT:DS", declared()))
    with pytest.raises(InputError, match="record 2: DS runs opposite"):
        read(as_bcf(vcf))


def test_a_cut_or_damaged_file_never_crashes(tmp_path):
    rng = random.Random(2)
    records = [random_record(rng, number, True) for number in range(3)]
    bcf = as_bcf(write(tmp_path / "a.vcf", vcf_text("ABCDE", records, header=declared())))
    packed = bcf.read_bytes()
    raw = gzip.decompress(packed)
    for data, problem in {
        packed[:-28]: "cut off",
        raw[:-1]: "record 3: the file is cut",
        raw[:50]: "header",
        b"##": "not BCF",
    }.items():
        bcf.write_bytes(data)
        with pytest.raises(InputError, match=problem):
            read(bcf)
    refusals = []
    for place in rng.choices(range(raw.index(b"\n\0"), len(raw)), k=300):
        bcf.write_bytes(raw[:place] + rng.randbytes(1) + raw[place + 1 :])
        try:
            read(bcf)
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(re.search(r"a\.bcf, (record|line) \d", text) for text in refusals)
