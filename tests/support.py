"""Shared by tests. Without real data or a peer program a test skips, except in CI, where it fails."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from warehouse import Listener

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
PEERS = Path(os.environ.get("WAREHOUSE_PEERS", ROOT / ".peers"))
ON_WINDOWS = os.name == "nt"


def not_on_windows(reason):
    return pytest.mark.skipif(ON_WINDOWS, reason=reason)


def unavailable(what):
    if os.environ.get("WAREHOUSE_REQUIRE_PEERS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def real(name):
    """The path of a file or folder under ../shared/data."""
    path = SHARED / "data" / name
    if not path.exists():
        unavailable(path)
    return path


def peer(program, *arguments, cwd=None):
    """Run a peer program, from PATH or from a path under the peers' folder, and return its output."""
    if ON_WINDOWS:
        pytest.skip("the peers are programs for Linux")
    found = shutil.which(PEERS / program if "/" in program else program)
    if not found:
        unavailable(program)
    done = subprocess.run([found, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def r_script(package, code, *arguments):
    """Run R code that needs `package`. gaston, glmmTMB and rrBLUP are in the peers' own R."""
    program = "r/bin/Rscript" if package in ("gaston", "glmmTMB", "rrBLUP") else "Rscript"
    check = f"if (!nzchar(system.file(package = '{package}'))) {{ cat('not installed'); quit() }}"
    output = peer(program, "-e", check, "-e", f"suppressMessages(library({package}))", "-e", code, *arguments)
    if output == "not installed":
        unavailable(f"R package {package}")
    return output


class Notes(Listener):
    def __init__(self):
        self.text = ""
        self.records = []

    def report(self, notes, *arguments, **options):
        self.records += notes
        super().report(notes, *arguments, **options)

    def of(self, code):
        """The text of all notes with this code, in which a test can look for numbers and names."""
        return "\n".join(note.text for note in self.records if note.code == code)

    def clear(self):
        self.text, self.records = "", []

    def say(self, message):
        self.text += message + "\n"


def cli(*arguments, **options):
    """Run the command line in a process of its own."""
    command = [sys.executable, "-m", "warehouse", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def words_of(command):
    """Split a command that a message suggests. The shells of Windows give a backslash no meaning."""
    return shlex.split(command.replace("\\", "\\\\") if ON_WINDOWS else command)


def folder_state(folder):
    """Each file's digest, to show that a command changed nothing."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }


def vcf_text(samples, records, keys="GT", header=()):
    """A VCF. A record is a list of cells for an A/G SNP named m1, m2..., or a line with spaces for tabs."""
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    lines = ["##fileformat=VCFv4.2", *header, "\t".join(columns)]
    for number, record in enumerate(records, 1):
        line = (
            record
            if isinstance(record, str)
            else f"1 {number}00 m{number} A G . . . {keys} {' '.join(record)}"
        )
        lines.append(line.replace(" ", "\t"))
    return "\n".join([*lines, ""])


def write(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path
