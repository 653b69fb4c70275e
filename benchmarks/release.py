"""The last release, which some jobs are compared with."""

import compileall
import sys
import tarfile
from functools import cache

from measure import HERE, call, fresh

RELEASE = "9f463ea"


@cache
def released(work):
    """The command line of the release, whose source comes from git. It uses our libraries."""
    folder = fresh(work / "release")
    call("git", "archive", "--output", folder / "source.tar", RELEASE, "warehouse", cwd=HERE.parent)
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return "env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "warehouse"
