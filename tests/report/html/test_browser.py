import csv
import io
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook

from tests.report.html.conftest import CHECK, LAPTOP, NAMES, PHONE, PLANTED, TRAIT, settled
from tests.support import Notes
from warehouse import __version__
from warehouse.analytics.shared.plots import style
from warehouse.commands.explain import explain
from warehouse.loaders.shared.table.names import read_names

at_both_widths = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])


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


def card(page, title):
    return page.locator(".shown .card", has=page.locator("h4", has_text=title))


def follow(page, link):
    link.click()
    return settled(page)


def heading(page):
    return page.locator(".shown > h2").text_content()


def compared(page):
    return page.locator("#matrix tbody tr td:first-child > a").all_text_contents()


def run_of(wh, analysis, trait=TRAIT):
    return wh.sql("from runs where is_current").filter(analysis=analysis, trait=trait)["run_id"].item()


def test_the_opening_gives_the_planted_answers(study, visit):
    page = visit(study)
    rot, height = page.locator(".ranking").all()
    assert "Lower is better" in rot.inner_text()
    assert [row[0] for row in cells(rot)][:4] == list(NAMES.values())
    assert "No better direction is declared" in height.inner_text()
    assert height.locator("th:first-child").all_inner_texts() == ["Highest", "Lowest"]
    _, loci, failed = (cells(found) for found in page.locator("table.stacked").all())
    nearest = study.sql(f"from candidate_genes where lead = '{PLANTED}' and distance_rank = 1")["gene"][0]
    assert loci[0][1] == PLANTED
    assert loci[0][-2] == study.planted["=1+1"][0]  # REF, as ALT adds rot
    assert loci[0][-1].startswith(nearest)
    assert [row[:2] for row in failed] == [["=T3", TRAIT]]
    assert "Values out of range" in page.locator(".problems").inner_text()
    assert page.locator(".badge.stale").count() == 0
    best = study.sql("from blups order by blup").filter(trait=TRAIT).row(0, named=True)
    assert f"± {best['pev'] ** 0.5:#.2g}" in cells(rot)[0][1]
    assert "The first d" in rot.inner_text()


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
    image = page.locator(f"#run-{run_of(study, 'gwas')} figure.scan img")
    # The best lead is the highest dot, so the pointer goes to where the image itself shows it.
    pixels = np.asarray(Image.open(io.BytesIO(image.screenshot())).convert("RGB"), int)
    is_dot = np.abs(pixels - list(bytes.fromhex(style.BLUE[1:]))).sum(axis=2) < 60
    y, x = np.argwhere(is_dot)[0].tolist()
    image.hover(position={"x": x, "y": y})
    assert page.locator("#tip strong").inner_text() == PLANTED
    image.click(position={"x": x, "y": y})
    assert heading(settled(page)).startswith(f"{PLANTED}, a locus of {TRAIT}")
    genes = study.sql(f"from candidate_genes where lead = '{PLANTED}' order by distance, gene")["gene"]
    assert [row[0] for row in cells(card(page, "Genes"))] == genes.to_list()
    page.go_back()
    assert heading(settled(page)) == page.locator("nav [aria-current]").text_content()


@at_both_widths
def test_a_locus_opens_by_keyboard_with_its_region_and_carriers_and_has_an_address(study, visit, size):
    page = visit(study, f"run-{run_of(study, 'gwas')}", size)
    page.locator(".shown .chips").get_by_role("link", name=PLANTED, exact=True).first.press("Enter")
    settled(page).reload()
    assert heading(settled(page)).startswith(PLANTED)
    locus = study.sql("from loci").filter(variant=PLANTED).row(0, named=True)
    assert card(page, f"Each copy of {locus['alt']} raises {TRAIT}").count() == 1
    n_dots = page.locator("#locus .region svg").first.inner_html().count("h0")
    snps = study.sql("from locus_snps").filter(lead=PLANTED)
    assert n_dots == len(snps) + snps["is_credible"].sum() + 1  # the lead is drawn again
    carriers = downloaded(page, card(page, "Carriers"))[1]
    copies = {name: str(alleles.count(locus["ref"])) for name, alleles in study.planted.items()}
    assert {row["accession"].removeprefix("'"): row["copies"] for row in carriers} == copies


@at_both_widths
def test_back_returns_to_the_same_row_with_its_focus(study, visit, size):
    page = visit(study, f"run-{run_of(study, 'blup')}", size)
    table = page.locator(f"details[data-name='blup {TRAIT} BLUPs']")
    table.get_by_role("searchbox").fill("S03")
    link = table.get_by_role("link", name="S033")
    link.focus()
    top = page.evaluate("scrollY")
    link.press("Enter")
    assert heading(settled(page)) == "S033" and top > 300
    page.go_back()
    assert settled(page).evaluate("[scrollY, document.activeElement.textContent]") == [top, "S033"]
    table.get_by_role("searchbox").fill("")


def test_an_opened_result_has_an_address_and_one_without_hits_lacks_nothing(study, visit):
    page, fragment = visit(study, "association"), f"#run-{run_of(study, 'locus', 'height')}"
    page.locator(f"{fragment} > summary").click()
    page.reload()
    result = settled(page).locator(f"{fragment}[open]")
    assert page.url.endswith(fragment) and "found nothing" in result.inner_text()
    assert result.locator(".cut").count() == 0


@at_both_widths
def test_the_finder_works_by_keyboard(study, visit, size):
    page = visit(study, size=size)
    finder, matches = page.locator("#find"), page.locator("#matches")
    finder.fill("s01")
    finder.press("Escape")
    matches.wait_for(state="hidden")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        finder.press(key)
    assert heading(settled(page)) == "S011" and matches.is_hidden()


def test_numbers_are_found_as_they_are_shown_and_by_conditions(study, visit):
    rows = [{"pos": 18_991_091, "effect": 2.24}, {"pos": 5, "effect": -0.5}, {"pos": 7, "effect": 1.0}]
    searches = {
        "18,991,091": [0],
        "18991091": [0],
        "2.240": [0],
        "−0.500": [1],
        ">1": [0],
        "pos <= 7": [1, 2],
    }
    search = """([rows, texts]) => {
        const { columns } = tableOf(rows, ["pos", "effect"], { columns: [{ name: "pos", kind: "whole" }] });
        return texts.map((text) => [0, 1, 2].filter(readSearch(text, columns).has));
    }"""
    assert visit(study).evaluate(search, [rows, list(searches)]) == list(searches.values())


def test_conditions_follow_the_direction_and_refuse_what_is_ambiguous(study, visit):
    lower = {"better": "lower", "checkMean": 4, "hasShares": True}
    cases = [
        (">=2", {}, [2, 2, 5]),
        ("2..1", {}, [1, 2, 2]),
        ("best 2", lower, [1, 2, 2]),
        ("worst 25%", lower, [5]),
        ("highest 0", {}, []),
        (">120%", lower, [5]),
        ("<50% of checks", lower | {"unit": "%"}, [1]),
        ("<50%", lower | {"unit": "%"}, None),
        ("<50%", lower | {"hasShares": False}, None),
        ("<50%", {}, None),
        ("best 2", {}, None),
        (">1,5", {}, None),
    ]
    passing = """cases => cases.map(([text, scale]) => {
        const values = [1, 2, 2, NaN, 5];
        const { test } = readCondition(text, { values, ...scale });
        return test ? values.filter(test) : null;
    })"""
    assert visit(study).evaluate(passing, list(map(list, cases))) == [case[2] for case in cases]


def test_a_mistyped_address_gives_the_accession_or_a_message(study, visit):
    assert heading(visit(study, "accession=s033")) == "S033"
    page = visit(study, "accession=S033%")
    assert "no accession of this name" in page.locator("#accession").inner_text()
    assert page.locator("#accession a").all_text_contents() == ["S033"]
    assert heading(visit(study, "accession==1+1")) == "=1+1"
    assert len(compared(visit(study, "compare=" + quote('{"limits":[1],"weights":[["height","x"]]}')))) == 10


def test_on_a_phone_names_stay_in_view_and_a_scan_enlarges(study, visit):
    page = visit(study, "compare", PHONE)
    name = page.locator("#matrix tbody td").first
    left = name.bounding_box()["x"]
    assert page.locator("#matrix .scroll").evaluate("box => { box.scrollLeft = 150; return box.scrollLeft; }")
    assert name.bounding_box()["x"] == pytest.approx(left, abs=1)
    scan = visit(study, f"run-{run_of(study, 'gwas')}", PHONE).locator(".shown figure.scan img").first
    scan.click()
    assert scan.bounding_box()["width"] > 2 * PHONE["width"]


def test_flagged_values_are_listed_and_marked_in_their_trial(study, visit):
    page = visit(study)
    follow(page, page.get_by_role("link", name="plot value"))
    flagged = study.sql("from outliers where verdict != 'unreplicated'")
    table = page.locator("#flagged-describe")
    values = [float(row["value"]) for row in downloaded(page, table)[1]]
    assert values and values == pytest.approx(flagged["value"].to_list(), rel=1e-5)
    assert heading(follow(page, table.get_by_role("link", name="T2").first)) == "T2"
    n_flagged = len(flagged.filter(trial="T2"))
    assert page.locator("#trial .field").first.locator(".flagged").count() == n_flagged
    n_screened = len(study.sql("from suspect_values where trial = 'T2'"))
    assert len(cells(card(page, "Suspect values"))) == n_flagged + n_screened


@at_both_widths
def test_a_failed_trial_links_to_its_field_and_on_to_its_trait(study, visit, size):
    page = visit(study, size=size)
    assert heading(follow(page, page.locator(".stacked").get_by_role("link", name="=T3"))) == "=T3"
    assert page.locator("#trial select[aria-label=Trait]").input_value() == TRAIT
    assert [field.locator("rect").count() for field in page.locator("#trial .field").all()] == [96, 96]
    assert page.locator("#trial .residuals svg").inner_html().count("h0") == 96
    assert heading(follow(page, page.locator("#trial .notice a").first)) == TRAIT
    ranks = study.sql("from blups order by rank").filter(trait=TRAIT)["accession"].to_list()
    assert [row[0] for row in cells(card(page, "Ranking"))] == ranks[:10]
    assert page.locator("#trait .ranks a title").all_text_contents() == ranks[:15]
    assert {row[0].split()[0] for row in cells(card(page, "Trials"))} == {"T1", "T2", "=T3"}


def test_a_prediction_shows_its_ability_and_methods_can_be_copied(study, visit):
    run_id = run_of(study, "predict", "height")
    page = visit(study, f"run-{run_id}")
    ability = study.sql("from prediction_accuracy where fold is null")["predictive_ability"].item()
    fact = page.locator(f"#run-{run_id} .facts > div").first.inner_text().split("\n")
    assert fact[0] == "Predictive ability"
    assert float(fact[1].replace("−", "-")) == pytest.approx(ability, abs=1e-3)
    page.locator(f"#run-{run_id} .methods summary").click()
    page.locator(f"#run-{run_id} .copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    (trace,) = explain(study.path, run_id, None, None, Notes())
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.split("\n\n") == [trace["methods"], *trace["references"]] and __version__ in copied


@at_both_widths
def test_accessions_are_filtered_weighted_ticked_and_downloaded(study, visit, size, tmp_path):
    page = visit(study, "compare", size)
    decided = study.sql("from advancement order by rank")
    assert [name for name in compared(page) if name != CHECK][:4] == decided["accession"][:4].to_list()
    rows = {row["accession"].removeprefix("'"): row for row in downloaded(page, page.locator("#matrix"))[1]}
    for stored in study.sql("from blups").to_dicts():
        row, trait = rows[stored["accession"]], stored["trait"]
        assert float(row[trait]) == pytest.approx(stored["adjusted_mean"], rel=1e-3)
        assert float(row[f"{trait}: SE"]) == pytest.approx(stored["se"], rel=0.05)
        assert int(row[f"{trait}: rank"]) == stored["rank"]
    for stored in study.sql("from check_comparisons").to_dicts():
        share = rows[stored["accession"]][f"{TRAIT}: % of checks"]
        assert float(share) == pytest.approx(stored["percent_of_checks"], abs=0.15)
    assert rows["=1+1"]["accession"] == "'=1+1" and rows[CHECK]["is_check"] == "true"
    assert rows["=1+1"][PLANTED] == "/".join(study.planted["=1+1"])
    assert all(rows[name]["decision"] == made for name, made in decided["accession", "decision"].rows())

    page.get_by_label(f"Weight of {TRAIT}").fill("0")
    page.get_by_label("Slider of height").fill("1")
    heights = study.sql("from blups where trait = 'height' order by rank")["accession"].to_list()
    assert compared(page) == heights[:10]
    page.get_by_label(f"Filter {TRAIT}").fill("best 4")
    assert compared(page) == [name for name in heights if name in NAMES.values()]
    page.get_by_role("button", name="Tick all that pass").click()
    page.get_by_label("Add a filter").select_option(label="country")
    page.get_by_label("Filter country").fill("peru")
    page.reload()
    assert compared(settled(page)) == ["</script>"]
    assert set(page.locator("#shortlist thead a").all_text_contents()) == set(NAMES.values())
    assert page.locator(".scatter path[stroke='#1c2733']").get_attribute("d").count("h0") == 4
    page.get_by_label("Tick </script>").uncheck()
    assert len(downloaded(page, page.locator("#shortlist"))[1]) == 3
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as a list").click()
    download.value.save_as(tmp_path / "shortlist.txt")
    assert set(read_names(tmp_path / "shortlist.txt")) == set(NAMES.values()) - {"</script>"}
    assert page.locator("main b:text-is('x'), main i, main u").count() == 0


def test_an_index_needs_half_of_its_weight(study, visit):
    index = """() => {
        const traits = [{ weight: 2, scores: [1, 1, NaN] }, { weight: -1, scores: [3, NaN, 3] }];
        return [...indexOf(traits, (trait) => trait.weight, 3).values].map(String);
    }"""
    assert visit(study).evaluate(index) == ["-1", "2", "NaN"]


def test_changes_since_the_previous_report_are_listed(cramped, visit):
    page = visit(cramped)
    assert [row[0] for row in cells(page.locator("[data-name='New trials']"))] == ["T4"]
    moves = downloaded(page, page.locator("[data-name='Largest moves']"))[1]
    assert moves[0]["accession"] == "S005" and int(moves[0]["places_gained"]) > 1
    assert {row["result"] for row in moves} == {"height"}


def test_an_accession_is_found_by_a_synonym_with_all_that_is_known(study, visit):
    page = visit(study)
    page.locator("#find").fill("mavu")
    page.locator("#find").press("Enter")
    page.locator("#accession.shown").wait_for()
    assert page.locator("#accession h2").inner_text() == "</script>"
    passport, values, trials, relatives, alleles = page.locator("#accession .card").all()
    assert "<u>Peru</u>" in passport.inner_text()
    assert [row[6:] for row in cells(values) if row[0].startswith(TRAIT)] == [
        ["2", "48", "best (lower is better)"]
    ]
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


def test_equal_values_share_a_rank_and_none_is_ranked_where_all_are_equal(study, visit):
    runs, ties = [1, 1, 2, 2, 2], [False, True, True, True, False]
    rows = [{"run_id": run_id, "is_tied": is_tied} for run_id, is_tied in zip(runs, ties, strict=True)]
    ranks = "rows => valuesOf(withRanks(tableOf(rows, ['is_tied'])), 'rank')"
    assert visit(study).evaluate(ranks, rows) == [None, None, 1, 1, 3]


def test_no_page_is_wider_than_a_phone_and_all_sections_are_printed(study, visit):
    page = visit(study, size=PHONE)
    sections = page.locator("main > section:not(.page)").evaluate_all("found => found.map(one => one.id)")
    pages = ["compare", "contents", "trait=height", "trial=T1", f"locus={PLANTED}", "accession=S010"]
    for fragment in pages + sections:
        assert visit(study, fragment, PHONE).evaluate("document.documentElement.scrollWidth") <= 390, fragment
    page.emulate_media(media="print")
    assert page.locator("main > section:visible").count() == len(sections) == 8
    page.emulate_media(media="screen")


def test_stale_numbers_are_marked_wherever_they_show(cramped, visit):
    wh = cramped
    assert "as stale" in wh.notes.text
    page = visit(wh)
    marks = "found => found.map(one => one.querySelector('.stale') !== null)"
    assert page.locator(".ranking").evaluate_all(marks) == [True, False]
    assert page.locator(".tiles a").evaluate_all(marks) == [True] * 4
    assert all(page.locator("#loci ~ div .stacked tbody tr").evaluate_all(marks))
    stale = set(wh.sql("from runs where is_current")["run_id"]) - {
        run_of(wh, "blup", "height"),
        run_of(wh, "kinship", ""),
    }
    assert set(
        page.locator(".result:has(> .notice.stale)").evaluate_all("found => found.map(one => one.id)")
    ) == {f"run-{run_id}" for run_id in stale}
    assert visit(wh, f"locus={PLANTED}").locator("#locus h2 .stale").count() == 1
    assert visit(wh, "compare").locator("#matrix th:has(.stale) button", has_text=TRAIT).count() == 1
    page = visit(wh, "accession=S010")
    values = page.locator("#accession .card").nth(1)
    assert values.locator("tbody tr").evaluate_all(marks) == [True, False, True]
    assert [row["stale"] for row in downloaded(page, values)[1]] == ["true", "false", "true"]
    blups = (
        CalamineWorkbook.from_path(wh.path / "report.xlsx")
        .get_sheet_by_name("BLUPs", load_merged_cells=False)
        .to_python()
    )
    assert blups[0] == ["accession", f"BLUP {TRAIT} (stale)", "BLUP height", "is_check"]


def test_an_empty_warehouse_says_what_to_do(wh, visit):
    wh.report()
    page = visit(wh)
    assert "holds no data yet" in page.locator("#summary").inner_text()
    assert page.locator("nav a").all_inner_texts() == ["Summary", "About"]
