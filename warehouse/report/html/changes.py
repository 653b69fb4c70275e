"""What has changed since the previous report.

Making a report stores nothing in the warehouse. Each page instead records which trials and runs it shows,
and the next report reads that record from the page. The earlier runs' rows are still in the warehouse.
"""

import base64
import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from warehouse.analytics.shared.text.scans import is_same_locus
from warehouse.report.html.decisions import Decisions
from warehouse.report.html.loci import Loci
from warehouse.report.html.rankings import Ranking, read_values
from warehouse.report.html.result_tables import meanings_of
from warehouse.report.html.results import Result, of_analysis, rows_of
from warehouse.report.html.tables import Table, tidy
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

RECORD = re.compile(rb'<meta name="warehouse-report" content="([\w+/=]+)">')
N_MOVERS = 5  # in each direction
TRACK_RECORD = ("n_tested", "predictive_ability", "ability_low", "ability_high", "expected_ability")
TRACK_RECORD_END = ("falls_short", "problem", "predicted_by", "run_id")
MEANINGS = {
    "rank_before": "The rank in the previous report, among the accessions that both reports rank.",
    "rank_now": "The rank in this report, among the same accessions.",
    "places_gained": "rank before - rank now. Without a better direction, rank 1 is the highest value.",
    "n_added": "Accessions that the previous report did not rank.",
    "rank_correlation": "Spearman's correlation of the earlier and the present values.",
    "change": "A locus is the same if its clump lies near an earlier clump of the same scan.",
}


@dataclass(frozen=True)
class Snapshot:
    made_at: str
    trials: list[str]
    runs: dict[str, str]  # the time of each run, by its number; another warehouse has other times


@dataclass(frozen=True)
class Changes:
    record: str  # for the next report: this report's snapshot, and the one that it is compared with
    since: str | None  # None if there is no previous report
    tables: dict[str, Table]  # those that have rows
    track_record: Table
    not_compared: list[str]  # results whose earlier rows `vacuum` has removed


def read_snapshots(pages: Iterable[Path]) -> list[Snapshot]:
    """Return the snapshots in those of these files that are reports, the latest first."""
    snapshots = []
    for page in pages:
        if page.is_file() and (found := RECORD.search(page.read_bytes())):
            try:
                snapshots += [Snapshot(**fields) for fields in json.loads(base64.b64decode(found[1]))]
            except (ValueError, TypeError):
                continue  # a damaged page is about to be replaced
    return sorted(snapshots, key=lambda snapshot: snapshot.made_at, reverse=True)


def find_changes(
    connection: Connection,
    earlier: list[Snapshot],
    made_at: str,
    results: list[Result],
    rankings: list[Ranking],
    values: pl.DataFrame,
    loci: Loci,
    decided: Decisions | None,
) -> Changes:
    """Compare with the latest snapshot that differs, so that making a report twice gives the same page."""
    runs = frame(
        connection, "select run_id, analysis, trait, name, run_at::varchar as run_at from stored.runs"
    )
    times = {str(run_id): at for run_id, at in runs.select("run_id", "run_at").rows()}
    trials = frame(connection, "select trial, year, location from trials order by year, trial")
    now = Snapshot(made_at, trials["trial"].to_list(), {str(r.run_id): times[str(r.run_id)] for r in results})
    ours = (old for old in earlier if old.runs.items() <= times.items())
    before = next((old for old in ours if (old.trials, old.runs) != (now.trials, now.runs)), None)
    snapshots = [asdict(snapshot) for snapshot in (now, before) if snapshot]
    record = base64.b64encode(json.dumps(snapshots).encode()).decode()
    judged = rows_of(connection, "prediction_track_record", of_analysis(results, "predict"))
    judged = judged.select("result", *TRACK_RECORD, *TRACK_RECORD_END)
    track_record = Table(
        "How earlier predictions did",
        tidy(judged).with_columns(judged["run_id"]),
        meanings=meanings_of("prediction_track_record"),
    )
    if not before:
        return Changes(record, None, {}, track_record, [])

    shown = runs.filter(pl.col("run_id").cast(str).is_in(list(before.runs)))
    ids = {(analysis, trait, name): run_id for run_id, analysis, trait, name, _ in shown.rows()}
    purged = set(frame(connection, "select purged_run_id from stored.purges")["purged_run_id"])
    previous = {r.run_id: ids.get((r.analysis, r.run.trait, r.run.name)) for r in results}
    for result in (ranking.result for ranking in rankings if not previous[ranking.result.run_id]):
        previous[result.run_id] = ids.get((result.analysis, result.run.trait, "default"))
    scans = of_analysis(results, "gwas")
    not_compared = [r.title for r in [*(x.result for x in rankings), *scans] if previous[r.run_id] in purged]
    pairs = [
        (ranking.result, replace(ranking.result, run_id=old))
        for ranking in rankings
        if (old := previous[ranking.result.run_id]) not in (ranking.result.run_id, *purged) and old
    ]
    old_values = read_values(connection, [old for _, old in pairs], set())
    overall, moves = compare_rankings(pairs, values, old_values)
    tables = {
        "trials": Table("New trials", trials.filter(~pl.col("trial").is_in(before.trials))),
        "rankings": overall,
        "moves": moves,
        "loci": _loci(connection, [s for s in scans if previous[s.run_id] not in purged], previous, loci),
    }
    if decided and (old := previous[decided.result.run_id]):
        if old in purged:
            not_compared.append(decided.result.title)
        else:
            old_rows = rows_of(connection, "advancement", [replace(decided.result, run_id=old)])
            tables["decisions"] = compare_decisions(decided.rows, old_rows)
    tables = {name: table for name, table in tables.items() if len(table.rows)}
    return Changes(record, before.made_at, tables, track_record, not_compared)


def compare_decisions(now: pl.DataFrame, before: pl.DataFrame) -> Table:
    """Compare the candidates that both results have."""
    both = now.join(
        before.select("accession", decision_before="decision"), "accession", maintain_order="left"
    )
    changed = both.filter(pl.col("decision") != pl.col("decision_before"))
    rows = changed.select(
        "accession", "decision_before", pl.col("decision").alias("decision_now"), "reason", "run_id"
    )
    return Table("Changed decisions", rows)


def compare_rankings(
    pairs: list[tuple[Result, Result]], values: pl.DataFrame, old_values: pl.DataFrame
) -> list[Table]:
    """Rank only the accessions that both results have, so that newcomers do not make all others fall."""
    overall, movers = [], []
    is_ranked = pl.col("trial_group").fill_null(1) == 1
    for result, old in pairs:
        now = values.filter(is_ranked, run_id=result.run_id)
        before = old_values.filter(is_ranked, run_id=old.run_id).select("accession", before="value")
        ranks = pl.col("before", "value").rank("min", descending=result.better != "lower").cast(pl.Int64)
        both = now.join(before, "accession").with_columns(ranks)
        both = both.select("accession", "result", "run_id", rank_before="before", rank_now="value")
        both = both.with_columns(places_gained=pl.col("rank_before") - pl.col("rank_now"))
        correlation = both.select(pl.corr("rank_before", "rank_now", method="spearman")).item()
        overall.append((result.label, len(both), len(now) - len(both), correlation, result.run_id))
        ordered = both.sort(-pl.col("places_gained"), "accession")
        movers.append(ordered.filter(pl.col("places_gained") > 0).head(N_MOVERS))
        movers.append(ordered.filter(pl.col("places_gained") < 0).tail(N_MOVERS))
    schema = {"result": str, "n_accessions": int, "n_added": int, "rank_correlation": float, "run_id": int}
    return [
        Table("Rankings", pl.DataFrame(overall, schema, orient="row"), meanings=MEANINGS),
        Table("Largest moves", pl.concat(movers or [pl.DataFrame()]), meanings=MEANINGS),
    ]


def _loci(connection: Connection, scans: list[Result], previous: dict[int, int | None], loci: Loci) -> Table:
    rows = []
    for scan in (scan for scan in scans if previous[scan.run_id] != scan.run_id):
        now = loci.significant.filter(run_id=scan.run_id).to_dicts()
        leads = rows_of(connection, "gwas_leads", [replace(scan, run_id=previous[scan.run_id] or -1)])
        before = leads.filter(pl.col("threshold") != "suggestive").to_dicts()
        for change, these, others in (("new", now, before), ("no longer significant", before, now)):
            rows += [
                {"result": scan.label, "change": change, "run_id": scan.run_id}
                | {name: lead[name] for name in ("variant", "chrom", "pos", "neg_log10_p")}
                for lead in these
                if not any(is_same_locus(lead, other) for other in others)
            ]
    return Table("Loci gained and lost", pl.DataFrame(rows, infer_schema_length=None), meanings=MEANINGS)
