"""Sets measurements or samples aside with a reason, and takes them back."""

import datetime
from pathlib import Path
from typing import Any

import polars as pl

from warehouse.analytics.results import OUTLIER_VIEWS
from warehouse.commands.sql import run_query
from warehouse.errors import DataError, UsageError, count, listing, suggestion
from warehouse.execution.progress import Listener
from warehouse.runs.records import title_of
from warehouse.schema.columns import columns_of
from warehouse.schema.scope import Scope
from warehouse.schema.tables.decisions import Exclusion
from warehouse.store import provenance
from warehouse.store.catalog import Connection, identifier
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame
from warehouse.store.project import Project, read_project
from warehouse.store.run_inputs import imputed_datasets
from warehouse.store.session import writing
from warehouse.text.spelling import composed, match_name

QUERIED = {"plot_id": "bigint", "trait": "varchar", "unit": "varchar", "date": "date"}


def exclude(root: Path, scope: Scope, reason: str, listener: Listener) -> int:
    """Return the number of the new exclusion."""
    given = {name: value for name, value in vars(scope).items() if value not in (None, (), False)}
    _check_call(set(given), reason)
    queried = _queried(root, scope.sql, listener) if scope.sql else None
    project = read_project(root)
    messages: list[str] = []
    with writing(project, listener) as draft:
        if queried is not None:
            rows = queried
        elif scope.outliers:
            rows, messages = _outliers(project, draft.connection, scope)
        elif scope.sample:
            rows = pl.DataFrame([_sample(draft.connection, name, scope.dataset) for name in scope.sample])
        else:
            rows = pl.DataFrame([_rule(draft.connection, scope)])
        words = ", ".join(
            k if v is True else f"{k} {listing(v, 20) if isinstance(v, tuple) else v}"
            for k, v in given.items()
        )
        rows = rows.with_columns(scope=pl.lit(words), reason=pl.lit(reason), decided_at=provenance.now())
        absent = {column.name for column in columns_of(Exclusion)} - {*rows.columns, "exclusion_id"}
        number = draft.next_number("exclusions", "exclusion_id")
        nulls = (pl.lit(None, pl.String).alias(name) for name in absent)
        draft.append("exclusions", rows.with_columns(nulls).cast({pl.Null: pl.String}), exclusion_id=number)
        if not (matched := _matched(draft.connection, number)):
            raise DataError(
                f"Nothing matches {words}.", fix="Look the rows up in `observations` or `samples`."
            )
        messages += _follow(draft, number, listener)
    listener.say(
        f"Exclusion {number} sets aside {matched}. To take it back: warehouse exclude --restore {number}"
    )
    for message in messages:
        listener.say(message)
    return number


def restore(root: Path, number: int, listener: Listener) -> None:
    with writing(read_project(root), listener) as draft:
        states = dict(draft.connection.execute("select exclusion_id, is_current from exclusions").fetchall())
        if not states.get(number):
            problem = "has been taken back already" if number in states else "does not exist"
            raise DataError(f"Exclusion {number} {problem}.", fix="`warehouse exclude` alone lists them.")
        matched = _matched(draft.connection, number)
        draft.append_row("restorations", {"exclusion_id": number, "restored_at": provenance.now()})
        messages = _follow(draft, number, listener)
    for message in [f"Took back exclusion {number}, which set aside {matched or 'nothing'}.", *messages]:
        listener.say(message)


def _check_call(given: set[str], reason: str) -> None:
    if not given - {"dataset"}:
        raise UsageError("Nothing is named to exclude.", fix="Give --trial, --plot, --sample or the like.")
    if "name" in given and "outliers" not in given:
        raise UsageError("--name names a result of `describe`.", fix="Give it with --outliers.")
    if "outliers" in given and (others := given - {"outliers", "trait", "trial", "name"}):
        fix = "Narrow the outliers with --trait or --trial, or choose from the view `outliers` with --sql."
        raise UsageError(f"--outliers does not go with --{' or --'.join(sorted(others))}.", fix=fix)
    if ("sql" in given and len(given) > 1) or (
        given & {"sample", "dataset"} and given - {"sample", "dataset"}
    ):
        fix = "Exclude measurements, samples and the rows of a query in separate calls."
        raise UsageError(f"--{' and --'.join(sorted(given))} do not go together.", fix=fix)
    if not reason.strip():
        raise UsageError("An exclusion needs a reason.", fix='Give one, such as --reason "flooded".')


def _queried(root: Path, sql: str, listener: Listener) -> pl.DataFrame:
    with run_query(root, sql, None, listener) as relation:
        spelt = {name.lower(): identifier(name) for name in relation.columns}
        kinds = QUERIED if "plot_id" in spelt else {"dataset": "varchar", "sample": "varchar"}
        if "plot_id" not in spelt and not spelt.keys() >= kinds.keys():
            raise UsageError("The query gives neither plot_id, nor dataset and sample.")
        columns = (f"{spelt[name]}::{kind} as {name}" for name, kind in kinds.items() if name in spelt)
        rows = pl.DataFrame(relation.project(", ".join(columns)).distinct())
    # A null would match everything.
    rows = rows.drop_nulls([name for name in rows.columns if name not in ("unit", "date")])
    return rows.with_columns(is_exact={"unit", "date"} <= set(rows.columns))


def _outliers(project: Project, connection: Connection, scope: Scope) -> tuple[pl.DataFrame, list[str]]:
    """Return the plots and traits with the verdict `outlier`, and a word on the flags that are left."""
    from warehouse.runs.runner import Runner

    ((analysis, view),) = OUTLIER_VIEWS.items()
    name = scope.name or project.analyses.get(analysis, {}).get("name", "default")
    runs = frame(connection, "from runs where is_current").filter(analysis=analysis, name=name)
    flags = frame(connection, f"from {view}").filter(name=name)
    if scope.trait:
        trait = _one(scope.trait, frame(connection, "from traits")["trait"].to_list(), "trait")
        runs, flags = runs.filter(trait=trait), flags.filter(trait=trait)
    if runs.is_empty():
        title = title_of({"analysis": analysis, "trait": scope.trait, "name": name})
        raise DataError(
            f"There is no result of {title}.", fix=f"Flag outliers first: warehouse run {analysis}"
        )
    runner = Runner(project, Listener(), connection)
    if stale := [trait for trait in runs["trait"].sort() if runner.why_stale(analysis, trait, name)]:
        fix = f"Run `warehouse refresh`, and look at the view `{view}` again. Nothing was excluded."
        raise DataError(f"The flags of {listing(stale)} are stale, as the data or options changed.", fix=fix)
    if scope.trial:
        flags = flags.filter(trial=_trial(frame(connection, "from stored.placed_plots"), scope.trial))
    clear, left = flags.filter(verdict="outlier"), []
    if n_left := len(flags) - len(clear):
        left = [
            f"Kept {count(n_left, 'flagged value')} with the verdict undecided or unreplicated. "
            "Check the field book, then choose from the view `outliers` with --sql."
        ]
    if clear.is_empty():
        raise DataError(
            "No plot has the verdict outlier.", fix="".join(left) or "There is nothing to exclude."
        )
    return clear.select("plot_id", "trait", is_exact=False), left


def _trial(plots: pl.DataFrame, name: str) -> str:
    spanned = plots.filter(trial_name=composed(name))["trial"].unique().sort()
    if len(spanned) > 1 and name not in spanned:  # one without a year or location has the bare name
        raise DataError(f"{name} is several trials.", fix=f"Name one: {listing(spanned, 20)}.")
    return _one(name, plots["trial"].drop_nulls().unique().sort().to_list(), "trial")


def _one(name: str, known: list[str], noun: str) -> str:
    if (found := match_name(name, known)) is None:
        raise DataError(f"There is no {noun} {name!r}.", fix=suggestion(name, known, f"{noun}s"))
    return found


def _sample(connection: Connection, name: str, dataset: str | None) -> dict[str, str]:
    samples = frame(connection, "select dataset, sample, accession from samples order by all")
    if dataset:
        samples = samples.filter(dataset=_one(dataset, samples["dataset"].to_list(), "dataset"))
    else:
        samples = samples.filter(~pl.col("dataset").is_in(list(imputed_datasets(connection))))
    if name not in samples["sample"] and len(own := samples.filter(accession=name)):
        raise DataError(f"{name} is an accession.", fix=f"Its samples are: {listing(own['sample'], 20)}.")
    found = samples.filter(sample=_one(name, samples["sample"].to_list(), "sample"))
    if len(found) > 1:
        raise DataError(f"{name} is in the datasets {listing(found['dataset'])}.", fix="Give --dataset.")
    return found.drop("accession").row(0, named=True)


def _rule(connection: Connection, scope: Scope) -> dict[str, Any]:
    """A trial is kept by its name, location, year and season, as its label changes when the name recurs."""
    rule: dict[str, Any] = {}
    plots = frame(connection, "from stored.placed_plots")
    if scope.trial:
        plots = plots.filter(trial=_trial(plots, scope.trial))
        rule |= plots.select("trial_name", "location", "year", "season").row(0, named=True)
    if scope.accession:
        main = dict(connection.execute("select synonym, accession from synonyms").fetchall())
        name = main.get(composed(scope.accession), scope.accession)
        rule["accession"] = _one(name, plots["accession"].unique().sort().to_list(), "measured accession")
        plots = plots.filter(accession=rule["accession"])
    if scope.plot:
        plots = plots.filter(plot=_one(scope.plot, plots["plot"].drop_nulls().to_list(), "plot"))
        if len(plots) > 1:
            problem = (
                f"{len(plots):,} plots are called {scope.plot!r}, in {listing(sorted(set(plots['trial'])))}."
            )
            raise DataError(problem, fix="Add --trial or --accession, or choose by plot_id with --sql.")
        rule = {"plot_id": plots["plot_id"][0]}
    if scope.trait:
        rule["trait"] = _one(scope.trait, frame(connection, "from traits")["trait"].to_list(), "trait")
    if scope.date:
        try:
            rule["date"] = datetime.date.fromisoformat(scope.date)
        except ValueError:
            raise UsageError(f"The date is {scope.date!r}.", fix="Write it as 2024-03-31.") from None
    return rule


def _matched(connection: Connection, number: int) -> str:
    """Return in words what an exclusion sets aside now, or nothing."""
    n_values, n_plots, traits, n_samples = connection.execute(
        """
        select count(*), count(distinct plot_id), list(distinct trait order by trait), (
            select count(*) from stored.named_samples
            semi join (from stored.exclusions where exclusion_id = $1) using (dataset, sample)
        )
        from excluded_observations where exclusion_id = $1
        """,
        [number],
    ).fetchall()[0]
    if n_values:
        return f"{count(n_values, 'value')} of {listing(traits)} in {count(n_plots, 'plot')}"
    return count(n_samples, "sample") if n_samples else ""


def _follow(draft: Draft, number: int, listener: Listener) -> list[str]:
    query = f"from stored.exclusions where exclusion_id = {number} and sample is not null limit 1"
    if not draft.connection.execute(query).fetchall():
        return []
    from warehouse.loaders.merging.derived import follow_genotypes

    return follow_genotypes(draft, listener)
