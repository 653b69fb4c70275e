"""What the table of accessions by traits needs besides the genetic values: its traits, and the decisions."""

import math

import polars as pl

from warehouse.analytics import declaration_of
from warehouse.analytics.shared.selection.levels import MAX_SHARE_NEGATIVE
from warehouse.report.html.contents import Contents
from warehouse.report.html.rankings import Ranking
from warehouse.report.html.results import rows_of
from warehouse.report.html.tables import PART_BYTES, Table
from warehouse.store.catalog import Connection
from warehouse.store.inputs import frame

DIRECTIONS = {"higher": 1.0, "lower": -1.0, None: 0.0}


def comparison_parts(connection: Connection, contents: Contents) -> dict[str, Table]:
    """The first result of `advance` gives the decisions, the checks and the starting weights."""
    decided = [decisions.result for decisions in contents.decisions[:1]]
    profile = {row["trait"]: row for row in rows_of(connection, "advancement_traits", decided).to_dicts()}
    checks = rows_of(connection, "advancement_checks", decided).with_columns(decision=pl.lit("check"))
    decisions = pl.concat([rows_of(connection, "advancement", decided), checks], how="diagonal_relaxed")
    types = dict(frame(connection, "select trait, type from traits").rows())
    joint = rows_of(connection, "index_values", decided)
    traits, scores = [], [joint.clear().select("run_id", "accession", score="value")]
    for ranking in contents.rankings:
        result, trait = ranking.result, ranking.result.run.trait
        values = contents.values.filter(pl.col("trial_group").fill_null(1) == 1, run_id=result.run_id)
        sd = genetic_sd(values, is_shrunk=ranking.measure != "BLUE")
        weight = 0.0 if profile else DIRECTIONS[result.better]
        if (row := profile.get(trait)) and row["weight"] and row["divisor"]:
            weight, divisor = row["weight"], row["divisor"]
            if decided[0].run.options["scale"] == "raw":
                weight, divisor = weight * sd, sd
            if (result.analysis, result.run.name) == ("blup", contents.decisions[0].blups.get(trait)):
                sd = divisor  # other results may be on another scale
            score = (pl.col("value") / divisor).round(3)
            own = joint.filter(trait=trait).sort("accession")
            scores.append(
                own.select(pl.lit(result.run_id, pl.Int64).alias("run_id"), "accession", score=score)
            )
        has_shares = types.get(trait) == "numeric" and _has_ratio_scale(connection, ranking, values)
        better = result.better or profile.get(trait, {}).get("better")
        traits.append((result.run_id, better, sd, weight, has_shares))
    schema = {"run_id": int, "better": str, "sd": float, "weight": float, "has_shares": bool}
    columns = ("run_id", "accession", "decision", "caution", "merit", "reason")
    decisions = decisions.sort("rank", nulls_last=True).select(columns)
    return {
        "ranked": Table("Ranked traits", pl.DataFrame(traits, schema, orient="row")),
        "decisions": Table("Decisions", decisions),
        "scores": Table("Values of the index", pl.concat(scores)).within(2 * PART_BYTES, "run_id", "run", 2),
    }


def genetic_sd(values: pl.DataFrame, *, is_shrunk: bool) -> float:
    """True values vary by the PEV more than BLUPs do, and by the error variance less than BLUEs do."""
    spread, error = values.select(pl.col("value").var(), pl.col("error").pow(2).mean()).row(0)
    if not spread:
        return 0.0
    return math.sqrt(max(spread + (error or 0) * (1 if is_shrunk else -1), 0))


def _has_ratio_scale(connection: Connection, ranking: Ranking, values: pl.DataFrame) -> bool:
    """A share of the checks means nothing on a transformed scale, or on one that runs below zero."""
    view = declaration_of(ranking.result.analysis).scale_view or ""
    is_transformed = rows_of(connection, view, [ranking.result])["transform"].count() > 0
    means = values["adjusted_mean"].fill_null(values["value"])
    return not is_transformed and (means < 0).sum() <= MAX_SHARE_NEGATIVE * len(means)
