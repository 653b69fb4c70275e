"""Reads plot records, wide or long, and tables of one value per accession."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from warehouse.errors import InputError, count, listing, suggestion
from warehouse.loaders.phenotypes import wide
from warehouse.loaders.phenotypes.columns import Columns, filled_cells
from warehouse.loaders.phenotypes.doubts import Judge
from warehouse.loaders.phenotypes.headings import is_measure
from warehouse.loaders.phenotypes.markers import refuse_markers
from warehouse.loaders.phenotypes.measurements import Known as Known
from warehouse.loaders.phenotypes.measurements import read_observations
from warehouse.loaders.phenotypes.summary import (
    account_for_rows,
    count_repeats,
    describe_columns,
    magic_code_warnings,
)
from warehouse.loaders.shared.ambiguity import Flags
from warehouse.loaders.shared.paths import plain_name
from warehouse.loaders.shared.table import mapping
from warehouse.loaders.shared.table import roles as column_roles
from warehouse.loaders.shared.table.content import Rows, groups_of
from warehouse.loaders.shared.table.design import (
    PART_OF_PLOT,
    PLOT_COLUMNS,
    TRIAL,
    RepeatedPlotError,
    one_spelling,
    read_design,
    repeat_warnings,
)
from warehouse.loaders.shared.table.exports import Export, export_of, field_name
from warehouse.loaders.shared.table.readings import DECLARED, record
from warehouse.loaders.shared.table.roles import match_names
from warehouse.loaders.shared.table.sheet import Sheet, where
from warehouse.loaders.shared.table.traits import CONSTANT, TEXT, TREATMENT, is_label, is_text, name_traits
from warehouse.loaders.shared.table.values import MISSING_CODES, looks_numeric, without_missing
from warehouse.loaders.synonyms.parse import Pair, listed_pairs
from warehouse.loaders.trials.parse import facts_beside_plots
from warehouse.notes import Note, info, warning
from warehouse.schema.table_options import TableOptions
from warehouse.text.spelling import composed

MEDIA = r"(?i)^(content|file)://|\.(jpe?g|png|mp[34]|wav|3gp|m4a)$"
# A table without numbers describes accessions if it has this many rows, and is too narrow for genotypes.
MIN_DESCRIBED, MAX_DESCRIPTORS = 10, 20
ATTRIBUTES = pl.Schema({"plot_id": pl.Int64, "attribute": pl.String, "value": pl.String})


@dataclass(frozen=True)
class Phenotypes:
    sheet: Sheet
    plots: pl.DataFrame
    attributes: pl.DataFrame
    traits: pl.DataFrame
    observations: pl.DataFrame
    facts: pl.DataFrame  # of whole trials
    rows: pl.DataFrame  # each line's plot and plant and, in a long table, its trait
    ids: pl.DataFrame  # each plot's `id` in each `column` that may identify it in a layout
    columns: set[str]  # the table's traits, including those without values
    readings: dict[str, tuple[str, str]]  # what each column is read as, and why
    synonyms: list[Pair]
    export: Export | None
    has_global_ids: bool
    names_trial: bool
    file_trial: str | None  # the trial's name, if it comes from the file's name
    notes: list[Note]
    is_placed: bool = False  # whether it was matched to a stored trial that no column names

    @property
    def has_accessions(self) -> bool:
        return self.plots["accession"].null_count() < len(self.plots)

    def where(self, plot_id: int) -> str:
        return where(self.sheet.path, self.sheet.name, min(self.rows.filter(plot_id=plot_id)["line"]))


def read_phenotypes(
    path: Path, options: TableOptions, known: Known, trial: str | None = None, *, use_layouts: bool = True
) -> Phenotypes:
    """Read a table. If it does not name its trial, the name is `trial` or else comes from the file's name."""
    column_roles.check_roles(options.column)
    has_layouts = use_layouts and bool(known.labels["trial_name"])
    sheet, options = mapping.open_table(path, options, has_layouts)
    record(sheet, {})
    refuse_markers(sheet, options)
    is_field_book = column_roles.is_field_book(sheet.cells.columns) or bool(field_name(path))
    declared = match_names([*options.numeric, *options.ordinal, *options.categorical], sheet.cells.columns)
    covariates = [name for name in mapping.tassel_covariates(sheet) if name not in declared]
    as_text = [column_roles.find_column(sheet, name) for name in (*options.attribute, *options.synonyms)]
    columns = Columns()
    columns.add(as_text, "attribute", DECLARED)
    columns.add(covariates, "attribute", "a covariate or factor of TASSEL")
    namesakes = set(column_roles.traits_named_like_roles(sheet)) - columns.readings.keys() - declared
    namesakes -= match_names(options.column.values(), sheet.cells.columns)
    columns.add(namesakes, "trait", "its values")
    treatments = {new for new in options.rename.values() if new.startswith("treatment")}
    reserved = declared | treatments | columns.readings.keys()
    roles = column_roles.assign_roles(
        sheet, options.column, reserved, options.constant, is_export=is_field_book, has_layouts=has_layouts
    )
    columns.add_roles(roles, options.column)
    record(file_sheet := sheet, columns.readings)
    export = export_of(sheet, options.cumulative)
    sheet, roles = mapping.with_constants(sheet, roles, options.constant)
    n_rows = len(sheet.lines)
    sheet = _named_rows(sheet, roles, options)

    default_trial = field_name(path) or plain_name(path).stem
    all_sheets = mapping.plot_sheets(path, options, False) if options.sheet else []
    is_one_of_several = sheet.name in all_sheets and len(all_sheets) > 1
    default_trial = trial or composed(f"{default_trial} {sheet.name}" if is_one_of_several else default_trial)
    design_with = functools.partial(
        read_design,
        sheet,
        date_format=options.date_format,
        known=known.labels,
        default_trial=default_trial,
        is_one_of_several=is_one_of_several,
    )

    def is_valid(further: Mapping[str, str]) -> bool:
        try:
            return roles.keys().isdisjoint(further) and not design_with({**roles, **further}).is_empty()
        except InputError:
            return False

    judge = Judge(Rows(sheet, roles), is_valid, columns.readings)
    others = [name for name in sheet.cells.columns if name not in roles.values()]
    undecided = [name for name in others if name not in columns.readings]
    try:
        design = design_with(roles)
    except RepeatedPlotError:
        judge.check_clash([name for name in undecided if name not in declared])
        raise

    rows = design.select("plot_id", "unit", "line")
    numbers: dict[str, pl.Series] = {}  # the columns that are not among `measured`
    if "trait" in roles:
        columns.add(others, "attribute", "beside a long table")
        columns.sort_factors(
            filled_cells(sheet, [name for name in undecided if not is_label(name, [])]), judge
        )
        names = _long_traits(sheet, roles, options)
        headers = names.drop_nulls().unique().sort().to_list()
        measured = _long_cells(sheet, names, roles, options)
    else:
        numbers = {} if is_field_book else wide.plain_numbers(sheet, undecided, options, known)
        columns.add(wide.continuous_columns(numbers, design) if numbers else [], "trait", "numbers that vary")
        undecided = [name for name in others if name not in columns.readings or name in namesakes]
        headers, cells = others, filled_cells(sheet, undecided, options.missing)
        columns.classify(cells, design, judge, declared | namesakes, known.traits)
        numbers = {name: numbers[name] for name in columns.of("trait") if name in numbers}
        wanted = columns.of("trait").keys() - numbers.keys()
        measured = _stacked({name: cells[name] for name in cells if name in wanted}, "trait", "text")
        measured = measured.drop_nulls("text")
    record(file_sheet, columns.readings)
    attributes = columns.of("attribute")
    notes = repeat_warnings(design, list(map(sheet.column, columns.all_treatments(sheet)))) + columns.notes
    _check_declared(sheet, options, headers)
    measured = _without_infinities(measured, sheet, notes)
    measured = measured.hstack(
        design.select(
            "plot_id", "level", "unit", "date", "line", trial=groups_of(len(design), design.select(TRIAL))
        )[measured["index"]]
    )
    names_and_ids = name_traits(headers, known.traits)
    named = {header: name for header, (name, _) in names_and_ids.items()}
    remarks = pl.DataFrame(schema=ATTRIBUTES)
    if "trait" in roles:
        rows = rows.with_columns(trait=names.replace(named))
        measured, remarks = _without_remarks(measured, options, known, notes)
    if measured.is_empty() and not (covariates or numbers):
        _check_without_traits(sheet, roles, design, attributes)
    number_options = dataclasses.replace(options, decimal=".") if numbers else options
    traits, observations = read_observations(sheet, measured, number_options, known, is_field_book, notes)
    n_repeats = count_repeats(observations) + wide.count_repeats(numbers, design)
    if numbers:
        traits, observations = wide.with_numbers(traits, observations, numbers, names_and_ids, design)
    facts = facts_beside_plots(sheet, design, list(attributes), options, notes)
    notes = [*sheet.notes, *account_for_rows(n_rows, design, observations, n_repeats), *notes]
    notes += describe_columns(roles, traits["trait"], attributes, columns.of("empty"))
    is_unnamed = design.select(
        (pl.col("trial_name") == default_trial).all(ignore_nulls=False)
        & pl.all_horizontal(pl.col("location", "year", "season").is_null().all())
    ).item()
    return Phenotypes(
        sheet=sheet,
        plots=design.unique("plot_id", keep="first", maintain_order=True).select("plot_id", *PLOT_COLUMNS),
        attributes=pl.concat([remarks, _attribute_rows(sheet, design, columns, options.missing)]).unique(
            ["plot_id", "attribute"], keep="first", maintain_order=True
        ),
        traits=traits,
        observations=observations,
        facts=facts,
        rows=rows,
        ids=_layout_ids(sheet, design, roles, is_field_book),
        columns={*traits["trait"], *(name for header, name in named.items() if header not in attributes)},
        readings=columns.readings,
        synonyms=_synonyms(sheet, roles, options),
        export=export,
        has_global_ids=column_roles.key(roles.get("plot", "")) == "observationunitdbid",
        names_trial="trial" in roles,
        file_trial=default_trial if is_unnamed and "trial" not in roles else None,
        notes=notes + magic_code_warnings(observations),
    )


def _check_without_traits(
    sheet: Sheet, roles: dict[str, str], design: pl.DataFrame, attributes: dict[str, str]
) -> None:
    """Refuse a table without measurements, unless it is a layout or describes each accession once."""
    has_blocks = bool({"rep", "block"} & roles.keys()) and CONSTANT not in attributes.values()
    if has_blocks or "plot" in roles or {"row", "col"} <= roles.keys():
        return
    problem = "no column holds measurements" + "".join(
        f"; {name} is an attribute ({why})" for name, why in list(attributes.items())[:8]
    )
    fix = (
        "A trait is a column of numbers that vary. Declare others with --numeric or --categorical. "
        "If the table describes accessions, give --format passports."
    )
    texts = [name for name, why in attributes.items() if why == TEXT]
    if not attributes or (design["level"] != "accession").any() or CONSTANT in attributes.values():
        raise sheet.error(sheet.header_line, problem, fix)
    is_long_list = len(design) >= MIN_DESCRIBED and len(attributes) <= MAX_DESCRIPTORS
    if any(map(is_measure, attributes)) or not is_long_list:
        readings: dict[str, Flags] = {"It describes accessions": {"format": "passports"}}
        if 0 < len(texts) <= MAX_DESCRIPTORS:
            readings["Its columns of words are traits"] = {"categorical": texts}
        raise sheet.doubt(problem, readings, fix)


def _synonyms(sheet: Sheet, roles: dict[str, str], options: TableOptions) -> list[Pair]:
    """In a table of measurements, NA and similar codes mean missing."""
    if "accession" not in roles:
        return []
    return listed_pairs(sheet, roles["accession"], options.synonyms, (*MISSING_CODES, *options.missing))


def _layout_ids(
    sheet: Sheet, design: pl.DataFrame, roles: dict[str, str], is_field_book: bool
) -> pl.DataFrame:
    key, names = column_roles.key, sheet.cells.columns
    columns = {key(roles["plot"]): design["plot"]} if "plot" in roles else {}
    for name in names:
        is_first = is_field_book and name == names[0] and name not in roles.values()
        if key(name) not in columns and (key(name) in column_roles.PLOT_ID_NAMES or is_first):
            columns[key(name)] = sheet.column(name).str.replace(PART_OF_PLOT, "")
    frames = [design.select("plot_id", column=pl.lit(name), id=ids) for name, ids in columns.items()]
    return pl.concat(frames).drop_nulls().unique() if frames else pl.DataFrame()


def _check_declared(sheet: Sheet, options: TableOptions, names: list[str]) -> None:
    for name in (*options.numeric, *options.ordinal, *options.categorical):
        if not match_names([name], names):
            fix = suggestion(name, names, "traits")
            raise sheet.error(sheet.header_line, f"there is no trait {name!r}", fix)


def _named_rows(sheet: Sheet, roles: dict[str, str], options: TableOptions) -> Sheet:
    """Drop rows without an accession, such as filler plots. Refuse them if they hold a number."""
    identity = roles.get("accession") or roles["plot"]
    unnamed = sheet.column(identity).is_null()
    has_number = unnamed.filter(unnamed).not_()
    for name in sheet.cells.columns if len(has_number) else ():
        if name == roles.get("value") or not (name in roles.values() or is_label(name, sheet.cells.columns)):
            cells = sheet.column(name).filter(unnamed)
            has_number |= looks_numeric(without_missing(cells, options.missing)).fill_null(False)
    if has_number.any() or unnamed.all():
        line = sheet.lines.filter(unnamed)[has_number.arg_max() or 0]
        fix = "Fill it in, or remove the row if it is a note or a total."
        raise sheet.error(line, f"{identity} is empty", fix)
    return sheet.filter(~unnamed) if unnamed.any() else sheet


def _stacked(columns: dict[str, pl.Series], name: str, cell: str) -> pl.DataFrame:
    """Return a row per cell, with its row's `index` and its column's name."""
    cells = pl.concat([pl.Series("cell", [], pl.String), *columns.values()]).alias(cell)
    height, number = len(cells) // max(len(columns), 1) or 1, pl.row_index()
    names = pl.lit(pl.Series(list(columns), dtype=pl.String)).gather(number // height)
    return cells.to_frame().with_columns((number % height).alias("index"), names.alias(name))


def _long_traits(sheet: Sheet, roles: dict[str, str], options: TableOptions) -> pl.Series:
    names = sheet.column(roles["trait"]).str.replace_all(r"\s+", " ")
    if options.rename:
        names = names.replace(mapping.new_names(names.drop_nulls().unique().to_list(), options.rename))
    return one_spelling(names)


def _long_cells(sheet: Sheet, names: pl.Series, roles: dict[str, str], options: TableOptions) -> pl.DataFrame:
    cells = without_missing(sheet.column(roles["value"]), options.missing)
    measured = pl.DataFrame({"text": cells, "trait": names}).with_row_index().drop_nulls("text")
    if len(unnamed := measured.filter(pl.col("trait").is_null())):
        raise sheet.error(sheet.lines[unnamed["index"][0]], f"{roles['trait']} is empty", "Name the trait.")
    return measured


def _without_infinities(measured: pl.DataFrame, sheet: Sheet, notes: list[Note]) -> pl.DataFrame:
    """After a division by zero, R and pandas write Inf, and Excel #DIV/0!. These are not measurements."""
    is_infinite = measured["text"].str.contains(r"(?i)^([-+]?inf(inity)?|#DIV/0!)$")
    by_trait = measured.filter(is_infinite).group_by("trait").agg(pl.len(), pl.min("index"))
    for trait, n, index in by_trait.sort("trait").rows():
        place = f"in {count(n, 'cell')} (first on line {sheet.lines[index]})"
        notes.append(
            warning(
                "infinite_values",
                f"{trait} is infinite or divided by zero {place}. These are treated as missing.",
            )
        )
    return measured.filter(~is_infinite)


def _without_remarks(
    measured: pl.DataFrame, options: TableOptions, known: Known, notes: list[Note]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a long table's measurements and, as attributes, its notes and the names of its photos."""
    headers = measured["trait"].unique(maintain_order=True).to_list()
    traits = match_names([*options.numeric, *options.ordinal, *options.categorical, *known.traits], headers)
    media = set(measured.filter(pl.col("text").str.contains(MEDIA))["trait"].unique())
    possible = [h for h in headers if h not in traits and (h in media or is_label(h, []))]
    remarks = [header for header in possible if is_text(measured.filter(trait=header)["text"])]
    if remarks:
        notes.append(info("attributes", f"Attributes (notes and media): {listing(remarks, 40)}."))
    is_remark = pl.col("trait").is_in(remarks)
    groups = measured.filter(is_remark).group_by("plot_id", attribute="trait")
    return measured.filter(~is_remark), groups.agg(value=pl.col("text").str.join("; "))


def _attribute_rows(
    sheet: Sheet, design: pl.DataFrame, read: Columns, codes: tuple[str, ...]
) -> pl.DataFrame:
    """Return each row's attributes. Rows of plots come first, so that they override rows of plants."""
    reasons = read.of("attribute") | dict.fromkeys(read.treatments, TREATMENT)
    columns = filled_cells(sheet, list(reasons))
    if codes:  # a covariate may be missing as -9, but entry 99 and treatment 0 are real values
        names = [name for name, why in reasons.items() if why != TREATMENT and not is_label(name, [])]
        columns |= filled_cells(sheet, names, codes)
    columns |= {spare: columns[name] for name, spare in read.treatments.items()}
    cells = _stacked(columns, "attribute", "value").drop_nulls("value")
    cells = cells.hstack(design.select("plot_id", is_part=pl.col("unit").is_not_null())[cells["index"]])
    return cells.sort("is_part", maintain_order=True).select(ATTRIBUTES.names())
