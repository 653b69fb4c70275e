"""Published trials, against counts and sums from the csv module."""

import csv
import gzip
import math
from collections import defaultdict

import pytest

from tests.support import real
from warehouse.loaders.phenotypes.parse import Known, read_phenotypes
from warehouse.schema.table_options import TableOptions

# File, accession column, plots, trials, and the first and last column of traits
FILES = [
    ("maize-drops/plots.csv.gz", "Variety_ID", 6486, 10, "plant.height", "grain.weight"),
    ("cassava-iita-carotenoids/trials.csv.gz", "germplasmName", 9167, 51, "TCICHK", "BCHROMO"),
    ("yam-iita-2020/2020_TDr_PHENO.csv", "Accession", 2219, 12, "Settweight", "OXBI"),
    ("cassavabase-export/phenotype.csv.gz", "germplasmName", 2533, 9, 30, -2),
    ("cassavabase-export/ciat_phenotype.csv.gz", "germplasmName", 1286, 4, 30, -2),
    ("trials-agridat/barrero.maize.csv.gz", "gen", 14568, 107, "daystoflower", "yield"),
    ("trials-agridat/belamkar.augmented.csv", "gen", 2700, 8, "yield", "yield"),
    ("trials-agridat/damesa.maize.csv", "gen", 264, 4, "yield", "yield"),
    ("trials-agridat/federer.diagcheck.csv", "gen", 180, 1, "yield", "yield"),
    ("trials-agridat/gilmour.serpentine.csv", "gen", 330, 1, "yield", "yield"),
    ("trials-agridat/john.alpha.csv", "gen", 72, 1, "yield", "yield"),
    ("trials-agridat/kling.augmented.csv", "gen", 68, 1, "tsw", "tsw"),
    ("trials-agridat/stroup.nin.csv", "gen", 242, 1, "yield", "yield"),
]
NUMERIC_ATTRIBUTES = {"barrero.maize.csv.gz": ("yor",), "belamkar.augmented.csv": ("gen_new",)}


def read(path, **options):
    return read_phenotypes(
        path, TableOptions(**options), Known({}, set(), {"trial_name": [], "location": []})
    )


@pytest.mark.parametrize(("name", "accession", "plots", "trials", "first", "last"), FILES)
def test_every_value_is_read(name, accession, plots, trials, first, last):
    path = real(name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        header, *rows = (row for row in csv.reader(file) if len(row) > 1)
    start, stop = (header.index(end) if isinstance(end, str) else end % len(header) for end in (first, last))
    expected, names = defaultdict(list), header.index(accession)
    for row in rows:
        for trait, cell in zip(header[start : stop + 1], row[start : stop + 1], strict=True):
            if cell not in ("", "NA") and math.isfinite(float(cell)):
                expected[trait.rpartition("|")[0] or trait, row[names]].append(float(cell))

    chosen = {"accession": accession} if "drops" in name else {}
    result = read(path, column=chosen, attribute=NUMERIC_ATTRIBUTES.get(path.name, ()))
    found = result.observations.join(result.plots, "plot_id").group_by("trait", "accession").agg("value")
    assert {(t, a): sorted(v) for t, a, v in found.rows()} == {k: sorted(v) for k, v in expected.items()}
    assert len(result.plots) == plots
    assert result.plots.select("trial_name", "location", "year").n_unique() == trials
    if "carotenoids" in name:
        assert result.notes[0].text.startswith("9,203 rows: 9,167 of plots")
        assert "36 of plants (36 without a value)" in result.notes[0].text


def test_field_book_export():
    result = read(real("field-book/export_database_format.csv"))
    assert len(result.plots) == 15 and len(result.observations) == 28
    assert result.plots["location"].null_count() == 15
