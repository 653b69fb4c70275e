"""Finds the files of genotypes that each hold one chromosome of the same samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from warehouse.errors import InputError
from warehouse.loaders.shared.paths import dataset_name
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.listing import Values

FORMATS = ("vcf", "bcf", "hapmap", "plink")
PREFIX = r"(?:chr(?:omosome|om)?[_.-]?|(?<![a-z])(?:ch|lg|s)(?=\d))"
DEFAULT_NAME = "genotypes"  # if the files are named only by their chromosomes


class Series(NamedTuple):
    """What the files of one dataset have in common."""

    folder: Path
    before: str  # the parts of the name around the chromosome
    after: str
    samples: frozenset[str]

    @property
    def dataset(self) -> str:
        return (
            "_".join(filter(None, (part.strip("._- ") for part in (self.before, self.after)))) or DEFAULT_NAME
        )


def joining_flags(files: Sequence[Candidate]) -> dict[Path, Values]:
    """Return the flags that make one dataset of the new files that differ only in their chromosome.

    The name of each file must hold the chromosome of its first variant, and their samples must be the same.
    """
    files = [*{file.source: file for file in files if file.kind == "genotypes" and not file.replace}.values()]
    new = [file for file in files if not (file.previous or file.options.join or file.withdrawn_as())]
    if not new:
        return {}
    known = [file for file in files if file.previous] + _joined_before(
        new[0], {file.source for file in files}
    )
    folders = {file.path.parent.resolve() for file in new}
    pool = [file for file in (*known, *new) if file.path.parent.resolve() in folders]
    members = defaultdict(list)
    for file in pool if len(pool) > 1 else ():
        if series := _series_of(file):
            members[series].append(file)
    flags: dict[Path, Values] = {}
    taken = {load.options.get("dataset") for load in new[0].loads.current}
    for series, group in members.items():
        if len({dataset_name(file.path) for file in group}) < max(len(group), 2):
            continue
        if dataset := _dataset_of(series, group, taken):
            taken.add(dataset)
            for place, file in enumerate(group):
                if not file.previous:
                    flags[file.path] = {"dataset": dataset} | ({"join": True} if place else {})
    return flags


def _dataset_of(series: Series, group: list[Candidate], taken: set[str | None]) -> str | None:
    """Return the dataset of the files that are loaded, or else a name that no other dataset has."""
    loaded = {file.options.dataset for file in group if file.previous}
    chosen = {file.options.dataset for file in group if file.options.dataset != dataset_name(file.path)}
    if len(loaded | chosen) > 1:
        return None
    names = chosen or [series.dataset, f"{series.folder.name}_{series.dataset}"]
    return next(iter(loaded or (name for name in names if name not in taken)), None)


def _joined_before(new: Candidate, given: set[str]) -> list[Candidate]:
    """Return a file of each dataset that has several, since a new file may continue its series."""
    loads = [load for load in new.loads.current if load.kind == "genotypes"]
    n_files = Counter(load.options["dataset"] for load in loads)
    last = {
        load.options["dataset"]: new.root / load.source
        for load in loads
        if n_files[load.options["dataset"]] > 1 and load.source not in given
    }
    return [Candidate(new.root, path, new.loads, None) for path in last.values() if path.is_file()]


def _series_of(file: Candidate) -> Series | None:
    try:
        if file.format not in FORMATS:
            return None
        samples, chrom = _first_record(file)
    except (InputError, OSError):  # the load reports the error
        return None
    label = re.sub(rf"(?i)^(?:.*{PREFIX})?0*(?=.)", "", chrom)
    name = dataset_name(file.path)
    found = list(re.finditer(rf"(?i)(?:{PREFIX}|(?<![a-z\d]))0*{re.escape(label)}(?![a-z\d])", name))
    if not (label and found):
        return None
    # In panel_v1.chr1, the chromosome is the number that has a prefix.
    match = max(reversed(found), key=lambda match: bool(re.match(f"(?i){PREFIX}", match[0])))
    return Series(file.path.parent.resolve(), name[: match.start()], name[match.end() :], frozenset(samples))


def _first_record(file: Candidate) -> tuple[list[str], str]:
    """Return the samples and the chromosome of the first variant."""
    from warehouse.loaders.genotypes.parse import open_genotypes
    from warehouse.loaders.shared.lines import read_chunks
    from warehouse.loaders.shared.vcf_header import read_header

    if file.format == "vcf":  # this avoids parsing a block of calls
        with closing(read_chunks(file.path, 1, lambda _: None)) as all_chunks:
            header, chunks = read_header(file.path, all_chunks)
            line = next((chunk.lines[0] for chunk in chunks if chunk.lines), b"")
        return header.samples, line.partition(b"\t")[0].decode(errors="replace").strip()
    with open_genotypes(file.path, file.format, file.options, lambda _: None) as opened:
        block = next(filter(None, map(opened.parse, opened.parts)), None)
    return opened.samples, block.sites["chrom"][0].as_py() if block else ""
