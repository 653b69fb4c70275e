"""Real data and peer programs. Without them a test skips, except in CI, where it fails."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
PEERS = Path(os.environ.get("WAREHOUSE_PEERS", ROOT / ".peers"))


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
    found = shutil.which(PEERS / program if "/" in program else program)
    if not found:
        unavailable(program)
    done = subprocess.run([found, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def r_script(package, code, *arguments):
    """Run R code that needs `package`. gaston lives in the peers' own R; the others in the system's."""
    program = "r/bin/Rscript" if package == "gaston" else "Rscript"
    if peer(program, "-e", f"cat(nzchar(system.file(package = '{package}')))") != "TRUE":
        unavailable(f"R package {package}")
    return peer(program, "-e", f"suppressMessages(library({package}))", "-e", code, *arguments)
