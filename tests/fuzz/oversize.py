"""Times `warehouse load` on files far past each limit: python -m tests.fuzz.oversize FOLDER [NAME...]"""

import gzip
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.fuzz import seeds, tables
from tests.support import cli, vcf_text

VCF, HAPMAP = vcf_text("AB", []), seeds.HAPMAP[0].partition("\n")[0]
BCF = seeds.bcf_file([])
# Each gzip file has a start, and then a text that is repeated to 8 GB.
ENDLESS = {
    "zeros.vcf.gz": ("", "\0"),
    "newlines.vcf.gz": (VCF, "\n"),
    "header.vcf.gz": ("", "##note=x\n"),
    "contigs.vcf.gz": ("", "##contig=<ID=scaffold_1234567,length=12345>\n"),
    "samples.vcf.gz": (VCF.rstrip() + "\ts" * 5_000_000 + "\n", "\n"),
    "header-length.bcf.gz": (b"BCF\2\2\xff\xff\xff\xff", "\0"),
    "record-length.bcf.gz": (BCF + struct.pack("<II", 2**31, 2**31), "\0"),
    "line.hmp.gz": (HAPMAP, "\ts"),
    "fam.fam.gz": ("", "f a 0 0 1 -9\n"),
    "bed.bed.gz": (b"\x6c\x1b\x01", "\0"),
    "bim.bim.gz": ("", "1 m 0 1 G A\n"),
    "dart.csv.gz": (seeds.DART[0], "\n"),
    "columns.raw.gz": ("marker" + ",s" * 20_000_000 + "\n", "\n"),
    "kasp.csv.gz": (seeds.KASP[0], "m0,s0,A:A,1.2,0.3\n"),
    "line.csv.gz": ("accession,y\nA,", "1"),
    "rows.csv.gz": ("accession,a,b,c,d\n", "A,1,2,3,4\n"),
    "bytes.csv.gz": ("accession,note\n", "A," + "x" * 1000 + "\n"),
    "functions.txt.gz": (next(seed for seed in tables.ANNOTATION if "pacId" in seed), "x"),
    "newlines.fa.gz": (">1\nACGT\n", "\n"),
    "name.fa.gz": (">", "x"),
    "line.gff3.gz": ("", "x"),
    "comments.gff3.gz": ("", "# x\n"),
}
PLINK = {".fam": b"f a 0 0 1 -9\n", ".bim": b"1 m 0 1 G A\n", ".bed": b"\x6c\x1b\x01\0"}


def make(path):
    """Write the file of this name, and return the one to load."""
    if path.suffix == ".xlsx":
        path.write_bytes(seeds.workbook(seeds.SHEET[0]))
        with (
            zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
            book.open("x", "w") as part,
        ):
            part.writelines([bytes(2**20)] * 1100)
        return path
    start, unit = (text if isinstance(text, bytes) else text.encode() for text in ENDLESS[path.name])
    path.write_bytes(gzip.compress(start) + gzip.compress(unit * (2**22 // len(unit))) * 2**11)
    inner = path.with_suffix("")
    if inner.suffix not in PLINK:
        return path
    for ending in PLINK.keys() - {inner.suffix}:
        inner.with_suffix(ending).write_bytes(PLINK[ending])
    return path if inner.suffix == ".bed" else inner.with_suffix(".bed")


def main(folder, *names):
    cli("init", root := Path(folder, "warehouse"))
    for name in names or [*ENDLESS, "large.xlsx"]:
        command = [sys.executable, "-m", "warehouse", "load", make(Path(folder, name)).resolve()]
        with subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True) as load:
            said, (_, _, used) = load.stderr.read(), os.wait4(load.pid, 0)
        cost = f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss // 1024} MB"
        print(f"{name}: {cost}. {said.replace(folder, '')[:200]!r}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
