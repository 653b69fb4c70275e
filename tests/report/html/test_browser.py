import csv
import io

import numpy as np
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from tests.report.html.conftest import NAMES, PLANTED, TRAIT
from warehouse.analytics.shared.plots import style


def cells(holder):
    """The text of each row of the tables in a part of the page."""
    return holder.locator("tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    )


def downloaded(page, holder):
    with page.expect_download() as download:
        holder.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return download.value.suggested_filename, list(csv.DictReader(file))


def run_of(wh, analysis, trait=TRAIT):
    return wh.sql("from runs where is_current").filter(analysis=analysis, trait=trait)["run_id"].item()


def test_the_opening_gives_the_planted_answers(study, visit):
    page = visit(study)
    rot, height = page.locator(".ranking").all()
    assert "Lower is better" in rot.inner_text()
    assert [row[0] for row in cells(rot)][:4] == list(NAMES.values())
    assert "No better direction is declared" in height.inner_text()
    assert height.locator("th:first-child").all_inner_texts() == ["Highest", "Lowest"]
    loci, failed = (cells(found) for found in page.locator("table.stacked").all())
    nearest = study.sql(f"from candidate_genes where lead = '{PLANTED}' and distance_rank = 1")["gene"][0]
    assert loci[0][1] == PLANTED
    assert loci[0][-2] == study.planted["=1+1"][0]  # REF, as ALT adds rot
    assert loci[0][-1].startswith(nearest)
    assert [row[:2] for row in failed] == [["=T3", TRAIT]]
    assert "Values out of range" in page.locator(".problems").inner_text()
    assert page.locator(".badge.stale").count() == 0


def test_a_table_sorts_searches_and_downloads(study, visit):
    page = visit(study, f"run-{run_of(study, 'blup')}")
    table = page.locator(f"details[data-name='blup {TRAIT} BLUPs']")
    blups = study.sql("from blups order by blup").filter(trait=TRAIT)
    table.get_by_text("Rows 1–10 of 48").wait_for()
    assert [row[0] for row in cells(table)] == blups["accession"][:10].to_list()
    table.get_by_role("button", name="BLUP", exact=True).dblclick()
    assert [row[0] for row in cells(table)] == blups["accession"].reverse()[:10].to_list()
    table.get_by_role("button", name="Next").click()
    assert cells(table)[0][0] == blups["accession"][-11]

    _, rows = downloaded(page, table)
    expected = ["'=1+1" if name == "=1+1" else name for name in blups["accession"].reverse()]
    assert [row["accession"] for row in rows] == expected
    # Six significant digits are kept, and a negative number is not taken for a formula.
    assert [float(row["blup"]) for row in rows] == pytest.approx(blups["blup"].reverse().to_list(), rel=1e-5)

    table.get_by_role("searchbox").fill("<B>")
    assert [row[0] for row in cells(table)] == ["<b>x</b>"]
    name, rows = downloaded(page, table)
    assert name.endswith("-1-of-48-rows.csv") and len(rows) == 1
    assert page.locator("main b:text-is('x'), main i, main u").count() == 0


def test_the_manhattan_plot_names_a_snp_and_opens_its_locus(study, visit):
    page = visit(study, f"run-{run_of(study, 'gwas')}")
    image = page.locator("figure.scan img")
    # The best lead is the highest dot, so the pointer goes to where the image itself shows it.
    pixels = np.asarray(Image.open(io.BytesIO(image.screenshot())).convert("RGB"), int)
    is_dot = np.abs(pixels - list(bytes.fromhex(style.BLUE[1:]))).sum(axis=2) < 60
    y, x = np.argwhere(is_dot)[0].tolist()
    image.hover(position={"x": x, "y": y})
    assert page.locator("#tip strong").inner_text() == PLANTED
    image.click(position={"x": x, "y": y})
    locus = page.locator("dialog[open]")
    assert locus.locator("h3").inner_text().strip() == f"{PLANTED}, a locus of {TRAIT}"
    assert locus.locator("img").get_attribute("alt").endswith(f"region-{PLANTED}")
    genes = study.sql(f"from candidate_genes where lead = '{PLANTED}' order by distance, gene")["gene"]
    assert [row[0] for row in cells(locus.locator(".view").first)] == genes.to_list()
    locus.get_by_role("button", name="Close").click()


def test_an_accession_is_found_by_a_synonym_with_all_that_is_known(study, visit):
    page = visit(study)
    page.locator("#find").fill("mavu")
    page.locator("#find").press("Enter")
    page.locator("#accession.shown").wait_for()
    assert page.locator("#accession h2").inner_text() == "</script>"
    passport, values, trials, relatives, alleles = page.locator("#accession .card").all()
    assert "<u>Peru</u>" in passport.inner_text()
    assert [row[5:] for row in cells(values) if row[0] == TRAIT] == [["2", "48", "best (lower is better)"]]
    assert {row[0] for row in cells(trials)} == {"T1", "T2", "=T3"}
    closest = study.sql(
        "select accession_2 from kinships where accession_1 = '</script>' and accession_2 != accession_1 "
        "order by kinship desc limit 5"
    )
    assert [row[0] for row in cells(relatives)] == [*closest["accession_2"], "S010"]
    assert cells(alleles)[0][1:3] == [PLANTED, "/".join(study.planted["</script>"])]
    assert {row["trial"] for row in downloaded(page, trials)[1]} == {"T1", "T2", "'=T3"}

    page = visit(study)
    page.locator(".ranking").get_by_role("link", name=NAMES["S004"]).first.click()
    page.locator("#accession.shown").wait_for()
    assert page.locator("#accession h2").inner_text() == NAMES["S004"]


def test_no_accession_is_ranked_where_all_are_equal(study, visit):
    rows = [{"accession": name, "key": "flat", "value": 0} for name in "ab"]
    rows += [
        {"accession": name, "key": "tied", "value": value}
        for name, value in zip("abc", (1, 1, 2), strict=True)
    ]
    ranks = "rows => valuesOf(rankedValues(tableOf(rows, Object.keys(rows[0])), 'a'), 'rank')"
    assert visit(study).evaluate(ranks, rows) == [None, 2]


def test_no_section_is_wider_than_a_phone_and_all_are_printed(study, visit):
    page = visit(study)
    page.set_viewport_size({"width": 390, "height": 800})
    sections = page.locator("nav a").evaluate_all("links => links.map(link => link.hash.slice(1))")
    for section in sections:
        assert visit(study, section).evaluate("document.documentElement.scrollWidth") <= 390, section
    page.set_viewport_size({"width": 1366, "height": 768})
    page.emulate_media(media="print")
    assert page.locator("main > section:visible").count() == len(sections) == 7
    page.emulate_media(media="screen")


def test_stale_numbers_are_marked_wherever_they_show(cramped, visit):
    wh = cramped
    assert "as stale" in wh.notes.text
    page = visit(wh)
    marks = "found => found.map(one => one.querySelector('.stale') !== null)"
    assert page.locator(".ranking").evaluate_all(marks) == [True, False]
    assert page.locator(".tiles a").evaluate_all(marks) == [True, True, True, False]
    assert all(page.locator(".stacked tbody tr").evaluate_all(marks))
    stale = set(wh.sql("from runs").filter(trait=TRAIT)["run_id"])
    assert set(
        page.locator(".result:has(> .notice.stale)").evaluate_all("found => found.map(one => one.id)")
    ) == {f"run-{run_id}" for run_id in stale}
    page.locator("a[data-lead]").first.click()
    assert page.locator("dialog[open] h3").inner_text().endswith("stale")
    page = visit(wh, "accession=S010")
    values = page.locator("#accession .card").nth(1)
    assert [row[0] for row in cells(values)] == [f"{TRAIT} stale", "height"]
    assert [row["stale"] for row in downloaded(page, values)[1]] == ["true", "false"]
    blups = (
        CalamineWorkbook.from_path(wh.path / "report.xlsx")
        .get_sheet_by_name("BLUPs", load_merged_cells=False)
        .to_python()
    )
    assert blups[0] == ["accession", f"BLUP {TRAIT} (stale)", "BLUP height"]


def test_an_empty_warehouse_says_what_to_do(wh, visit):
    wh.report()
    page = visit(wh)
    assert "holds no data yet" in page.locator("#summary").inner_text()
    assert page.locator("nav a").all_inner_texts() == ["Summary", "About"]
