"""Stores predictions of variants' effects that were made elsewhere."""

from collections import Counter
from pathlib import Path

from warehouse.errors import InputError, count, listing
from warehouse.loaders import Request
from warehouse.loaders.predictions.detect import has_predictions
from warehouse.loaders.shared.paths import plain_name
from warehouse.notes import Note, info, warning
from warehouse.schema.annotation_options import AnnotationOptions
from warehouse.store.draft import Draft

ROWS_PER_GROUP = 100_000


def store_file(draft: Draft, load_id: int, path: Path, options: AnnotationOptions, _: Request) -> list[Note]:
    from warehouse.loaders.shared.annotation.checks import describe_sites

    if plain_name(path).suffix.lower() == ".vcf":
        methods, bad_lines = _store_vcf(draft, load_id, path)
        if not methods:
            problem = f"only predictions {_unreadable(bad_lines)}" if bad_lines else "no predictions"
            raise InputError(
                f"{path} has {problem}.", fix="Annotate it with SnpEff (ANN) or SIFT4G (SIFTINFO)."
            )
        notes = _left_out(bad_lines)
    else:
        from warehouse.loaders.predictions.store_table import store_table

        methods, notes = store_table(draft, load_id, path, options)
    return [_describe(methods), *notes, *describe_sites(draft, load_id)]


def predictions_in_vcf(draft: Draft, load_id: int, path: Path, form: str) -> list[Note]:
    """Store the SnpEff or SIFT4G predictions in a genotype file. Without any, read only its header."""
    if form not in ("vcf", "bcf") or not has_predictions(path)[0]:
        return []
    if form == "bcf":
        text = "Predictions are not read from a BCF. Load them from: bcftools view -G FILE -o sites.vcf"
        return [info("predictions_not_read", text)]
    methods, bad_lines = _store_vcf(draft, load_id, path)
    return ([_describe(methods)] if methods else []) + _left_out(bad_lines)


def _store_vcf(draft: Draft, load_id: int, path: Path) -> tuple[Counter[str], list[int]]:
    from warehouse.loaders.predictions.vcf import read_vcf_predictions

    methods, bad_lines = Counter[str](), []
    with draft.stream("variant_predictions", owner=load_id, rows_per_group=ROWS_PER_GROUP) as stream:
        for batch in read_vcf_predictions(path):
            columns = {column.name: column.to_arrow() for column in batch.rows}
            stream.write({"load_id": [load_id] * len(batch.rows), **columns})
            methods.update(dict(batch.rows["method"].value_counts().rows()))
            bad_lines += batch.bad_lines
    return methods, bad_lines


def _describe(methods: Counter[str]) -> Note:
    parts = (f"{count(n, 'prediction')} of {method}" for method, n in sorted(methods.items()))
    return info("predictions", f"{listing(parts)}, in the view variant_predictions.")


def _unreadable(lines: list[int]) -> str:
    faults = "too few fields, a damaged site or score, or an allele that is not in ALT"
    return f"with {faults}, on line {listing(dict.fromkeys(lines))}"


def _left_out(lines: list[int]) -> list[Note]:
    text = f"Left out {count(len(lines), 'prediction')} {_unreadable(lines)}."
    return [warning("predictions_left_out", text)] if lines else []
