import numpy as np
import pytest
from polars.testing import assert_frame_equal

from tests.loaders.phenotypes.test_table import NOTHING
from tests.support import write
from warehouse.errors import InputError
from warehouse.loaders.phenotypes import store, wide
from warehouse.loaders.phenotypes.parse import read_phenotypes
from warehouse.loaders.shared.table import sheet
from warehouse.schema.table_options import TableOptions

N_ROWS = 80


def spectra(seed=1, location="L", n_wavelengths=3, **others):
    random = np.random.default_rng(seed)
    columns = {
        "accession": [f"G{row % 40}" for row in range(N_ROWS)],
        "location": [location] * N_ROWS,
        "rep": [1 + row // 40 for row in range(N_ROWS)],
        **{f"nm{k}": random.random(N_ROWS).round(4).tolist() for k in range(n_wavelengths, 0, -1)},
    } | {name: [cells[row % len(cells)] for row in range(N_ROWS)] for name, cells in others.items()}
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *zip(*columns.values(), strict=True)])


def take_any_table_for_wide(monkeypatch):
    monkeypatch.setattr(wide, "MIN_CELLS", 1)
    monkeypatch.setattr(wide, "MIN_COLUMNS", 1)
    monkeypatch.setattr(sheet, "BATCH_CELLS", 100)


@pytest.mark.parametrize(
    ("others", "options"),
    [
        ({}, {}),
        (
            {
                "height": [1.5, "NA", 2, "", "nan", -9, 7],
                "notes": ["wet", "", "dry"],
                "dm": ["Inf", *range(20, 42)],
            },
            {},
        ),
        (
            {"height": [1.5, -9, 3], "score": [1, 2, 3], "lat": [7.5]},
            {"missing": ("-9",), "categorical": ("score",)},
        ),
        (
            {"flowering": [20240731, 20240801, 20240807], "weight": ['"1,234.5"', 7, 8]},
            {"numeric": ("flowering",)},
        ),
        ({"date": ["2024-01-01"] * 40 + ["2024-02-01"] * 40, "rep": [1]}, {}),
    ],
)
def test_a_wide_table_is_read_like_any_other(tmp_path, monkeypatch, others, options):
    path = write(tmp_path / "t.csv", spectra(**others))
    expected = read_phenotypes(path, TableOptions(**options), NOTHING)
    take_any_table_for_wide(monkeypatch)
    found = read_phenotypes(path, TableOptions(**options), NOTHING)
    assert_frame_equal(found.observations.sort("trait", "line"), expected.observations)
    assert_frame_equal(found.traits, expected.traits)
    assert_frame_equal(found.attributes, expected.attributes)
    assert (found.notes, found.columns) == (expected.notes, expected.columns)


def test_covariates_beside_spectra_are_no_traits(tmp_path, monkeypatch):
    take_any_table_for_wide(monkeypatch)
    many = [row + 0.5 for row in range(N_ROWS)]
    path = write(tmp_path / "t.csv", spectra(altitude_m=many, veg_T2M=many, brix=many))
    found = read_phenotypes(path, TableOptions(), NOTHING)
    assert set(found.traits["trait"]) == {"nm1", "nm2", "nm3", "brix"}
    assert set(found.attributes["attribute"]) == {"altitude_m", "veg_T2M"}


def test_a_decimal_comma_among_points_is_refused_in_a_wide_table(tmp_path, monkeypatch):
    take_any_table_for_wide(monkeypatch)
    with pytest.raises(InputError, match="line 2: height is '1,5'"):
        read_phenotypes(write(tmp_path / "t.csv", spectra(height=['"1,5"', 2, 3])), TableOptions(), NOTHING)


def test_spectra_are_stored_in_parts_and_a_copy_of_them_is_found(wh, monkeypatch):
    take_any_table_for_wide(monkeypatch)
    monkeypatch.setattr(store, "OBSERVATIONS_PER_FILE", 1500)
    wh.load(write(wh.path / "a.csv", spectra(n_wavelengths=40)))
    with pytest.raises(InputError, match="--copies merge"):
        wh.load(write(wh.path / "b.csv", spectra(n_wavelengths=40, location="M")))
    assert wh.sql("select count(*) from observations").item() == 40 * N_ROWS
