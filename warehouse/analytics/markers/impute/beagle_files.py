"""Finds and runs Beagle. Samples and variants are numbered, so no text from the user reaches it."""

import gzip
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np

from warehouse.errors import DataError
from warehouse.execution.parallel import cores
from warehouse.genetics.arrays import Bytes, Singles

JAR = "BEAGLE_JAR"
TARGET, OUTPUT = "target.vcf.gz", "imputed"
CALL_TEXTS = np.frombuffer(b"0/0\t0/1\t1/1\t./.\t", np.uint32)
SEPARATORS = bytes.maketrans(b"|:\t", b"   ")
DR2 = re.compile(rb"DR2=([\d.]+)")


class Program(NamedTuple):
    command: list[str]
    version: str


class Record(NamedTuple):
    place: int
    call: Bytes
    dosage: Singles
    r2: float | None
    phase: Bytes  # as in `Calls`


def find_beagle() -> Program:
    if jar := os.environ.get(JAR):
        if not Path(jar).is_file():
            raise DataError(f"{JAR} is {jar}, which is not a file.", fix="Set it to Beagle's jar file.")
        if not (java := shutil.which("java")):
            raise DataError("Beagle needs Java, and `java` is not on PATH.", fix="Install Java 8 or later.")
        command = [str(Path(java).absolute()), "-jar", str(Path(jar).absolute())]
    elif found := shutil.which("beagle"):
        command = [str(Path(found).absolute())]
    else:
        fix = f"Put `beagle` on PATH, set {JAR} to its jar, or use the built-in --method knn."
        raise DataError("Beagle is not installed.", fix=fix)
    _, output_text = _call(command, None)
    if not (version := re.search(r"(?i)beagle.*\(version (5[\d.]*)\)", output_text)):
        problem = f"{command[-1]} does not start as Beagle 5. It printed: {_last_error(output_text)}"
        raise DataError(problem, fix="Install Beagle 5, and Java 8 or later.")
    return Program(command, version[1])


def run_beagle(program: Program, folder: Path, **arguments: str | int) -> Iterator[Record]:
    """Impute the file TARGET of `folder`."""
    output = folder / f"{OUTPUT}.vcf.gz"
    output.unlink(missing_ok=True)
    arguments |= {"gt": TARGET, "out": OUTPUT, "nthreads": cores()}
    status, output_text = _call([*program.command, *(f"{k}={v}" for k, v in arguments.items())], folder)
    if status or not output.exists():
        fix = "If Java ran out of memory, set JAVA_TOOL_OPTIONS=-Xmx16g or more. Or try --method knn."
        raise DataError(f"Beagle failed, with status {status}: {_last_error(output_text)}", fix=fix)
    with gzip.open(output) as file:
        for line in file:
            if not line.startswith(b"#"):
                _, place, _, _, _, _, _, info, keys, cells = line.split(b"\t", 9)
                values = np.fromstring(cells.translate(SEPARATORS), np.float32, sep=" ")
                values = values.reshape(-1, 2 + keys.count(b":"))
                call, r2 = values[:, 0] + values[:, 1], DR2.search(info)
                dosage = values[:, 2] if keys == b"GT:DS" else call
                phase = ((call == 1) * (1 + values[:, 1])).astype(np.uint8)
                yield Record(int(place), call.astype(np.uint8), dosage, float(r2[1]) if r2 else None, phase)


def _call(command: list[str], folder: Path | None) -> tuple[int, str]:
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise DataError(f"{command[0]} cannot be run: {error.strerror}.", fix="Install it again.") from None
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def _last_error(output_text: str) -> str:
    lines = [line.strip() for line in output_text.splitlines() if line.strip()]
    faults = [line for line in lines if re.search(r"(?i)error|exception|not found", line)]
    return " ".join(faults[:2] or lines[-2:] or ["nothing"])[:400]


@contextmanager
def new_vcf(path: Path, prefix: str, n_samples: int) -> Iterator[IO[bytes]]:
    samples = "\t".join(f"{prefix}{number}" for number in range(n_samples))
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t")
        file.write(f"{samples}\n".encode())
        yield cast(IO[bytes], file)


def record(place: int, calls: bytes) -> bytes:
    """Format a VCF line. `place` identifies the variant: its position, increased if that is taken."""
    return b"1\t%d\t.\tA\tC\t.\t.\t.\tGT\t%s\n" % (place, calls)


def format_calls(calls: Bytes) -> bytes:
    return bytes(CALL_TEXTS[calls.clip(max=3)])[:-1]
