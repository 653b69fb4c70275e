"""Checks the file that --output names, and replaces it atomically."""

import dataclasses
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from warehouse.errors import StoreError, UsageError
from warehouse.execution.progress import Listener
from warehouse.loaders.shared.paths import companions
from warehouse.store.integrity import check_reads
from warehouse.store.manifest import PUBLIC_CATALOG, STORE, read_manifest, stored_filters
from warehouse.store.project import SETTINGS, read_project
from warehouse.store.session import file_errors, reading

WAREHOUSE_FILES = (SETTINGS, STORE, PUBLIC_CATALOG, f"{PUBLIC_CATALOG}.wal")
ELSEWHERE = "Write the result elsewhere."


def check_target(root: Path, *outputs: Path) -> None:
    """Refuse to overwrite a file that belongs to any warehouse, or a source of this one."""
    with file_errors():
        for output in outputs:
            _check_place(root, output)
        existing = [output for output in outputs if output.is_file()]
        sources = [path for path in _sources(root) if path.exists()] if existing else []
        for output in existing:
            if any(map(output.samefile, sources)):
                raise UsageError(f"{output} is a source of the warehouse.", fix=ELSEWHERE)


def _check_place(root: Path, output: Path) -> None:
    target = output.resolve()
    if any(target.is_relative_to((root / name).resolve()) for name in WAREHOUSE_FILES) or any(
        path.name.lower() in WAREHOUSE_FILES and path.with_name(SETTINGS).exists()
        for path in (target, *target.parents)
    ):
        raise UsageError(f"{output} is part of a warehouse.", fix=ELSEWHERE)
    if output.is_dir() or not output.parent.is_dir():
        problem = "this is a folder" if output.is_dir() else "its folder does not exist"
        raise UsageError(f"{output}: {problem}.", fix=ELSEWHERE)


def _sources(root: Path) -> list[Path]:
    """Return the files that are loaded or listed as sources, with companions such as sample maps."""
    from warehouse.loaders.sources.listing import FILE_OPTIONS, listed_files, read_loads

    # Thresholds do not matter here, and applicable_options new ones can take long.
    project = dataclasses.replace(read_project(root), filters=stored_filters(read_manifest(root)))
    with reading(project, Listener()) as connection:
        files = [*listed_files(project), *((x.source, x.options) for x in read_loads(connection).current)]
    names = [name for source, options in files for name in (source, *map(options.get, FILE_OPTIONS)) if name]
    paths = [root / Path(name).expanduser() for name in names]
    return [*paths, *(other for path in paths for other in companions(path))]


@contextmanager
def replacing(output: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `output` once it is complete."""
    if output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as file:
            yield file
        return
    target = output.resolve()
    pending = target.with_name(f".warehouse-{os.getpid()}-{os.urandom(4).hex()}.tmp")
    try:
        if target.exists():
            target.open("ab").close()  # renaming alone would override a write protection
        with pending.open("wb") as file:
            yield file
        check_reads()
        if target.exists():
            shutil.copymode(target, pending)
        pending.replace(target)
    except OSError as error:
        raise StoreError(f"{output}: {error.strerror}.", fix=ELSEWHERE) from None
    finally:
        if pending.exists():
            pending.unlink()


@contextmanager
def replacing_all(outputs: list[Path]) -> Iterator[list[BinaryIO]]:
    """Yield files that belong together. No output is replaced before all are written."""
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(output)) for output in outputs]
        yield files
        for file in files:
            file.flush()
