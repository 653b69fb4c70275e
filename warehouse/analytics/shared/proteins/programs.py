"""Runs MAFFT, IQ-TREE and FastTree. Sequences are numbered, so the programs never see a user's names."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import DataError


@dataclass(frozen=True)
class Program:
    title: str
    commands: tuple[str, ...]  # the names that it is installed under
    version_flag: str

    @property
    def path(self) -> str | None:
        return next(filter(None, map(shutil.which, self.commands)), None)

    def version(self) -> str:
        """Return the title and version, such as "MAFFT 7.505"."""
        done = _run([str(self.path), self.version_flag])
        number = re.search(r"\d+(\.\d+)+", done.stdout + done.stderr)
        return f"{self.title} {number[0] if number else '(version unknown)'}"

    def run(self, folder: str, *arguments: object) -> str:
        command = [str(self.path), *map(str, arguments)]
        done = _run(command, folder)
        if done.returncode:
            message = " ".join((done.stderr or done.stdout).strip().splitlines()[-3:])
            raise DataError(f"{self.title} failed: {message}", fix=f"Check that {self.path} runs by itself.")
        return done.stdout


def _run(command: list[str], folder: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", input="", cwd=folder
    )


MAFFT = Program("MAFFT", ("mafft",), "--version")
IQTREE = Program("IQ-TREE", ("iqtree2", "iqtree3", "iqtree"), "--version")
FASTTREE = Program("FastTree", ("FastTree", "fasttree"), "-help")


def write_numbered(folder: str, sequences: Iterable[str]) -> str:
    """Write a FASTA file whose names are s0, s1..., and return its name."""
    text = "".join(f">s{number}\n{sequence}\n" for number, sequence in enumerate(sequences))
    Path(folder, "sequences.fa").write_text(text, encoding="utf-8")
    return "sequences.fa"
