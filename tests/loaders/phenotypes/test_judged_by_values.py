"""Columns that their values explain: treatments, covariates, positions and accessions."""

import itertools
import random

import pytest
import xlsxwriter

from tests.loaders.genotypes.marker_files import opened
from tests.loaders.phenotypes.test_real_habits import answers, read, roles
from tests.loaders.phenotypes.test_table import as_csv, said, traits, values
from tests.support import write
from warehouse.analytics.shared.trials import plot_data
from warehouse.errors import InputError
from warehouse.loaders.detect import format_of
from warehouse.loaders.genotypes.letters import Coding
from warehouse.loaders.map.parse import read_map
from warehouse.loaders.phenotypes import treatments
from warehouse.schema.annotation_options import AnnotationOptions

LINES = [f"L{number:02}" for number in range(1, 13)]


@pytest.fixture
def made(tmp_path):
    """Return a function that writes these headings and rows, and adds a trait `kg`."""

    def make(headings, rows):
        rng = random.Random(0)
        lines = [[*headings.split(","), "kg"], *([*row, round(rng.gauss(20, 3), 2)] for row in rows)]
        return write(tmp_path / "t.csv", as_csv(lines))

    return make


def crossed(*factors):
    return list(itertools.product(*factors))


def stored(result, attribute):
    return result.attributes.filter(attribute=attribute)["value"].to_list()


@pytest.mark.parametrize(
    ("heading", "levels"),
    [
        ("N", [0, 60]),
        ("Water regime", "AB"),
        ("Stufe", ["control", "drought"]),
        ("Stufe", [0, 0.5, 2]),
        ("Tester", [1, 2]),
    ],
)
def test_a_second_factor_is_a_treatment(made, heading, levels):
    rows = crossed(LINES, [1, 2], levels)
    path = made(f"gen,rep,{heading}", rows)
    result = read(path)
    assert stored(result, "treatment") == stored(result, heading) == [str(row[2]) for row in rows]
    assert (
        traits(result) == {"kg"}
        and said(result, "treatment_found")
        and not said(result, "accession_repeated")
    )
    assert not stored(read(path, attribute=(heading,)), "treatment")


def test_a_factor_on_separate_plots_is_a_treatment_and_its_label_is_not_another(made):
    rows = [(plot, *row, row[2].lower()) for plot, row in enumerate(crossed(LINES, [1, 2], "AB", [0, 50]))]
    result = read(made("plot,gen,rep,Art,N,Kurz", rows))
    assert stored(result, "treatment") == stored(result, "Art") and stored(result, "treatment2") == stored(
        result, "N"
    )
    assert not stored(result, "treatment3")


def test_analyses_know_the_names_under_which_treatments_are_stored():
    names = itertools.islice(treatments.spare_names([]), treatments.MAX_TREATMENTS)
    assert all(map(plot_data.TREATMENT.fullmatch, names))


def test_incomplete_blocks_under_an_unknown_name_are_no_treatment(made):
    rng, names = random.Random(0), [f"G{number}" for number in range(200)]
    rows = [
        (f"p{rep}.{i}", name, rep, f"r{rep}s{i // 10}")
        for rep in (1, 2)
        for i, name in enumerate(rng.sample(names, 200))
    ]
    assert not stored(read(made("plot,gen,rep,level", rows)), "treatment")


@pytest.mark.parametrize(
    ("heading", "levels", "answer"),
    [
        ("Ort", ["Bonn", "Kiel"], {"column": {"location": "Ort"}}),
        ("Days", [0, 30, 60], {"column": {"plant": "Days"}}),
        ("Stufe", [1, 2, 3], {"rename": {"Stufe": "treatment"}}),
    ],
)
def test_a_factor_that_may_be_a_place_or_a_time_is_asked_about(made, heading, levels, answer):
    assert answer in answers(made(f"gen,rep,{heading}", crossed(LINES, [1, 2], levels)))


def test_only_repeats_within_a_treatment_get_a_warning(made):
    rows = crossed(LINES, [1, 2], "AB")
    assert not said(read(made("gen,rep,Treatment", rows)), "accession_repeated")
    assert "line 50" in said(read(made("gen,rep,Treatment", [*rows, rows[0]])), "accession_repeated")


def test_plots_may_be_numbered_or_placed_anew_for_each_treatment(made):
    rng = random.Random(0)
    rows = [
        (name, water, i // 4 + 1, i % 4 + 1)
        for water in ("WW", "WS")
        for i, name in enumerate(rng.sample(LINES, 12))
    ]
    assert roles(read(made("gen,water,row,col", rows)))["trial"] == "water"
    result = read(made("gen,water,plot", [(name, water, 4 * row + col) for name, water, row, col in rows]))
    assert len(result.plots) == 24 and set(stored(result, "treatment")) == {"WW", "WS"}


@pytest.mark.parametrize(
    ("headings", "levels", "role"),
    [
        ("gen,Wdh", [["I", "II", "III"]], "rep"),
        ("gen,rep,Loc_Year", [[1, 2], ["Jos_19", "Jos_20"]], "trial"),
        ("gen,rep,amostra", [[1, 2], [1, 2, 3]], "plant"),
    ],
)
def test_parts_of_the_design(made, headings, levels, role):
    assert roles(read(made(headings, crossed(LINES, *levels))))[role] == headings.split(",")[-1]


def test_x_and_y_are_positions_only_if_they_form_a_grid(made):
    result = read(made("gen,X,Y", [(name, i % 4 + 1, i // 4 + 1) for i, name in enumerate(LINES)]))
    assert result.plots.select("row", "col").rows() == crossed([1, 2, 3], [1, 2, 3, 4])
    assert roles(read(made("gen,X,Y", [(name, 7 * i, i * i) for i, name in enumerate(LINES)]))) == {
        "accession": "gen"
    }


def test_a_value_of_each_block_is_a_covariate(made):
    rng = random.Random(0)
    rows = [
        (name, rep, i // 6, rep + i // 6 * 0.3, rng.random())
        for rep in (1, 2, 3)
        for i, name in enumerate(rng.sample(LINES, 12))
    ]
    result = read(made("gen,rep,block,Boden,Brix", rows))
    assert traits(result) == {"kg", "Brix"} and "Boden" in said(result, "possible_trait")


def test_a_density_is_sown_only_beside_other_management(made):
    rows = [(name, 20 + i, 35 + i % 5) for i, name in enumerate(LINES)]
    assert traits(read(made("variedad,densidad,espaciamiento", rows))) == {"kg"}
    assert traits(read(made("variedad,densidad,largo", rows))) == {"kg", "densidad", "largo"}


@pytest.mark.parametrize(
    ("headings", "columns", "accession"),
    [
        ("Sorte,rep", lambda i, name: [name], "Sorte"),
        ("Trat,rep", lambda i, name: [i], "Trat"),
        ("Variety (local name),rep", lambda i, name: [name], "Variety (local name)"),
        ("Entry,Name,Pedigree,rep", lambda i, name: [i, name, f"P{i}/Q"], "Name"),
        ("gen,variety,rep", lambda i, name: [f"G{i}", name], "variety"),
        ("Line,Genotype?,rep", lambda i, name: [name, "YN"[i % 2]], "Line"),
        ("Cross,Male,Female,rep", lambda i, name: [name, i % 3 + 1, i % 4 + 1], "Cross"),
    ],
)
def test_the_accessions(made, headings, columns, accession):
    result = read(
        made(headings, [(*columns(i, name), rep) for i, name in enumerate(LINES, 1) for rep in (1, 2)])
    )
    assert roles(result)["accession"] == accession and traits(result) == {"kg"}


def test_accessions_are_not_guessed_among_crossed_factors_or_from_the_numbers_of_several_trials(made):
    assert len(answers(made("Ort,Sorte,rep", crossed(LINES, "ABC", [1, 2])))) == 2
    rows = crossed("AB", range(1, 13), [1, 2])
    assert answers(made("trial,Entry,rep", rows)) == [{"column": {"accession": "Entry"}}]
    assert roles(read(made("site,Entry,rep", rows)))["accession"] == "Entry"


def test_yellow_rust_and_the_rows_of_barley_are_traits(made):
    rows = [(name, 5 * i, i * i % 7, 2 + i % 2 * 4) for i, name in enumerate(LINES)]
    assert traits(read(made("gen,YR,LR,Row", rows))) == {"YR", "LR", "Row", "kg"}
    assert roles(read(made("gen,YR", crossed(LINES, [19, 20]))))["year"] == "YR"


def test_percent_signs_must_be_on_all_values(made):
    assert ("A", "lodging", 35) in values(read(made("gen,lodging", [("A", "35%"), ("B", "0 %")])))
    with pytest.raises(InputError, match="35%"):
        read(made("gen,lodging", [("A", "35%"), ("B", "0.2")]))


def test_excel_s_mean_of_no_cells_is_missing(made):
    result = read(made("gen,height", [("A", 3), ("B", "#DIV/0!"), ("C", 5)]))
    assert len(result.observations) == 5 and "line 3" in said(result, "infinite_values")


@pytest.mark.parametrize("name", ["Trial mean", "LSD (0.05)", "LSD 5%", "C.V. (%)", "Média geral"])
def test_a_summary_is_no_accession(made, name):
    with pytest.raises(InputError, match="summary"):
        read(made("gen", [("CV 12",), ("Sum-5",), (name,)]))
    assert len(read(made("gen", [("CV 12",), ("Sum-5",)])).plots) == 2


def test_a_list_of_accessions_without_measurements(tmp_path):
    rows = [(name, "AB"[i % 2], 1980 + i) for i, name in enumerate(LINES)]
    result = read(write(tmp_path / "t.csv", as_csv([("gen", "Herkunft", "Year of release (UK)"), *rows])))
    assert not traits(result) and len(result.attributes) == 24
    path = write(tmp_path / "t.csv", as_csv([("gen", "seed colour"), *(row[:2] for row in rows)]))
    assert answers(path) == [{"format": "passports"}, {"categorical": ["seed colour"]}]


def test_the_only_sheet_of_plots_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        for name, rows in {"means": ["gen y", "A 2", "B 3"], "raw": ["gen rep y", "A 1 1", "A 2 3"]}.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row.split())
    result = read(tmp_path / "t.xlsx")
    assert result.sheet.name == "raw" and "means" in said(result, "sheet_chosen")


def test_maps_with_a_bare_position(tmp_path):
    path = write(tmp_path / "t.csv", "marker,chr,pos\na,1,0\nb,1,12.5\n")
    assert format_of(path, None, None) == "map"
    for written in ("S1_353629,1,0.353629,1\nS1_9,1,0.1,3\n", "a,1,353629,1\nb,1,953629,3\n"):
        write(path, f"marker,chr,pos,rank\n{written}")
        assert format_of(path, None, None) == "phenotypes"
        with pytest.raises(InputError, match="--marker-map"):
            read(path)
    assert format_of(write(path, "marker,chr,pos\nS1_353629,1,0.353629\n"), None, None) == "phenotypes"


def test_the_traits_of_r_qtl_are_no_names_of_samples(tmp_path):
    written = "{},a,b\n{},1,1\n{},0,5.5\n{},A,B\n{},H,A\n{},B,B\n"
    path = write(tmp_path / "t.csv", written.format("id,T2", ",", ",", "x,1.5", "y,2.5", "z,3.5"))
    assert list(opened(path).samples) == ["x", "y", "z"] and "T2" in opened(path).notes.of(
        "traits_beside_calls"
    )
    with pytest.raises(InputError, match="T2 holds measurements"):
        opened(write(path, written.format("T2", "", "", 1.5, 2.5, 3.5)))


@pytest.mark.parametrize("is_numbered_through", [False, True])
def test_headings_in_the_plural_give_the_design(made, is_numbered_through):
    rows = [
        (year, 1500 + 20 * rep + LINES.index(line), rep, line, tree)
        for year, rep, line, tree in crossed(["Y01", "Y02"], [1, 2], LINES, [1, 2, 3])
    ]
    if is_numbered_through:
        rows = [(*row[:-1], number % 72 + 1) for number, row in enumerate(rows)]
    result = read(made("Years,Plots,Replicates,Hybrids,ID", rows))
    expected = {
        "season": "Years",
        "plot": "Plots",
        "rep": "Replicates",
        "accession": "Hybrids",
        "plant": "ID",
    }
    assert (roles(result), len(result.plots), list(traits(result))) == (expected, 48, ["kg"])


def test_a_block_within_a_replicate_is_no_trait(made):
    rng = random.Random(0)
    rows = [(line, rep, 1 + n // 4) for rep in (1, 2) for n, line in enumerate(rng.sample(LINES, 12))]
    assert roles(read(made("gen,REP,BLK_REP", rows)))["block"] == "BLK_REP"


def test_seasons_and_treatments_need_no_balance(made):
    trials = [(1, "RET", LINES[:8]), (2, "RET", LINES[4:]), (3, "RET", LINES[9:]), (1, "Fung", LINES[:3])]
    rows = [(line, rep, season, care) for season, care, lines in trials for line in lines for rep in (1, 2)]
    result = read(made("Cultivar,Rep,Epoca,Manejo", rows))
    assert (roles(result)["season"], list(traits(result))) == ("Epoca", ["kg"])
    assert stored(result, "treatment").count("Fung") == 6


@pytest.mark.parametrize("heading", ["YR", "Exp", "Test", "Drought score", "N", "BL", "R"])
def test_a_score_under_a_name_of_the_design_stays_a_trait(made, heading):
    rng = random.Random(1)
    rows = [(f"L{line}", rep, rng.randint(1, 9)) for rep in (1, 2) for line in range(40)]
    assert set(traits(read(made(f"gen,rep,{heading}", rows)))) == {heading, "kg"}


def test_numbered_years_stay_years(made):
    assert roles(read(made("gen,rep,YR", crossed(LINES, [1, 2], [1, 2, 3]))))["year"] == "YR"


@pytest.mark.parametrize("headings", ["1,2,3", "I,II,III", "R1,R2,R3", "Bloco 1,Bloco 2,Bloco 3"])
def test_a_column_for_each_replicate_is_not_loaded_as_several_traits(tmp_path, headings):
    rng, names = random.Random(0), headings.split(",")
    rows = [["cultivar", *names], *([line, *(rng.randint(900, 1500) for _ in names)] for line in LINES)]
    path = write(tmp_path / "t.csv", as_csv(rows))
    assert answers(path) == [{"numeric": names}]
    assert set(traits(read(path, numeric=tuple(names)))) == set(names)


def test_a_variety_called_g_is_no_header(made, tmp_path):
    result = read(made("Trat,Bloco", crossed("ABCDEFGH", [1, 2])))
    assert (roles(result), len(result.plots)) == ({"accession": "Trat", "block": "Bloco"}, 16)
    with pytest.raises(InputError):
        read(
            write(
                tmp_path / "headless.csv",
                "".join(f"{name},x{name},{n}.5\n" for n, name in enumerate("EFGHI")),
            )
        )


def test_a_map_whose_positions_have_their_unit(tmp_path):
    path = write(tmp_path / "t.csv", "Linkage Group,Marker Name,Position\nLG1,a,0 cM\nLG1,b,12.5 cM\n")
    assert read_map(path, AnnotationOptions())[0]["cm"].to_list() == [0, 12.5]


def test_markers_without_names_are_named_after_their_places(tmp_path):
    file = opened(write(tmp_path / "t.csv", "Chr,Pos,REF,ALT,x,y,z\n1,200,A,G,0,1,2\n2,50,C,T,2,2,0\n"))
    assert (file.variant, file.pos, file.dosage.tolist()) == (
        ["1:200", "2:50"],
        [200, 50],
        [[0, 1, 2], [2, 2, 0]],
    )


@pytest.mark.parametrize("heading", ["Densidade", "ABA_uM"])
def test_doses_with_uneven_repeats_are_asked_about(made, heading):
    rng = random.Random(0)
    rows = [row for row in crossed("AB", [1, 1.2, 1.4, 2]) for _ in range(rng.randint(2, 9))]
    assert {"rename": {heading: "treatment"}} in answers(made(f"gen,{heading}", rows))


def test_numbers_of_rows_and_generations_are_no_traits(made, tmp_path):
    assert list(traits(read(made("cultivar,n", crossed("A", range(1, 6)))))) == ["kg"]
    rows = [
        ["individual", "parent1", "parent2", "selfing_generation"],
        ["a", "x", "y", 1],
        ["b", "x", "z", 2],
    ]
    assert format_of(write(tmp_path / "p.csv", as_csv(rows)), None, None) == "passports"


def test_subplots_of_a_latin_square_have_a_true_answer(made):
    rows = [
        ("ABCDE"[(row + col) % 5], row + 1, col + 1, dose)
        for row, col, dose in crossed(range(5), range(5), [0, 1])
    ]
    path = made("variety,row,col,adub", rows)
    assert {"rename": {"adub": "treatment"}, "attribute": ["row", "col"]} in answers(path)
    result = read(path, rename={"adub": "treatment"}, attribute=("row", "col"))
    assert (len(result.plots), set(stored(result, "treatment"))) == (50, {"0", "1"})


def test_a_first_row_of_data_with_g_is_no_header(tmp_path):
    with pytest.raises(InputError):
        read(write(tmp_path / "t.csv", "1502,G,C\n1503,A,T\n1507,T,T\n1510,C,A\n"))


def table_of_numbers(tmp_path, headings):
    rng = random.Random(0)
    rows = [[line, *(round(rng.gauss(20, 3), 2) for _ in headings)] for line in LINES]
    return write(tmp_path / "t.csv", as_csv([["gen", *headings], *rows]))


@pytest.mark.parametrize("headings", ["E1 E2 E3", "Loc1 Loc2", "2019 2020", "X2019 X2021", "Year_1 Year_2"])
def test_a_column_for_each_environment_is_doubted(tmp_path, headings):
    path = table_of_numbers(tmp_path, names := headings.split())
    assert answers(path) == [{"numeric": names}]
    assert traits(read(path, numeric=tuple(names))) == set(names)


@pytest.mark.parametrize("headings", ["X1900 X2000 X2010 X2100", "E1 height", "CMD1 CMD2"])
def test_other_numbered_headings_are_traits(tmp_path, headings):
    assert traits(read(table_of_numbers(tmp_path, headings.split()))) == set(headings.split())


def test_row_numbers_of_r_do_not_make_y_a_coordinate(made):
    rows = [(number, *row, 30 + number**2 % 23) for number, row in enumerate(crossed(LINES, [1, 2]), 1)]
    assert traits(read(made("X,gen,rep,y", rows))) == {"y", "kg"}


@pytest.mark.parametrize(("heading", "is_trait"), [("IDpot", False), ("semis", False), ("Note", True)])
def test_a_pot_or_a_sowing_is_no_trait_but_a_french_note_is(made, heading, is_trait):
    rng = random.Random(1)
    rows = [(*row, rng.randint(1, 20)) for row in crossed(LINES, [1, 2])]
    assert (heading in traits(read(made(f"gen,rep,{heading}", rows)))) == is_trait


def test_alpha_is_the_block_only_if_it_numbers_blocks(made):
    rows = [
        (line, rep, 1 + (n // 4 if rep == 1 else n % 3)) for n, line in enumerate(LINES) for rep in (1, 2)
    ]
    assert roles(read(made("gen,rep,Alpha", rows)))["block"] == "Alpha"
    acids = [(line, rep, block + n / 100) for n, (line, rep, block) in enumerate(rows)]
    assert "Alpha" in traits(read(made("gen,rep,Alpha", acids)))


def test_positions_that_are_given_twice_are_no_doubt(made):
    rows = [(line, n // 4 + 1, n % 4 + 1, n // 4 + 1, n % 4 + 1) for n, line in enumerate(LINES)]
    result = read(made("gen,row,col,Row,Col", rows))
    assert {"row", "col"} <= roles(result).keys() and traits(result) == {"kg"}


def test_alleles_that_differ_only_in_case_are_refused():
    split = Coding(None, frozenset()).split_letters
    assert split("ag", ()) == (("A", "G"), False)
    with pytest.raises(ValueError, match="letter case"):
        split("Aa", ())


def test_samples_with_coordinates_may_be_passports(made):
    rows = [(f"S{n}", 2001 + n % 2, f"G{n % 4}", 32 + n / 100, 35 + n / 100) for n in range(12)]
    first, *others = answers(made("Sample,Year,Type,Latitude,Longitude", rows))
    assert first == {"format": "passports", "column": {"accession": "Sample"}}
    assert {"column": {"accession": "Sample"}} in others
