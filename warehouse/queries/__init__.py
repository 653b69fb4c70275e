"""One SQL file per view, named after it.

A file starts with the view's comment. Lines of the form `-- column: text` then comment on its columns;
a column without one takes the comment of the same name in an earlier view or a stored table.
Thresholds are macros, such as `filter_min_maf()`, which the store defines from warehouse.toml.
"""

import re
from pathlib import Path
from typing import NamedTuple

# Each view comes after those that it reads.
VIEWS = (
    "loads",
    "runs",
    "run_sources",
    "datasets",
    "samples",
    "variants",
    "snp_qc",
    "filtered_snps",
    "dropped_snps",
    "filter_summary",
    "filter_settings",
    "genotype_calls",
    "trials",
    "plots",
    "plot_attributes",
    "attributes",
    "accession_attributes",
    "observations",
    "plot_values",
    "trial_means",
    "traits",
    "accessions",
    "accession_qc",
)


class View(NamedTuple):
    name: str
    comment: str
    column_comments: dict[str, str]
    sql: str


def read_view(name: str) -> View:
    text = (Path(__file__).parent / f"{name}.sql").read_text(encoding="utf-8")
    header, create, body = text.partition("create or replace")
    sentences, columns = [], {}
    for line in header.splitlines():
        if match := re.fullmatch(r"-- ([a-z_0-9]+): (.+)", line):
            columns[match[1]] = match[2]
        else:
            sentences.append(line.removeprefix("-- "))
    return View(name, " ".join(sentences), columns, create + body)
