"""Run the sides of a job in turn, as whole processes, each time from a fresh copy of their inputs."""

import compileall
import math
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("WAREHOUSE_PEERS", HERE.parent / ".peers")).absolute()
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
# Settings of the caller's shell that would slow one side more than the other.
HANDICAPS = ("PYTHONDONTWRITEBYTECODE", "_NUM_THREADS", "_MAX_THREADS")
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.endswith(HANDICAPS)},
    "WAREHOUSE_PEERS": str(PEERS),
    "CORES": str(CORES),
}
WARM_UP_SECONDS = 30  # a first run shorter than this is cheap enough to discard


class BenchmarkError(Exception):
    """A command is missing or has failed."""


@dataclass(frozen=True)
class Side:
    """A command, and a function that prepares and returns the folder that it runs in a copy of."""

    name: str
    command: list[str | Path]
    inputs: Callable[[], Path] | None = None
    scale: float = 1  # its time is multiplied by this, where it does only a share of the work
    busy_processes: int = 0  # that spin beside it, untimed


@dataclass(frozen=True)
class Job:
    """`check` takes our folder and a peer's after their runs, and returns a `checks.Agreement`."""

    peers: list[Side]
    ours: Side
    check: Callable


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # of all its threads, and of the processes that it waited for
    megabytes: float
    n_runs: int = 1

    def __str__(self):
        return f"{self.seconds:,.2f} s (CPU {self.cpu_seconds:,.1f}), {self.megabytes:,.0f} MB"


def call(*command, cwd=None):
    """Run a command untimed and return its output."""
    words = list(map(str, command))
    try:
        done = subprocess.run(
            words, cwd=cwd, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    except OSError as error:
        raise BenchmarkError(f"{words[0]} cannot run: {error}") from error
    if done.returncode:
        raise BenchmarkError(f"{' '.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def compile_bytecode():
    """pip has compiled the libraries and the peers, but does not compile an editable install."""
    compileall.compile_dir(Path(find_spec("warehouse").origin).parent, quiet=1)


def fresh(folder, source=None):
    """Make `folder` empty, or a copy of `source`."""
    if folder.exists():
        shutil.rmtree(folder)
    if source:
        shutil.copytree(source, folder)
    else:
        folder.mkdir(parents=True)
    return folder


def run_once(side, inputs, folder):
    """One timed run. Starting from a copy drops the results and caches of the run before."""
    fresh(folder, inputs)
    with ExitStack() as stack:
        for _ in range(side.busy_processes):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        report = call(sys.executable, "-I", "-S", HERE / "launch.py", *side.command, cwd=folder)
    status, seconds, cpu_seconds, peak = map(float, report.split())
    if status:
        output = "".join((folder / name).read_text(errors="replace")[-2000:] for name in ["stdout", "stderr"])
        raise BenchmarkError(f"{side.name} exited with status {status:.0f} in {folder}:\n{output}")
    return Measurement(seconds, cpu_seconds, peak / 1e6)


def summary(runs, scale):
    return Measurement(
        scale * statistics.median(run.seconds for run in runs),
        scale * statistics.median(run.cpu_seconds for run in runs),
        max(run.megabytes for run in runs),
        len(runs),
    )


def measure(sides, folder, repeats, warm_up, once_over=math.inf):
    """Each side's median times and highest peak memory. Its last run's files stay in folder/NAME.

    A side whose first counted run takes over `once_over` seconds, before scaling, is not repeated.
    """
    inputs = {side.name: side.inputs and side.inputs() for side in sides}
    runs = {side.name: [] for side in sides}
    for _ in range(repeats):
        for side in sides:
            done = runs[side.name]
            if done and done[0].seconds > once_over:
                continue
            run = run_once(side, inputs[side.name], folder / side.name)
            if warm_up and not done and run.seconds < WARM_UP_SECONDS:
                run = run_once(side, inputs[side.name], folder / side.name)
            done.append(run)
    return {side.name: summary(runs[side.name], side.scale) for side in sides}
