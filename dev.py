"""Runs a command of the project's own environment, which it first makes in .venv if need be.

python3 dev.py warehouse run gwas
python3 dev.py pytest -n auto
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install() -> None:
    """Install again whenever the dependencies or the checkout's place have changed."""
    stamp, wanted = ENVIRONMENT / "installed", os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv; this takes a minute, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, clear=True, symlinks=os.name != "nt")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", ".[test,lint]"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed.")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file runs before pip can check)
        sys.exit("warehouse needs Python 3.11 or later.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install()
    try:
        sys.exit(subprocess.call([str(PROGRAMS / sys.argv[1]), *sys.argv[2:]]))
    except FileNotFoundError:
        sys.exit(f"There is no program {sys.argv[1]} in .venv.")
    except KeyboardInterrupt:
        sys.exit(130)
