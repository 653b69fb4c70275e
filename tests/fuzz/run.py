"""Fuzzes parsers with atheris: python -m tests.fuzz.run FOLDER CPU_SECONDS_EACH [PARSER...]

FOLDER keeps each parser's corpus, and the shortest input and traceback of each kind of finding.
"""

import importlib
import os
import random
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import atheris

HANG_SECONDS = 5  # of CPU time


def hang(*_):
    raise RuntimeError("the parser hangs")


def fuzz(name, target, folder, seconds):
    (corpus := folder / name).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed{number}").write_bytes(seed)
    tally, shortest, loaded = Counter(), {}, set()

    def run(data):
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            if has_loaded := target.loads(data, folder):
                loaded.add(hash(data))
            tally["loaded" if has_loaded else "refused"] += 1
        except BaseException as error:  # a panic in Rust is no Exception
            tally["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            frame = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            kind = f"{name}-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if len(data) < shortest.get(kind, len(data) + 1):
                shortest[kind] = len(data)
                (folder / f"{kind}.input").write_bytes(data)
                (folder / f"{kind}.txt").write_text(traceback.format_exc(), errors="replace")
        if time.process_time() > seconds:
            print(f"{name}: {tally.total():,} inputs, {dict(tally)}", *shortest, sep="\n  ", flush=True)
            os._exit(bool(shortest))

    def mutate(data, most, seed):
        rng = random.Random(seed)
        # Start afresh often: coverage is blind to polars, and edits of a refused input are mostly refused.
        if rng.random() < (0.4 if hash(data) in loaded else 0.95):
            data = rng.choice(target.seeds)
        return target.mutated(data, rng)[:most] if rng.random() < 0.9 else atheris.Mutate(data, most)

    signal.signal(signal.SIGPROF, hang)
    options = ["-max_len=2000", "-verbosity=0", f"-artifact_prefix={corpus}-"]
    atheris.Setup([name, str(corpus), *options], run, custom_mutator=mutate)
    atheris.Fuzz()


def main(folder, seconds, *names):
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    os.environ["POLARS_MAX_THREADS"] = "1"  # on files this small, more only wait for each other
    warnings.simplefilter("error", RuntimeWarning)
    with atheris.instrument_imports(include=["warehouse"]):
        from tests.fuzz.targets import TARGETS
        from warehouse.loaders import GENOTYPE_FORMATS

        for form in GENOTYPE_FORMATS:
            importlib.import_module(f"warehouse.loaders.genotypes.{form}.parse")
    has_failed = False
    for name in names or TARGETS:
        if not os.fork():  # libFuzzer runs once in a process
            fuzz(name, TARGETS[name], Path(folder), float(seconds))
        has_failed |= bool(os.wait()[1])
    return has_failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
