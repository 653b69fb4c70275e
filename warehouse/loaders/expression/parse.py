"""Reads an expression matrix, wide or long, and the tissues of its samples."""

import dataclasses
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, listing
from warehouse.loaders.expression.detect import EXPRESSION_FIELDS
from warehouse.loaders.expression.tissues import tissues_by_name, tissues_from_file
from warehouse.loaders.functions.detect import function_roles
from warehouse.loaders.shared.annotation.table import TOTALS, Table, bare_name, open_table
from warehouse.loaders.shared.delimited import detect_separator, split_line
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.table.sheet import Score, Sheet, read_sheet, read_table, sheets_with_header
from warehouse.loaders.shared.table.values import without_missing
from warehouse.loaders.shared.text import HEADER_WITHIN, bounded_lines, is_workbook, open_text
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions

# Columns that featureCounts, Cufflinks, StringTie, RSEM and DESeq2 put beside the samples.
NON_SAMPLE_COLUMNS = re.compile(
    r"chr(om(osome)?)?|start|end|stop|strand|(gene|effective)?length|locus|(gene)?(short)?name|(gene)?(bio)?type"
    r"|(gene|transcript|tss)ids?|reference|coverage|classcode|nearestrefid|basemean"
    rf"|remarks?|notes?|comments?|{TOTALS}"
)
TEST_RESULTS = {"log2foldchange", "logfc", "pvalue", "padj", "fdr", "qvalue"}
SUMMARY_ROWS = r"^(__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous))$"  # of HTSeq and STAR
UNIT = re.compile(r"(?i)(?<![a-z])(log2?|vst|rlog|tpm|fpkm|rpkm|cpm)(?![a-z])")
NEEDED = "Expression needs a column of genes, and a column per sample or the columns sample and value."


@dataclass(frozen=True)
class Expression:
    genes: pl.Series
    values: pl.DataFrame  # a row per gene; a column per sample, named by its number
    samples: list[str]
    tissues: list[str]
    unit: str
    notes: list[Note]


def read_expression(path: Path, options: AnnotationOptions) -> Expression:
    columns = {role: name for role, name in options.column.items() if role != "tissue"}
    table = _open(path, dataclasses.replace(options, column=columns) if options.tissues else options)
    notes = list(table.sheet.notes)
    is_long = "value" in table.roles and ("sample" in table.roles or _has_tissues(table))
    genes, values, samples, tissues = (_long if is_long else _wide)(table, notes)
    is_summary = genes.str.contains(SUMMARY_ROWS)
    if is_summary.any():
        text = f"Left out rows that are summaries, not genes: {listing(genes.filter(is_summary))}."
        notes.append(info("summary_rows", text))
    genes, values = genes.filter(~is_summary), values.filter(~is_summary)
    if empty := [name for name, column in zip(samples, values, strict=True) if not column.count()]:
        raise InputError(f"{path}: the sample {listing(empty)} has no values.", fix="Remove it.")
    if options.tissues:
        tissues = tissues_from_file(Path(options.tissues), samples, options, notes)
    headings = [table.roles["value"]] if is_long else samples
    unit = _unit(path, headings, values, options, notes)
    return Expression(genes, values, samples, tissues or tissues_by_name(samples, notes), unit, notes)


def _open(path: Path, options: AnnotationOptions) -> Table:
    def read(score: Score, fix: str) -> Sheet:
        if is_workbook(path) and sheets_with_header(path, score, options.sheet):
            return read_sheet(path, score, fix, options.sheet)
        with open_text(path, options.sheet) as file:
            lines = bounded_lines(path, file)
            top = _with_corner(list(itertools.islice(lines, HEADER_WITHIN)), score)
            return read_table(path, None, itertools.chain(top, lines), score, fix)

    return open_table(path, options, EXPRESSION_FIELDS, lambda roles: "gene" in roles, NEEDED, read)


def _with_corner(top: list[str], score: Score) -> list[str]:
    """Add a name for the gene column, which R and pandas leave blank or omit from the header."""

    mark = detect_separator(top)
    rows = [split_line(line, mark) for line in top]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    full = [i for i, width in enumerate(widths) if width and 2 * width >= max(widths) and top[i][0] != "#"]
    if len(full) < 2 or any(score([cell.strip() for cell in row]) for row in rows[: full[0] + 1]):
        return top
    header, line = rows[full[0]], top[full[0]]
    if header[0].strip() and len(header) + 1 != len(rows[full[1]]):
        return top
    top[full[0]] = "gene" + mark + (line if header[0].strip() else line.partition(mark)[2])
    return top


def _has_tissues(table: Table) -> bool:
    """Whether the tissue column holds words. A wide matrix may have samples named treatment and counts."""
    return table.text("tissue").str.contains(r"[A-DF-Za-df-z]").any()


def _genes(table: Table) -> pl.Series:
    return table.filled("gene").to_frame().select(bare_name(pl.col("gene"))).to_series()


def _wide(table: Table, notes: list[Note]) -> tuple[pl.Series, pl.DataFrame, list[str], None]:
    sheet = table.sheet
    names = [name for name in sheet.cells.columns if name != table.roles["gene"]]
    if tests := [name for name in names if key(name) in TEST_RESULTS and name not in table.options.attribute]:
        problem = f"{tests[0]} is the result of a test, not a sample's expression"
        fix = "Load the matrix of samples, or skip the column with --attribute NAME."
        raise sheet.error(sheet.header_line, problem, fix)
    roles = function_roles(names, lambda name: without_missing(sheet.column(name)).drop_nulls().to_list())
    skipped = (*roles.values(), *table.options.attribute)
    aside = [name for name in names if NON_SAMPLE_COLUMNS.fullmatch(key(name)) or name in skipped]
    if not (samples := [name for name in names if name not in aside]):
        raise sheet.error(sheet.header_line, "no column holds a sample", NEEDED)
    if aside:
        notes.append(info("columns_not_read", f"These columns are not samples: {listing(aside, 12)}."))
    genes = _genes(table)
    fix = "Keep one row for each gene; add up the rows of its transcripts."
    table.sheet.refuse(~genes.is_first_distinct(), "the gene {} has a second row", fix, genes)
    columns = table.numbers(samples, table.options.decimal)
    return genes, pl.DataFrame({str(i): column for i, column in enumerate(columns)}), samples, None


def _long(table: Table, notes: list[Note]) -> tuple[pl.Series, pl.DataFrame, list[str], list[str] | None]:
    notes += table.unread_note()
    tissue = table.filled("tissue") if "tissue" in table.roles else table.text("tissue")
    rows = pl.DataFrame([_genes(table), tissue, table.text("rep"), table.number("value")])
    named = pl.concat_str("tissue", "rep", separator="_", ignore_nulls=True)
    rows = rows.with_columns(sample=table.filled("sample") if "sample" in table.roles else named)
    is_again = rows.select(~pl.struct("gene", "sample").is_first_distinct()).to_series()
    fix = "Tell replicates apart in a column named sample or rep."
    table.sheet.refuse(is_again, "the gene {} has a second value in one sample", fix, rows["gene"])
    is_moved = rows.select(pl.col("tissue") != pl.first("tissue").over("sample")).to_series()
    fix = "Give each sample its own name."
    table.sheet.refuse(is_moved, "the sample {} is in a second tissue", fix, rows["sample"])
    samples = rows.unique("sample").sort("sample")
    numbers = {name: str(number) for number, name in enumerate(samples["sample"])}
    rows = rows.with_columns(pl.col("sample").replace_strict(numbers))
    wide = rows.pivot("sample", index="gene", values="value")
    tissues = samples["tissue"].to_list() if "tissue" in table.roles else None
    return wide["gene"], wide.select(numbers.values()), list(numbers), tissues


def _unit(
    path: Path, headings: list[str], values: pl.DataFrame, options: AnnotationOptions, notes: list[Note]
) -> str:
    is_negative = any((column < 0).any() for column in values)
    if unit := options.expression_unit:
        if is_negative and unit != "log":
            fix = "Give --expression-unit log for logarithms, or --missing CODE for a code such as -9."
            raise InputError(f"{path}: {unit} cannot be negative.", fix=fix)
        return unit
    in_headings = [{found.lower() for found in UNIT.findall(name)} for name in headings]
    if len({frozenset(found - {"log"}) for found in in_headings}) > 1:  # a sample may be log_phase
        fix = "Keep the columns of one unit, or skip the others with --attribute NAME."
        raise InputError(f"{path}: the columns are in several units.", fix=fix)
    named = set.intersection(*in_headings) or {found.lower() for found in UNIT.findall(path.name)}
    is_whole = all((column == column.floor()).all() for column in values)
    if named & {"log", "log2", "vst", "rlog"}:
        unit, why = "log", "as the names say"
    elif is_negative:
        fix = "Give --expression-unit log if they are logarithms, or --missing CODE for a code such as -9."
        raise InputError(f"{path}: some values are negative.", fix=fix)
    elif len(named) == 1:
        unit, why = named.pop(), "as the names say"
    elif is_whole:
        unit, why = "counts", "because all are whole numbers"
    elif all(re.search("(?i)^(read|raw|expected)?.?counts?$", n) for n in headings) or (
        re.search("(?i)counts?", path.name) and not re.search("(?i)norm", path.name)
    ):
        fix = "Say whether they are normalized already: --expression-unit counts or normalized"
        raise InputError(f"{path}: the values are called counts, but are not whole numbers.", fix=fix)
    else:
        unit, why = "normalized", "because some have decimals"
    notes.append(info("expression_unit", f"The unit is {unit}, {why}. --expression-unit sets another."))
    return unit
