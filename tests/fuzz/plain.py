"""Plain parsers, a cell at a time, of what docs/data/genotypes.md says a file means.

Each returns a list of (position, calls) for a file that loads. A call is its dosage, ploidy, DP, GQ and DS.
"""

import codecs
import csv
import io
import math
import re
import struct

IMPUTED = rb"(?i)##(FORMAT=<ID=DS,|INFO=<ID=(AR2|DR2|IMP|IMPUTED),|source=\W?(beagle|minimac))"
ABSENT = (b"", b".", b"NA")
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
BCF_TYPES = {0: "b", 1: "b", 2: "h", 3: "i", 5: "f", 7: "c"}


def _number(text):
    value = math.nan if text in ABSENT else float(text)
    return None if math.isnan(value) else value


def _call(fields, n_alts, is_imputed):
    dp, gq = (
        int(min(value, most)) if (value := _number(fields.get(key, b""))) is not None and value >= 0 else None
        for key, most in ((b"DP", 65534), (b"GQ", 254))
    )
    doses = [_number(text) for text in fields.get(b"DS", b"").split(b",")]
    ds = None if None in doses else max(0, round(1000 * sum(doses)))
    gt = fields.get(b"GT", b"")
    parts = [b"."] if gt in ABSENT else re.split(rb"[/|]", re.sub(rb"^[/|]", b"", gt))
    alleles = [int(part) for part in parts if part != b"."]
    assert all(0 <= allele <= max(n_alts, 1) for allele in alleles)
    dosage = sum(allele > 0 for allele in alleles)
    is_without_reads = dosage == 0 and dp == 0 and ds is None and not is_imputed
    if b"." in parts or is_without_reads or (dosage and not n_alts):
        return None, 0, dp, gq, ds
    return dosage, len(alleles), dp, gq, ds


def _header(lines):
    """Return the index of the #CHROM line, the number of samples, and whether the file is imputed."""
    lines = [line.removeprefix(codecs.BOM_UTF8).strip() for line in lines]
    at = next(i for i, line in enumerate(lines) if line.upper().startswith(b"#CHROM"))
    return at, lines[at].count(b"\t") - 8, any(re.match(IMPUTED, line) for line in lines[:at])


def vcf(data):
    lines = data.split(b"\n")
    at, n, is_imputed = _header(lines)
    records = []
    for line in filter(bytes.strip, lines[at + 1 :]):
        columns = [column.strip() for column in line.split(b"\t")]
        assert len(columns) >= 9 + n and not any(columns[9 + n :])
        keys, calls = columns[8].split(b":"), []
        n_alts = 0 if columns[4].decode(errors="replace").strip() in ("", ".") else columns[4].count(b",") + 1
        for cell in columns[9 : 9 + n]:
            values = [value.strip() for value in cell.split(b":")]
            assert len(values) <= len(keys)
            calls.append(_call(dict(zip(keys, values, strict=False)), n_alts, is_imputed))
        records.append((0 if columns[1] == b"." else int(columns[1]), calls))
    return records


def _take(file, layout):
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def _vectors(file, times=1):
    """Read a BCF type and so many vectors of it. A missing value is None, and padding is dropped."""
    length, kind = divmod(_take(file, "B")[0], 16)
    if length == 15:
        ((length,),) = _vectors(file)
    assert length >= 0 and (kind or not length)
    code, vectors = BCF_TYPES[kind], []
    for _ in range(times):
        if code == "c":
            vectors.append(_take(file, f"{length}s")[0].rstrip(b"\0"))
            continue
        missing = 0x7F800001 if code == "f" else -(2 ** (8 * struct.calcsize(code) - 1))
        marks = _take(file, f"{length}{code.replace('f', 'I')}")
        marks = marks[: (*marks, missing + 1).index(missing + 1)]
        values = (
            struct.unpack(f"<{len(marks)}f", struct.pack(f"<{len(marks)}I", *marks)) if code == "f" else marks
        )
        vectors.append(
            [None if mark == missing else value for mark, value in zip(marks, values, strict=True)]
        )
    return vectors


def _as_text(key, vector):
    if isinstance(vector, bytes):
        return vector.strip()
    if key == b"GT":
        return b"/".join(b"." if code in (None, 0, 1) else b"%d" % (code // 2 - 1) for code in vector)
    if key == b"DS":
        return b",".join(b"." if value is None else b"%.6f" % value for value in vector)
    return b"." if not vector or vector[0] is None else b"%r" % vector[0]


def bcf(data):
    file = io.BytesIO(data[5:])
    lines = file.read(_take(file, "I")[0]).rstrip(b"\0").split(b"\n")
    _, n, is_imputed = _header(lines)
    numbers = {b"PASS": 0}
    for line in lines:
        if declared := re.match(rb"##(?:FILTER|INFO|FORMAT)=<(?:.*?,)??ID=([^,>]+)", line):
            index = re.search(rb",IDX=(\d+)>\s*$", line)
            numbers.setdefault(declared[1], int(index[1]) if index else len(numbers))
    keys, records = {number: key for key, number in numbers.items()}, []
    while file.tell() < len(data) - 5:
        site, own = (io.BytesIO(file.read(size)) for size in _take(file, "II"))
        _, pos, _, _, _, n_alleles, counts = _take(site, "iiifHHI")
        texts = [bytes(_vectors(site)[0]) for _ in range(1 + n_alleles)]
        cells = [{} for _ in range(n)]
        for _ in range(counts >> 24):
            ((number,),) = _vectors(own)
            for cell, vector in zip(cells, _vectors(own, n), strict=True):
                assert keys[number] not in cell
                cell[keys[number]] = _as_text(keys[number], vector)
        assert counts & 0xFFFFFF == n and not own.read()
        n_alts = 0 if n_alleles == 2 and texts[2].strip() in (b"", b".") else n_alleles - 1
        records.append((pos + 1, [_call(cell, n_alts, is_imputed) for cell in cells]))
    return records


def _letters(cell, named):
    if cell == "0" and len(named) == 2 and {"+", "-"} & set(named):
        return named
    letters = list(IUPAC.get(cell) or (cell * 2 if len(cell) == 1 else cell))
    letters = [letter for letter in letters if letter not in "/|:"]
    return letters if all(letter in "ACGT+" or letter in named for letter in letters) and cell != "NA" else []


def hapmap(data):
    text = data.decode("utf-8-sig", errors="replace")
    lines = re.split(r"\r\n|\r|\n", text)
    starts = (re.match(r'(?i)"? *rs\w*[#.]? *"?([\t,;| ]) *"?allele', line) for line in lines)
    at, mark = next((i, start[1]) for i, start in enumerate(starts) if start)
    start = "\r?\n".join(map(re.escape, lines[: at + 1])) + "\r?\n"
    if mark == "\t" and '"' not in lines[at] and re.match(start, text):
        rows = [line.split("\t") for line in text.split("\n")[at:]]
    else:
        rows = [next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for line in lines[at:]]
    header, *rows = ([cell.strip().upper() for cell in row] for row in rows)
    width, records = max(i for i, name in enumerate(header) if name) + 1, []
    for row in filter(any, rows):
        assert len(row) >= width and not any(row[width:])
        named = [a for a in dict.fromkeys(re.split(r"[/|,:\s]", row[1])) if a in list("ACGT+-")]
        calls = [_letters(cell, named) for cell in row[11:width]]
        seen = {letter for call in calls for letter in call}
        alleles = named if seen <= set(named) else [a for a in [*named, *"ACGT+-"] if a in seen]
        dosages = [sum(letter != alleles[0] for letter in call) if call else None for call in calls]
        pos = 0 if row[3] in ("", ".", "NA", "N/A") else int(row[3] if row[3].isdecimal() else float(row[3]))
        records.append((pos, [(d, len(c), None, None, None) for d, c in zip(dosages, calls, strict=True)]))
    return records
