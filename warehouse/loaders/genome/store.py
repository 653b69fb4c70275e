"""Stores a genome's bases, in chunks of one row each."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count
from warehouse.loaders import Request
from warehouse.loaders.shared.limits import past_limit
from warehouse.loaders.shared.reference import assemblies
from warehouse.loaders.shared.reference.chrom_map import check_renaming, read_chrom_map
from warehouse.loaders.shared.reference.fasta import BASES, Header, empty_sequence_error, read_fasta
from warehouse.notes import Note, info
from warehouse.schema.reference_options import ReferenceOptions
from warehouse.store.draft import Draft
from warehouse.store.reference import CHUNK_BASES, WINDOW_BASES

MAX_BASES = 20_000_000_000  # bread wheat has 15 billion
MASKED = bytes.maketrans(b"X-", b"NN")


def store_file(draft: Draft, load_id: int, path: Path, options: ReferenceOptions, _: Request) -> list[Note]:
    names = read_chrom_map(options.chrom_map)
    lengths: dict[Header, int] = {}
    n_like_genes = 0
    with draft.stream("genome_chunks", owner=load_id, rows_per_group=1) as stream:
        for group in _groups(path):
            headers, starts, texts = zip(*group, strict=True)
            chroms = [names.get(header.name, header.name) for header in headers]
            ids = [load_id] * len(group)
            stream.write({"load_id": ids, "chrom": chroms, "start_pos": starts, "bases": texts})
            lengths |= {header: start + len(text) - 1 for header, start, text in group}
            n_like_genes += sum(
                start == 1 and text.startswith("ATG") and text.endswith(("TAA", "TAG", "TGA"))
                for _, start, text in group
            )
    if n_like_genes > max(1, len(lengths) / 2):
        raise InputError(
            f"{path} holds coding sequences, not a genome: most run from ATG to a stop codon.",
            fix="Load the genome's FASTA and its GFF3, which give the coding sequences.",
        )
    notes = check_renaming(path, (header.name for header in lengths), names, options.chrom_map)
    rows = pl.DataFrame(
        [(options.assembly, names.get(h.name, h.name), n, h.description or None) for h, n in lengths.items()],
        {"assembly": pl.String, "chrom": pl.String, "length": pl.Int64, "description": pl.String},
        orient="row",
    )
    draft.append("genome_sequences", rows, load_id=load_id)
    of = f" of the assembly {options.assembly}" if options.assembly else ""
    size = info(
        "genome", f"Genome{of}: {count(len(rows), 'sequence')}, {count(sum(lengths.values()), 'base')}."
    )
    return [size, *notes, *assemblies.settle(draft, load_id, path, "genome", options.assembly)]


def _groups(path: Path) -> Iterator[list[tuple[Header, int, str]]]:
    """Yield chunks in groups of the size that is read at once."""
    group, held, total = [], 0, 0
    for chunk in _chunks(path):
        group.append(chunk)
        held += len(chunk[2])
        if held >= WINDOW_BASES:
            yield group
            group, held, total = [], 0, total + held
            if total > MAX_BASES:
                raise past_limit(path, "the genome", f"{MAX_BASES:,} bases", "Leave out short sequences.")
    if group:
        yield group


def _chunks(path: Path) -> Iterator[tuple[Header, int, str]]:
    header, start, held = None, 1, b""
    for item in itertools.chain(read_fasta(path, BASES, "a base"), [Header(0, "", "")]):  # ends the last one
        if header and isinstance(item, bytes):
            held += item.translate(MASKED)
            whole = len(held) - len(held) % CHUNK_BASES
            for at in range(0, whole, CHUNK_BASES):
                yield header, start + at, held[at : at + CHUNK_BASES].decode()
            start, held = start + whole, held[whole:]
        elif isinstance(item, Header):
            if header and held:
                yield header, start, held.decode()
            elif header and start == 1:
                raise empty_sequence_error(path, header)
            header, start, held = item, 1, b""
