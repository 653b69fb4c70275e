"""Compression, and files that are cut off or damaged."""

import gzip
import random
import re
import struct
import zlib

import pytest

from tests.support import folder_state, vcf_text
from warehouse.errors import InputError
from warehouse.loaders.genotypes.vcf.parse import read
from warehouse.loaders.shared import lines
from warehouse.schema.genotype_options import GenotypeOptions

rng = random.Random(1)
DOSAGES = [[rng.randrange(3) for _ in range(5)] for _ in range(30)]
TEXT = vcf_text("ABCDE", [[("0/0", "0/1", "1/1")[d] for d in row] for row in DOSAGES]).encode()
PIECES = [TEXT[start : start + 200] for start in range(0, len(TEXT), 200)]


def bgzf_block(text):
    data = zlib.compress(text, wbits=-15)
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(data) + 25)
    return header + data + struct.pack("<II", zlib.crc32(text), len(text))


FORMS = {
    "plain": TEXT,
    "gzip": gzip.compress(TEXT),
    "members": b"".join(map(gzip.compress, PIECES)),
    "bgzf": b"".join(map(bgzf_block, [*PIECES, b""])),
    "joined_bgzf": b"".join(map(bgzf_block, [PIECES[0], b"", *PIECES[1:], b""])),
    "bgzf_then_gzip": bgzf_block(PIECES[0]) + bgzf_block(b"") + gzip.compress(TEXT[200:]),
}


def parsed(path, data):
    path.write_bytes(data)
    with read(path, GenotypeOptions(), lambda share: None) as file:
        blocks = list(filter(None, map(file.parse, file.parts)))
    return [call for block in blocks for call in calls_of(block.calls)]


def calls_of(calls):
    arrays = [a.tolist() for a in (calls.dosage, calls.dp, calls.gq, calls.ds) if a is not None]
    return arrays[0] if len(arrays) == 1 else list(zip(*arrays, strict=True))


@pytest.mark.parametrize("chunk_bytes", [50, 2**22])
def test_every_compression_gives_the_same(wh, tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk_bytes)
    for name, data in FORMS.items():
        (tmp_path / f"{name}.vcf.gz").write_bytes(data)
    wh.load(sorted(tmp_path.iterdir()))
    found = wh.sql("select dataset, list(dosage order by pos, sample) from genotype_calls group by all")
    assert dict(found.rows()) == {name: [d for row in DOSAGES for d in row] for name in FORMS}


@pytest.mark.parametrize("form", ["gzip", "members", "bgzf"])
def test_a_compressed_file_cut_anywhere_is_refused(tmp_path, form):
    for size in range(len(FORMS[form])):
        try:
            found = parsed(tmp_path / "a.vcf.gz", FORMS[form][:size])
        except InputError:
            continue
        # Only whole members that end with a whole record make a file that nothing shows to be cut.
        assert form == "members" and gzip.decompress(FORMS[form][:size])
        assert found == DOSAGES[: len(found)]


@pytest.mark.parametrize("form", ["gzip", "bgzf"])
def test_a_damaged_byte_is_refused_or_harmless(tmp_path, form):
    for at in range(len(FORMS[form])):
        data = bytearray(FORMS[form])
        data[at] ^= 0x11
        try:
            assert parsed(tmp_path / "a.vcf.gz", data) == DOSAGES
        except InputError as error:
            assert "a.vcf.gz, line" in error.message


@pytest.mark.parametrize(
    ("keys", "cell"),
    [
        ("GT", "1/1"),
        ("GT", "0/11"),
        ("GT:DP", "0/1:125"),
        ("GT:DS", "0/1:1.25"),
        ("GT:GQ:PL", "0/1:45:9,0,99"),
    ],
)
def test_a_plain_file_cut_anywhere_gives_no_wrong_call(tmp_path, keys, cell):
    alt = ",".join("G" * size for size in range(1, 12)) if cell == "0/11" else "G"
    record = f"1 5 . A {alt} . . . {keys} {cell} {cell}"
    data = vcf_text("AB", [record] * 2).encode()
    whole = parsed(tmp_path / "a.vcf", data)
    for size in range(len(data)):
        try:
            found = parsed(tmp_path / "a.vcf", data[:size])
        except InputError:
            continue
        assert found == whole[: len(found)]
        assert len(found) == len(data[:size].splitlines()) - 2
        assert not found or data[:size].endswith((b"\n", cell.encode())) or b":45:" in data[:size][-10:]


@pytest.mark.parametrize("cells", [["0/1/1/1"], ["0/1", "0/1/1/1"]])
def test_a_last_polyploid_call_cut_to_a_diploid_one_is_refused(wh, tmp_path, cells):
    path, text = tmp_path / "a.vcf", vcf_text("AB"[: len(cells)], [cells] * 2)
    for lost in range(2, 8):
        path.write_text(text[:-lost])
        with pytest.raises(InputError, match="line 4: the file is cut off"):
            wh.load(path)
    path.write_text(text[:-1])
    wh.load(path)
    assert wh.sql("select max(dosage) from genotype_calls where variant = 'm2'").item() == 3


@pytest.mark.parametrize("form", ["gzip", "bgzf"])
def test_the_error_names_the_line_that_is_cut(wh, tmp_path, form):
    if form == "gzip":
        data = FORMS[form][:-60]
        readable = zlib.decompressobj(31).decompress(data)
    else:
        data, readable = b"".join(map(bgzf_block, PIECES[:4])), TEXT[:800]
    (path := tmp_path / "a.vcf.gz").write_bytes(data)
    before, line = folder_state(wh.path), readable.count(b"\n") + 1
    with pytest.raises(InputError, match=re.escape(f"{path}, line {line}: the file is cut off")):
        wh.load(path)
    assert line > 10
    assert folder_state(wh.path) == before
