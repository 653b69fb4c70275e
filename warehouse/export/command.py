"""Runs `warehouse export`."""

import dataclasses
import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from warehouse.errors import DataError, UsageError, count, listing
from warehouse.execution.progress import Listener
from warehouse.export import choices, gwas_ssf, newick, plink, wide_blups
from warehouse.export.bgzf import write_text
from warehouse.export.options import ExportOptions, format_for, refuse_others
from warehouse.export.panel import choose_panel
from warehouse.export.stale import column_caveats, runs_behind, stale_warnings
from warehouse.export.tables import write_file
from warehouse.export.target import check_target, replacing
from warehouse.loaders.shared.conditions import first_column
from warehouse.loaders.shared.paths import plain_name
from warehouse.notes import Note, warning
from warehouse.runs.options import known_accession_names
from warehouse.schema.options import build
from warehouse.store import readonly
from warehouse.store.catalog import Connection, identifier
from warehouse.store.project import Project, read_project
from warehouse.store.session import reading

SAMPLE_OPTIONS = ("dataset", "accessions", "all_samples")


@dataclass(frozen=True)
class Job:
    project: Project
    connection: Connection
    what: Sequence[str]
    output: Path
    form: str
    options: ExportOptions
    listener: Listener
    notes: list[Note] = dataclasses.field(default_factory=list)

    def warn_if_stale(self, run_ids: Iterable[int]) -> None:
        self.notes.extend(stale_warnings(self.project, self.connection, set(run_ids)))

    def save(self, text: str) -> None:
        with replacing(self.output) as file:
            write_text(self.output, file, text.encode(), bytes, [])


def export(
    root: Path, what: str | Sequence[str], output: Path, given: Mapping[str, Any], listener: Listener
) -> list[Path]:
    """Export one subject of `EXPORTERS`, such as `genotypes`, or views and queries. Return the files."""
    what, output = [what] if isinstance(what, str) else list(what), output.expanduser()
    if not what or (len(what) > 1 and EXPORTERS.keys() & set(what)):
        raise UsageError(f"Export one of {listing(EXPORTERS, 10)}, or else views and queries.")
    subject = what[0] if what[0] in EXPORTERS else "tables"
    given = {name: value for name, value in given.items() if value is not None}
    accessions = given.pop("accessions", None)
    form = format_for(subject, output, build(ExportOptions, given, "export").format)
    files = [output]
    if subject == "gwas" or (subject, form) == ("genotypes", "plink"):
        files = (gwas_ssf if subject == "gwas" else plink).files_of(output)
    check_target(root, *files)
    project = read_project(root)
    with reading(project, listener) as connection:
        if accessions is not None:
            given["accessions"] = known_accession_names(connection, accessions)
        job = Job(project, connection, what, output, form, build(ExportOptions, given, "export"), listener)
        if isinstance(accessions, str):
            query = "select distinct run_id from accession_lists where list = ? and run_id is not null"
            job.warn_if_stale(first_column(connection, query, accessions))
        content = EXPORTERS.get(subject, _tables)(job)
    listener.report(list(dict.fromkeys(job.notes)), f"Wrote {listing(files)}: {content}.")
    return files


def _genotypes(job: Job) -> str:
    refuse_others(job.options, "genotypes", *SAMPLE_OPTIONS, "region", "all_variants")
    panel = choose_panel(job.connection, job.project.filters, job.options, job.listener, job.notes)
    query, dataset = "select run_id from imputations where dataset = ?", panel.dataset["dataset"]
    job.warn_if_stale(first_column(job.connection, query, dataset))
    panel = importlib.import_module(f"warehouse.export.{job.form}").write(panel, job.output)
    samples = count(len(panel.samples), "sample" if job.options.all_samples else "accession")
    return f"{count(len(panel.variants), 'variant')} and {samples} of {dataset}"


def _gwas(job: Job) -> str:
    refuse_others(job.options, "gwas", "dataset", "trait", "name", "region")
    summary = gwas_ssf.choose_result(job.connection, job.options)
    job.warn_if_stale([summary["run_id"]])
    n = gwas_ssf.write(job.connection, summary, job.options.region, job.output, job.notes)
    return f"{count(n, 'SNP')} tested against {summary['trait']}"


def _wide_blups(job: Job) -> str:
    sample_options = SAMPLE_OPTIONS if job.form == "gemma" else ("accessions",)
    refuse_others(job.options, f"wide_blups as {job.form}", "trait", "name", "value", *sample_options)
    blups = wide_blups.choose_blups(job.connection, job.options, job.notes)
    job.warn_if_stale(blups["run_id"])
    wide = wide_blups.to_wide(blups, job.options)
    if job.form in wide_blups.PROGRAMS:
        job.save(wide_blups.for_program(job.connection, wide, job.form, job.options, job.notes))
    else:
        write_file({"wide_blups": job.connection.from_arrow(wide.to_arrow())}, job.form, job.output)
    nouns = {"deregressed": "deregressed BLUPs", "adjusted_mean": "adjusted means"}
    value = nouns.get(job.options.value or "", "BLUPs")
    return f"{value} of {count(blups['trait'].n_unique(), 'trait')} and {count(len(wide), 'accession')}"


def _newick(job: Job) -> str:
    kind, noun = job.what[0], "accession"
    refuse_others(job.options, kind, *(("name", "method") if kind == "phylogeny" else ("name",)))
    nodes = newick.choose_nodes(job.connection, kind, job.options)
    if quoted := [name for name in nodes["accession"].drop_nulls() if "'" in name]:
        text = f"The R package ape reads names that contain a quote as NA: {listing(quoted)}."
        job.notes.append(warning("quoted_names", text))
    job.warn_if_stale(nodes["run_id"])
    job.save(newick.newick(nodes))
    if kind == "phylogeny":
        kind, noun = f"{nodes['method'][0]} tree", "sequence"
    return f"the {kind} {nodes['name'][0]}, of {count(nodes['accession'].count(), noun)}"


def _sequences(job: Job) -> str:
    from warehouse.export import fasta

    refuse_others(job.options, "sequences", "name", "accessions", "molecule")
    connection, options = job.connection, job.options
    rows = choices.one_result(connection, "set of sequences", "sequences", "gene_sequences", options.name)
    chosen = choices.of_accessions(connection.from_arrow(rows.to_arrow()), options.accessions, job.notes)
    rows = pl.DataFrame(chosen).sort("accession", pl.col("haplotype").str.len_bytes(), "haplotype")
    is_protein = plain_name(job.output).suffix.lower() == ".faa"
    molecule = job.options.molecule or ("protein" if is_protein else "cds")
    job.warn_if_stale(rows["run_id"])
    job.save(fasta.sequences_text(rows, molecule, job.notes))
    noun = "coding sequence" if molecule == "cds" else molecule
    return f"{count(len(rows), noun)} of {rows['transcript'][0]}"


def _alignment(job: Job) -> str:
    from warehouse.export import fasta

    refuse_others(job.options, "alignment", "name")
    rows = choices.one_result(job.connection, "alignment", "phylogeny", "alignments", job.options.name)
    rows = rows.sort("label")
    job.warn_if_stale(rows["run_id"])
    job.save(fasta.fasta_text(rows["label"], rows["aligned"], job.notes))
    return f"the alignment {rows['name'][0]}, of {count(len(rows), 'sequence')}"


def _tables(job: Job) -> str:
    if len(job.what) > 1 and job.form != "xlsx":
        raise UsageError("Only a workbook holds several tables.", fix="Export to .xlsx, or one at a time.")
    views = first_column(job.connection, "show tables")
    queries = {}
    for number, item in enumerate(job.what, 1):
        if item in views or len(item.split()) == 1:
            view = choices.exact_name(item, [*views, *EXPORTERS], "view")
            queries[view] = f"from {identifier(view)}"
        else:
            queries[f"query {number}" if len(job.what) > 1 else "query"] = item
    run_ids = runs_behind(job.connection, list(queries.values()), job.options)
    job.warn_if_stale(run_ids)
    try:
        for sql in queries.values():
            readonly.check(job.connection, sql)
        sheets = {name: job.connection.sql(sql) for name, sql in queries.items()}
        refuse_others(
            job.options, "tables without such a column", *choices.applicable_options(list(sheets.values()))
        )
        sheets = {name: choices.apply_options(rows, job.options, job.notes) for name, rows in sheets.items()}
        write_file(sheets, job.form, job.output)
    except duckdb.IOException:
        raise
    except duckdb.Error as error:
        raise DataError(str(error), fix="To list the views: warehouse tables") from None
    if run_ids:
        job.notes.extend(column_caveats({name for rows in sheets.values() for name in rows.columns}))
    return listing(queries, 20)


EXPORTERS = {
    "genotypes": _genotypes,
    "gwas": _gwas,
    "wide_blups": _wide_blups,
    "tree": _newick,
    "dendrogram": _newick,
    "phylogeny": _newick,
    "sequences": _sequences,
    "alignment": _alignment,
}
