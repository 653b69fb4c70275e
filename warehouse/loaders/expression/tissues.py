"""Finds the tissue or condition of each sample of an expression matrix."""

import re
from pathlib import Path

from warehouse.errors import count, listing
from warehouse.loaders.expression.detect import EXPRESSION_FIELDS
from warehouse.loaders.shared.annotation.table import open_table
from warehouse.notes import Note, info
from warehouse.schema.annotation_options import AnnotationOptions

FIELDS = {"sample": EXPRESSION_FIELDS["sample"] + " name id", "tissue": EXPRESSION_FIELDS["tissue"]}
# A bare number does not mark a replicate: day_1 and day_2 are two conditions.
REPLICATE = re.compile(r"(?i)(.+?)(?:[-_. ]r|[-_. ]?rep(?:licate)?[-_. ]?)\d+")
COLUMNS_FIX = "A table of tissues needs a column of samples, and one of tissues or conditions."


def tissues_from_file(
    path: Path, samples: list[str], options: AnnotationOptions, notes: list[Note]
) -> list[str]:
    chosen = AnnotationOptions(column={r: name for r, name in options.column.items() if r == "tissue"})
    table = open_table(path, chosen, FIELDS, lambda roles: len(roles) == len(FIELDS), COLUMNS_FIX)
    by_sample: dict[str, str] = {}
    for line, sample, tissue in zip(table.sheet.lines, *map(table.filled, FIELDS), strict=True):
        if by_sample.setdefault(sample, tissue) != tissue:
            problem = f"the sample {sample!r} is both {by_sample[sample]!r} and {tissue!r}"
            raise table.sheet.error(line, problem, "Keep one of the two rows.")
    if absent := [name for name in samples if name not in by_sample]:
        problem = f"no row has the sample {listing(map(repr, absent))}"
        fix = f"Add it, or skip its column with --attribute NAME. The table has {listing(by_sample, 3)}."
        raise table.sheet.error(table.sheet.header_line, problem, fix)
    text = f"The tissues are from the column {table.roles['tissue']} of {path.name}."
    if n_spare := len(by_sample) - len(samples):
        text += f" It also has {count(n_spare, 'sample')} that the matrix lacks."
    notes.append(info("tissues", text))
    return [by_sample[name] for name in samples]


def tissues_by_name(samples: list[str], notes: list[Note]) -> list[str]:
    tissues = [found[1] if (found := REPLICATE.fullmatch(name)) else name for name in samples]
    text = "Samples whose names differ only by an ending such as _rep1 are replicates of a tissue."
    if len(set(tissues)) == len(samples):
        tissues = samples
        text = "Each sample counts as a tissue. To test differences, group replicates with --tissues FILE."
    notes.append(info("tissues", text))
    return tissues
