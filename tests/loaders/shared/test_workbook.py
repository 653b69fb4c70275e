"""Workbooks: typed cells, the choice of a sheet, and damage."""

import datetime
import zipfile

import pytest
import xlsxwriter

from tests.loaders.phenotypes.test_table import NOTHING, WIDE, content, said, values
from tests.support import real, write
from warehouse.errors import InputError
from warehouse.loaders.phenotypes.parse import read_phenotypes
from warehouse.loaders.shared.text import top_rows
from warehouse.schema.table_options import TableOptions

HEADER = ["rep", "accession", "y"]
ROWS = [HEADER, [1, "A", 1.234], [1, "B", 2.345], [2, "A", 3], [2, "B", 5]]
NOTES = [["Sown late", "see map"]] * 30


@pytest.fixture
def book(tmp_path):
    def book(sheets, edit=None):
        options = {"default_date_format": "dd/mm/yyyy"}
        with xlsxwriter.Workbook(tmp_path / "t.xlsx", options) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            if edit:
                edit(sheet, workbook)
        return tmp_path / "t.xlsx"

    return book


def read(path, **options):
    return read_phenotypes(path, TableOptions(**options), NOTHING)


def test_a_sheet_among_notes_equals_its_csv(book, tmp_path):
    lines = [line.split(",") for line in WIDE.splitlines()]
    rows = [[float(cell) if cell[-1:].isdigit() else cell for cell in line] for line in lines]
    path = book({"About": NOTES, "Plots": [["Title"], [], *rows], "Example": ROWS})
    assert content(read(path)) == content(read(write(tmp_path / "t.csv", WIDE)))
    assert top_rows(path, None)[2][0] == "trial"
    assert len(read(path, sheet="example").plots) == 4


def test_an_open_document_sheet_equals_its_workbook(book, tmp_path):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in ROWS)
    body = f'<office:spreadsheet><table:table table:name="Plots">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{body}</office:document-content>")
    assert content(read(tmp_path / "t.ods")) == content(read(book({"Plots": ROWS})))


def test_typed_cells(book):
    day, long_id = datetime.datetime(2024, 2, 1, 9, 30), "12345678901234567890"
    rows = [
        [101, 101, True, day, 1.234],
        [102, long_id, False, day.date(), "2,5"],
        [103, "007", False, day, 1e-7],
    ]
    result = read(book({"S": [["plot", "accession", "check", "date", "y"], *rows]}))
    assert values(result, ("plot", "accession", "is_check", "date", "value")) == [
        ("101", "101", True, day.date(), 1.234),
        ("102", long_id, False, day.date(), 2.5),
        ("103", "007", False, day.date(), 1e-7),
    ]


def test_merged_cells_are_filled_down(book):
    def merge(sheet, workbook):
        sheet.merge_range("A2:A3", 1, workbook.add_format())
        sheet.merge_range("A4:A5", 2, workbook.add_format())

    result = read(book({"S": [HEADER, *([None, *row[1:]] for row in ROWS[1:])]}, merge))
    assert result.plots["rep"].to_list() == list("1122") and "2 merged" in said(result, "merged_cells")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s, _: s.write_formula("C3", "=Z9", None, "#REF!"), "sheet 'S', row 3: y is '#REF!'"),
        (lambda s, _: s.write_formula("C5", "=1/0", None, "#REF!"), "row 5: y is '#REF!'"),
        (lambda s, _: s.write_formula("C3", "=C2*2", None, ""), "row 3: y is '#UNCALCULATED'"),
        (lambda s, _: s.write("B4", 12345678901234567890), "row 4: .* only 15 digits"),
        (lambda s, _: s.write("C4", datetime.date(2024, 5, 1)), "row 4: y is '2024-05-01'"),
        (lambda s, _: s.write("C4", "1,500"), "row 4: .* decimals or thousands"),
        (lambda s, _: s.write("D4", "check this"), "row 4: a cell lies beyond"),
        (lambda s, _: s.write("XFD1048576", 1), "past the limit"),
        (lambda s, _: s.write("B1", "who"), "sheet 'S', row 1: .*rep, who, y"),
    ],
)
def test_faults_name_sheet_and_row(book, edit, message):
    with pytest.raises(InputError, match=message):
        read(book({"S": ROWS}, edit))


def test_damaged_files(book):
    path = book({"S": ROWS})
    whole = path.read_bytes()
    with pytest.raises(InputError, match="no sheet 'T'"):
        read(path, sheet="T")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "a")
    for data in (
        path.read_bytes(),
        whole[:-200],
        whole[:900] + bytes(200) + whole[1100:],
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            read(path)


def test_a_sheet_per_trial(book, wh):
    path = book({"Ibadan": ROWS, "Ubiaja": [["Rep", "Clone", "Y"], [1, "A", 7], [1, "B", 9]], "Notes": NOTES})
    with pytest.raises(InputError, match="sheets 'Ibadan', 'Ubiaja'"):
        wh.load(path)
    wh.load(path, sheet="*")
    query = "select trial, trait, count(*), max(value) from plot_values group by all order by all"
    assert wh.sql(query).rows() == [("t Ibadan", "y", 4, 5), ("t Ubiaja", "y", 2, 9)]
    wh.load(path, sheet="Ubiaja")
    assert wh.sql(query).rows() == [("t Ibadan", "y", 4, 5), ("t Ubiaja", "y", 2, 9)]
    with pytest.raises(InputError, match="sheet 'Ubiaja', row 2: an earlier sheet has this plot"):
        wh.load(path, sheet="*", constant={"trial": "T"})


def test_the_data_sheet_of_a_genebank_template():
    assert top_rows(real("passport/example-germplasm-mcpd.xlsx"), None)[1][2] == "CACTUAR-2001"
