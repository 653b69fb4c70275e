import numpy as np
import polars as pl
import pytest
import shapely

from tests.analytics.panels import text_of
from tests.support import peer, real, vcf_text, write
from warehouse.analytics.diversity.map import analysis
from warehouse.analytics.diversity.map.layers import layer_of, snp_layers
from warehouse.analytics.diversity.map.plots import figures
from warehouse.analytics.diversity.map.text import methods, summary
from warehouse.analytics.shared.countries import all_countries, extent_of, find_country, land
from warehouse.analytics.shared.locations import km_outside, place
from warehouse.analytics.shared.text import Run
from warehouse.errors import DataError, UsageError
from warehouse.genetics.genotypes import MISSING, Calls, Genotypes
from warehouse.stats.general import smoothing

COLUMNS = {"accession": pl.String, "country": pl.String, "latitude": pl.Float64, "longitude": pl.Float64}


def passports(*rows):
    return pl.DataFrame(rows, COLUMNS, orient="row")


def computed(origins, layers, groups=None, **options):
    return analysis.compute(
        analysis.Options(**options), "", analysis.Inputs(origins, groups, layers, None, [])
    )


@pytest.fixture(scope="module")
def wheat():
    rows = pl.read_csv(real("passport/wheat_icarda.csv"))
    return (
        rows.select("IG", "Country", "Latitude", "Longitude")
        .rename({"IG": "accession", "Country": "country", "Latitude": "latitude", "Longitude": "longitude"})
        .cast(COLUMNS)
    )


@pytest.fixture(scope="module")
def mapped(wheat, new_warehouse, tmp_path_factory):
    """Real places, which load as attributes, with a made-up trait and SNPs that have missing calls."""
    folder, rng, wh = tmp_path_factory.mktemp("map"), np.random.default_rng(1), new_warehouse()
    calls = rng.choice(["0/0", "0/1", "1/1", "./."], (2, len(wheat)), p=[0.4, 0.2, 0.3, 0.1])
    plots = wheat.join(pl.DataFrame({"rep": [1, 2]}), how="cross")
    plots = plots.select(
        "accession", "rep", trial=pl.lit("T"), hcn=pl.col("longitude") / 10 + rng.normal(size=len(plots))
    )
    plots.with_columns(latitude=7.5, longitude=3.9).write_csv(folder / "plots.csv")
    wh.load(real("passport/wheat_icarda.csv"), column={"accession": "IG"})
    wh.load(folder / "plots.csv")
    wh.load(write(folder / "g.vcf", vcf_text(wheat["accession"], calls.tolist())))
    wh.run("map", trait="hcn", snp=["m1", "1:200"], plots=False)
    return wh, folder, calls


def test_frequencies_by_country_match_plink(mapped, wheat):
    wh, folder, _ = mapped
    wheat.select("accession", "country", twice="accession").select("accession", "twice", "country").write_csv(
        folder / "within", separator=" ", include_header=False
    )
    options = ["--double-id", "--keep-allele-order", "--freq", "--within", "within"]
    peer("plink1.9", "--vcf", "g.vcf", *options, cwd=folder)
    lines = [line.split() for line in (folder / "plink.frq.strat").read_text().splitlines()[1:]]
    expected = {
        (snp, find_country(code).name, allele): (pytest.approx(int(count) / int(n)), int(n) // 2)
        for _, snp, code, allele, _, _, count, n in lines
        if int(n)
    }
    rows = wh.sql(
        "select layer, group_name, category, mean, n_accessions from map_groups where kind = 'allele'"
    )
    assert len(expected) > 40
    assert {row[:3]: row[3:] for row in rows.rows()} == expected


def test_means_are_plain_means_of_blups_at_the_origins_and_not_the_trial(mapped, wheat):
    wh, *_ = mapped
    points = wh.sql("from map_points where kind = 'blup' order by accession")
    assert points.select(*COLUMNS).equals(wheat.sort("accession"))
    assert points["problem"].count() == 0
    blups = wheat.join(wh.sql("select accession, blup from blups"), "accession")
    means = wh.sql("from map_groups where kind = 'blup'")
    for (code,), own in blups.group_by("country"):
        row, values = (
            means.filter(group_name=find_country(code).name).row(0, named=True),
            own["blup"].to_numpy(),
        )
        assert (row["n_accessions"], row["mean"]) == (len(values), pytest.approx(values.mean()))
        assert row["se"] == (pytest.approx(values.std(ddof=1) / len(own) ** 0.5) if len(own) > 1 else None)


def test_two_locus_genotypes_need_both_calls(mapped, wheat):
    wh, _, calls = mapped
    spelt = [" + ".join(pair).translate(str.maketrans("01", "AG")) for pair in calls.T]
    expected = {name: text for name, text in zip(wheat["accession"], spelt, strict=True) if "." not in text}
    assert (
        dict(wh.sql("select accession, category from map_points where layer = 'm1 + m2'").rows()) == expected
    )
    iran = [expected[a] for a in wheat.filter(country="IRN")["accession"] if a in expected]
    shares = wh.sql("select category, mean from map_groups where layer = 'm1 + m2' and group_name = 'Iran'")
    assert dict(shares.rows()) == {
        own: pytest.approx(iran.count(own) / len(iran)) for own in expected.values()
    }


def test_the_mcpd_workbook_is_mapped(wh):
    wh.load(real("passport/example-germplasm-mcpd.xlsx"))
    points = wh.run("map", plots=False)
    assert dict(points["placed_by"].value_counts().rows()) == {"coordinates": 9, "country": 3}
    assert "1,998 of 2,010" in wh.notes.of("not_placed")


def test_frequencies_count_alleles_where_ploidy_is_mixed_and_bands_where_dominant():
    dosages, ploidies = np.uint8([[1, 4, MISSING], [1, 0, 1]]), np.uint8([[2, 4, 2], [1, 1, 1]])
    variants = pl.DataFrame(
        {"variant_id": [0, 1], "variant": ["s", "d"], "chrom": "1", "pos": [1, 2], "is_eligible": True}
    ).with_columns(ref=pl.Series(["A", "<ABSENT>"]), alt=pl.Series(["T", "<PRESENT>"]))
    samples = pl.DataFrame({"accession": ["a", "b", "c"], "slot": [0, 1, 2]})

    def fetch(ids, _):
        return Calls(dosages[ids], ploidies[ids].max(axis=1), ploidies[ids])

    genotypes = Genotypes("g", False, 0, 0, samples, variants, fetch)
    origins = passports(*((name, "PER", None, None) for name in "abc"))
    tables = computed(origins, snp_layers(genotypes, ("S", "d"), [])).tables
    alleles = tables["map_groups"].filter(kind="allele").select("category", "mean").rows()
    assert alleles == [("T", pytest.approx(5 / 6)), ("band", pytest.approx(2 / 3))]
    assert tables["map_points"].filter(layer="s + d")["category"].to_list() == [
        "A/T + present",
        "T/T/T/T + absent",
    ]
    with pytest.raises(DataError, match="no SNP 'x'"):
        snp_layers(genotypes, ("x",), [])


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("CIV", ["civ", "CI", "Côte d’Ivoire", "COTE D'IVOIRE", "Ivory Coast"]),
        ("IRN", ["IR", "Iran (Islamic Republic of)"]),
        ("COD", ["Congo, Democratic Republic of the", "DR Congo", "ZAR"]),
        ("COG", ["Congo", "Republic of Congo"]),
        ("NER", ["Niger", "NE"]),
        ("NAM", ["NA"]),
        ("AND", ["AND"]),
        ("FRA", ["FR", "France"]),
        ("AUS", ["AU", "Australia"]),
        ("BRA", ["BR", "Brasil"]),
        ("NOR", ["NO", "NOR"]),
        ("SSD", ["SS", "South Sudan"]),
        ("GLP", ["GP", "Guadeloupe"]),
        ("USA", ["U.S.A.", "United States"]),
        (None, ["SUN", "Korea", "unknown", "-99", "?"]),
    ],
)
def test_countries_are_found_as_people_spell_them(code, spellings):
    assert {getattr(find_country(text), "code", None) for text in spellings} == {code}


def test_every_country_stands_within_itself():
    for country in all_countries():
        assert shapely.contains_xy(country.parts, country.longitude, country.latitude).any(), country.name
        assert find_country(country.name) is country


def test_slips_in_coordinates_are_named_and_not_corrected():
    rows = passports(
        ("a", "PER", -12.05, -77.04),
        ("b", "PER", -77.04, -12.05),
        ("c", "PER", -12.05, 77.04),
        ("d", "Peru", 12.05, -77.04),
        ("e", "GHA", 0.0, 0.0),
        ("f", None, -29.5, 28.2),
        ("g", "pe", 5.0, None),
        ("h", "SUN", None, None),
        ("i", "FJI", -16.8, -179.95),
        ("j", None, -40.0, -120.0),
    )
    notes = []
    places = {row["accession"]: row for row in place(rows, 50, notes).to_dicts()}
    assert [name for name, row in places.items() if row["problem"]] == list("bcdej")
    for name, slip in {
        "b": "swapped",
        "c": "sign of longitude",
        "d": "sign of latitude",
        "e": "zero",
    }.items():
        assert places[name]["problem"].endswith(slip)
    assert (places["b"]["latitude"], places["f"]["country"]) == (-77.04, "LSO")
    assert (places["g"]["placed_by"], places["h"]["placed_by"]) == ("country", None)
    assert "'SUN'" in text_of(notes, "unknown_country") and ": g" in text_of(notes, "half_coordinates")
    assert "5 accessions" in text_of(notes, "doubtful_coordinates")
    # Egypt's southern border is the 22nd parallel, and a degree of latitude is 111.2 km.
    assert km_outside(find_country("EGY").parts, np.array([20.0]), np.array([28.0])) == pytest.approx(
        222, abs=2
    )


def test_extents():
    pacific = extent_of("auto", np.array([-17.0, -21.0]), np.array([168.0, -175.0]))
    assert 160 < pacific.west < 168 and 185 < pacific.east < 190
    nothing = np.zeros(1), np.zeros(1)
    assert extent_of("170, -25, -170, -10", *nothing) == (170, -25, 190, -10)
    assert -10 < extent_of("France", *nothing).west < -4
    for wrong in ("Atlantis", "0,50,10,40", "1,2,3"):
        with pytest.raises(UsageError, match="--extent"):
            extent_of(wrong, *nothing)


def test_smoothing_matches_the_formula_and_leaves_sites_out():
    rng = np.random.default_rng(2)
    east, values = rng.uniform(170, 190, 30), rng.normal(size=(30, 1))
    sites = smoothing.on_sphere(np.zeros(30), (east + 180) % 360 - 180)
    weights = np.exp(-0.5 * (111.19508 * (east[:, None] - east) / 200) ** 2)
    np.testing.assert_allclose(
        smoothing.smooth(sites, values, sites, 200), weights @ values / weights.sum(1)[:, None], atol=1e-6
    )
    np.fill_diagonal(weights, 0)
    errors = weights @ values / weights.sum(1)[:, None] - values
    assert smoothing.choose_bandwidth(sites, values, 200).r2 == pytest.approx(
        1 - np.mean(errors**2) / values.var()
    )


def test_a_surface_recovers_a_planted_gradient_on_land_near_the_sites(wheat):
    noise = np.random.default_rng(3).normal(size=len(wheat))
    rows = wheat.select("accession", value=pl.col("longitude") / 10 + noise)
    # Neither a country alone nor a doubtful point may bend it.
    origins = pl.concat([wheat, passports(("x", "IRN", None, None), ("y", "MAR", 33.0, 53.0))])
    rows = pl.concat([rows, pl.DataFrame({"accession": ["x", "y"], "value": 1e6})])
    layers = [
        layer_of("t", "value", rows),
        layer_of("noise", "value", wheat.select("accession", value=noise)),
    ]
    result = computed(origins, layers, surface=True, reach=300.0)
    cells = result.tables["map_surfaces"].filter(layer="t")
    north, east = cells["latitude"].to_numpy(), cells["longitude"].to_numpy()
    assert np.sqrt(np.mean((cells["value"].to_numpy() - east / 10) ** 2)) < 0.5  # half the noise
    sites = smoothing.on_sphere(wheat["latitude"].to_numpy(), wheat["longitude"].to_numpy())
    assert 290 < smoothing.nearest_km(smoothing.on_sphere(north, east), sites).max() <= 300
    assert km_outside(land()[0], north, east).max() < 111.2 * cells["cell_degrees"][0] * 0.71
    assert ["noise (" in note.text for note in result.notes if note.code == "noisy_surface"] == [True]
    shuffled = computed(
        origins.reverse(), [layer_of("t", "value", rows.reverse())], surface=True, reach=300.0
    )
    assert shuffled.tables["map_surfaces"].equals(cells)
    with pytest.raises(DataError, match="0 sites"):
        computed(origins, layers[:1], surface=True, accessions=("x", "y"))


def test_ancestry_is_averaged_by_group_and_drawn_across_the_date_line():
    places = [("VUT", -17.7, 168.3), ("VUT", -17.7, 168.3), ("VUT", -15.4, 166.9), ("FJI", -17.8, 178.0)]
    places += [("TON", -21.2, -175.2), ("WSM", -13.9, -171.8), ("FJI", None, None), ("TON", 21.2, -175.2)]
    origins = passports(*((f"a{i}", *own) for i, own in enumerate(places)))
    shares = [(f"a{i}", k + 1, abs(k - i / 8)) for i in range(8) for k in range(2)]
    layers = [
        layer_of(
            "default", "ancestry", pl.DataFrame(shares, ["accession", "category", "value"], orient="row")
        ),
        layer_of("$t", "value", origins.select("accession", value=np.arange(8.0))),
    ]
    groups = origins.select("accession", group=pl.Series(list("wwwweeee")))
    options = {"by": "side", "surface": True}
    tables = computed(origins, layers, groups, **options).tables
    means = tables["map_groups"].filter(kind="ancestry", category="1").select("group_name", "mean").rows()
    assert means == [("e", 5.5 / 8), ("w", 1.5 / 8)]
    cells = tables["map_surfaces"].filter(kind="ancestry")
    assert set(cells.filter(pl.col("longitude").is_between(0, 170))["category"]) == {"2"}
    run = Run("", "default", vars(analysis.Options(**options)), {})
    drawn = dict(figures(run, tables.get))
    assert list(drawn)[:4] == ["$t-value", "$t-value-surface", "$t-value-groups", "ancestry"]
    axes = drawn["$t-value"].axes[0]
    assert sorted(axes.collections[0].get_offsets()[:, 0].round()) == [167, 168, 178, 178, 185, 188]
    assert axes.get_xlabel().startswith("7 accessions; 1 more")
    drawn["ancestry"].draw_without_rendering()
    assert "7 accessions by coordinates and 1 by country" in summary(tables.get)
    assert "Nadaraya" in methods(run, tables.get)[0]
