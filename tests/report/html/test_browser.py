"""Each test runs in Chromium and in Firefox, and at the width of a laptop and of a phone."""

import base64
import functools
import io
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from PIL import Image

from tests.report.html.conftest import CHECK, NAMES, PLANTED, TRAIT
from tests.support import Notes
from warehouse import __version__
from warehouse.analytics.shared.plots import style
from warehouse.commands.explain import explain
from warehouse.loaders.shared.table.names import read_names

Keys = pytest.importorskip("selenium.webdriver").Keys  # the tests on Windows do without it
BLUPS = f"details[data-name='blup {TRAIT} BLUPs']"
# Tests of navigation run in all four combinations. For those of content, two are enough.
on_two_screens = pytest.mark.parametrize(
    "screen", ["chromium-laptop", "firefox-phone"], indirect=True, scope="module"
)
IS_STALE = "one.querySelector('.stale') !== null"
N_DOTS = "one.innerHTML.split('h0').length - 1"


@functools.cache
def stored(wh, query):
    return wh.sql(query)


@functools.cache
def explained(wh, run_id):
    return explain(wh.path, run_id, None, None, Notes())[0]


def run_of(wh, analysis, trait=TRAIT):
    return stored(wh, "from runs where is_current").filter(analysis=analysis, trait=trait)["run_id"].item()


def heading(page):
    return page.texts(".shown > h2")[0]


def names_in(page, holder):
    return [row[0] for row in page.cells(holder)]


def compared(page):
    return page.texts("#matrix tbody td:first-child > a")


def box(label):
    return f"input[aria-label='{label}']"


def has_no_markup_of_users(page):
    return "x" not in page.texts("main b") and not page.texts("main i, main u")


def test_the_opening_gives_the_planted_answers(study, page):
    page.open(study)
    rot, height = page.each(".ranking", "one")
    assert "Lower is better" in rot.text and "The first d" in rot.text
    assert names_in(page, rot)[:4] == list(NAMES.values())
    assert "No better direction is declared" in height.text
    assert page.texts("th:first-child", height) == ["Highest", "Lowest"]
    _, loci, failed = map(page.cells, page.each("table.stacked", "one"))
    nearest = stored(study, f"from candidate_genes where lead = '{PLANTED}' and distance_rank = 1")["gene"][0]
    assert loci[0][1] == PLANTED
    assert loci[0][-2] == study.planted["=1+1"][0]  # REF, as ALT adds rot
    assert loci[0][-1].startswith(nearest)
    assert [row[:2] for row in failed] == [["=T3", TRAIT]]
    assert "Values out of range" in page.find(".problems").text
    assert not page.texts(".badge.stale")
    best = stored(study, "from blups order by blup").filter(trait=TRAIT).row(0, named=True)
    assert f"± {best['pev'] ** 0.5:#.2g}" in page.cells(rot)[0][1]


@on_two_screens
def test_warnings_follow_values_but_notes_on_scope_are_no_warnings(study, page):
    page.open(study, "trait=height")
    assert "--check" in page.card("Ranking").text
    assert page.each("#trait h4 .warning", "one.title.includes('--check')") == [False]
    assert "suspect" in page.csv_rows(page.card("Ranking"))[0]["warnings"]


@on_two_screens
def test_a_table_sorts_searches_and_downloads(study, page):
    table = page.open(study, f"run-{run_of(study, 'blup')}").find(BLUPS)
    blups = stored(study, "from blups order by blup").filter(trait=TRAIT)
    assert "Rows 1–10 of 48" in table.text
    assert names_in(page, table) == blups["accession"][:10].to_list()
    for _ in range(2):
        page.click(f"{BLUPS} th button", "BLUP")
    assert names_in(page, table) == blups["accession"].reverse()[:10].to_list()
    page.click(f"{BLUPS} [aria-label=Next]")
    assert names_in(page, table)[0] == blups["accession"][-11]

    rows = page.csv_rows(table)
    expected = ["'=1+1" if name == "=1+1" else name for name in blups["accession"].reverse()]
    assert [row["accession"] for row in rows] == expected
    # Six significant digits are kept, and a negative number is not taken for a formula.
    assert [float(row["blup"]) for row in rows] == pytest.approx(blups["blup"].reverse().to_list(), rel=1e-5)

    page.type(f"{BLUPS} input", "<B>")
    assert names_in(page, table) == ["<b>x</b>"] and has_no_markup_of_users(page)
    assert page.download(table).name.endswith("-1-of-48-rows.csv")


def test_back_returns_to_the_same_row_with_its_focus(study, page):
    page.open(study, f"run-{run_of(study, 'blup')}").type(f"{BLUPS} input", "S03")
    link = page.centred(page.find(f"{BLUPS} a", "S033"))
    top = page.run("return scrollY")
    link.send_keys(Keys.ENTER)
    assert heading(page.settled()) == "S033" and top > 300
    assert page.back().run("return [scrollY, document.activeElement.textContent]") == [
        pytest.approx(top, abs=1),
        "S033",
    ]


def test_the_manhattan_plot_names_a_snp_and_opens_its_locus_and_back_closes_it(study, page):
    run_id = run_of(study, "gwas")
    image = page.centred(page.open(study, f"run-{run_id}").find(f"#run-{run_id} figure.scan img"))
    # The best lead is the highest dot, so the pointer goes to where the image itself shows it.
    png = image.get_attribute("src")
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(png.split(",")[1]))).convert("RGB"), int)
    is_dot = np.abs(pixels - list(bytes.fromhex(style.BLUE[1:]))).sum(axis=2) < 60
    shares = (np.argwhere(is_dot)[0] / is_dot.shape)[::-1].tolist()
    if page.is_phone:
        page.point_at(image, *shares).click().perform()
        page.until(lambda: image.rect["width"] > 1000, "The first tap did not enlarge the plot.")
    else:
        page.point_at(image, *shares).perform()
        page.find("#tip strong", PLANTED)
    page.point_at(image, *shares).click().perform()
    page.find("#locus h2", f"{PLANTED}, a locus of {TRAIT}")
    genes = stored(study, f"from candidate_genes where lead = '{PLANTED}' order by distance, gene")["gene"]
    assert names_in(page, page.card("Genes")) == genes.to_list()
    assert page.settled().back().each(".shown", "one.id") == ["association"]


def test_a_locus_opens_by_keyboard_with_its_region_and_carriers_and_has_an_address(study, page):
    page.open(study, f"run-{run_of(study, 'gwas')}").find(".shown .chips a", PLANTED).send_keys(Keys.ENTER)
    assert heading(page.settled().reload()).startswith(PLANTED)
    locus = stored(study, "from loci").filter(variant=PLANTED).row(0, named=True)
    page.card(f"Each copy of {locus['alt']} raises {TRAIT}")
    snps = stored(study, "from locus_snps").filter(lead=PLANTED)
    n_dots = page.each("#locus .region svg", N_DOTS)[0]
    assert n_dots == len(snps) + snps["credible_set"].count() + 2  # the lead and its ring are drawn again
    genes = stored(study, "from locus_genes").filter(lead=PLANTED)["gene"]
    labels = {text.strip("←→") for text in page.texts("#locus .region svg:last-of-type text")}
    assert labels & set(genes)
    sets = stored(study, "from locus_sets order by credible_set").filter(lead=PLANTED)
    assert [row[1] for row in page.cells(page.card("Credible sets"))] == sets["variant"].to_list()
    carriers = page.csv_rows(page.card("Carriers"))
    copies = {name: str(alleles.count(locus["ref"])) for name, alleles in study.planted.items()}
    assert {row["accession"].removeprefix("'"): row["copies"] for row in carriers} == copies


def test_an_opened_result_has_an_address_and_one_without_hits_lacks_nothing(study, page):
    fragment = f"#run-{run_of(study, 'locus', 'height')}"
    result = page.open(study, "association").click(f"{fragment} > summary").reload().find(f"{fragment}[open]")
    assert page.driver.current_url.endswith(fragment) and "found nothing" in result.text
    assert not page.texts(".cut", result)


def test_the_finder_works_by_keyboard(study, page):
    page.open(study).type("#find", "s01")
    finder, matches = page.find("#find"), page.find("#matches")
    finder.send_keys(Keys.ESCAPE)
    page.until(lambda: not matches.is_displayed())
    finder.send_keys(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP, Keys.ENTER)
    page.find("#accession h2", "S011")
    assert not matches.is_displayed()


def test_numbers_are_found_as_they_are_shown_and_by_conditions(study, page):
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
    assert page.open(study).call(search, [rows, list(searches)]) == list(searches.values())


@on_two_screens
def test_conditions_follow_the_direction_and_refuse_what_is_ambiguous(study, page):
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
    assert page.open(study).call(passing, cases) == [case[2] for case in cases]


@on_two_screens
def test_the_index_continues_the_merit_while_its_traits_have_weights(study, page):
    """The first accession is the check. `advance` did not rank the last two."""
    index = """weightings => weightings.map((weights) => {
        const traits = [
            { weight: 2, scores: [0, 1, 1, NaN], jointScores: [0.5, 2, NaN, NaN] },
            { weight: -1, scores: [1, 3, NaN, 3], jointScores: [1, 2, NaN, NaN] },
        ];
        const data = { traits, merits: [0, 2, NaN, NaN], reference: [0] };
        return [...indexOf(data, (trait) => weights[traits.indexOf(trait)]).values];
    })"""
    found = page.open(study).call(index, [[2, -1], [4, -1], [0, -1]])
    assert found == [[0, 2, 3, None], [0, 5, 5, None], [0, -2, None, -2]]


@on_two_screens
def test_equal_values_share_a_rank_and_none_is_ranked_where_all_are_equal(study, page):
    runs, ties = [1, 1, 2, 2, 2], [False, True, True, True, False]
    rows = [{"run_id": run_id, "is_tied": is_tied} for run_id, is_tied in zip(runs, ties, strict=True)]
    ranks = "rows => valuesOf(withRanks(tableOf(rows, ['is_tied'])), 'rank')"
    assert page.open(study).call(ranks, rows) == [None, None, 1, 1, 3]


@on_two_screens
def test_residuals_are_those_of_least_squares_in_incomplete_blocks(study, page):
    rng = np.random.default_rng(0)
    accessions, blocks = np.r_[rng.permutation(20), rng.permutation(20), 20], np.r_[np.arange(40) // 5, 0]
    values = 100 + 3 * blocks + accessions + rng.normal(size=41)
    plots = pl.DataFrame({"accession": accessions, "rep": blocks // 4, "block": blocks % 4, "value": values})
    design = np.hstack([np.eye(21)[accessions], np.eye(8)[blocks]])
    expected = values - design @ np.linalg.lstsq(design, values)[0]
    found = page.open(study).call(
        "plots => withResiduals(plots).map((one) => one.residual)", plots.to_dicts()
    )
    assert found[:-1] == pytest.approx(expected[:-1], abs=0.01) and found[-1] is None


def test_a_mistyped_address_gives_the_accession_or_a_message(study, page):
    assert heading(page.open(study, "accession=s033")) == "S033"
    assert "no accession of this name" in page.open(study, "accession=S033%").find("#accession").text
    assert page.texts("#accession a") == ["S033"]
    assert heading(page.open(study, "accession==1+1")) == "=1+1"
    assert compared(page.open(study, "compare=" + quote('{"limits":[1],"weights":[["height","x"]]}')))


def test_flagged_values_are_listed_and_marked_in_their_trial(study, page):
    page.open(study).click("#summary a", "plot value")
    flagged = stored(study, "from outliers where verdict != 'unreplicated'")
    values = [float(row["value"]) for row in page.csv_rows(page.find("#flagged-describe"))]
    assert values and values == pytest.approx(flagged["value"].to_list(), rel=1e-5)
    assert heading(page.click("#flagged-describe a", "T2")) == "T2"
    n_flagged = len(flagged.filter(trial="T2"))
    assert page.each("#trial .field", "one.querySelectorAll('.flagged').length")[0] == n_flagged
    n_screened = len(stored(study, "from suspect_values where trial = 'T2'"))
    assert len(page.cells(page.card("Suspect values"))) == n_flagged + n_screened


def test_a_failed_trial_links_to_its_field_and_on_to_its_trait_which_has_an_address(study, page):
    assert heading(page.open(study).click(".stacked a", "=T3")) == "=T3"
    assert page.each("#trial select[aria-label=Trait]", "one.value") == [TRAIT]
    assert page.each("#trial .field", "one.querySelectorAll('rect').length") == [96, 96]
    assert page.each("#trial .residuals svg", N_DOTS) == [96]
    assert heading(page.click("#trial .notice a").reload()) == TRAIT
    ranks = stored(study, "from blups order by rank").filter(trait=TRAIT)["accession"].to_list()
    assert names_in(page, page.card("Ranking")) == ranks[:10]
    assert page.texts("#trait .ranks a title") == ranks[:15]
    assert {name.split()[0] for name in names_in(page, page.card("Trials"))} == {"T1", "T2", "=T3"}


@on_two_screens
def test_a_spatial_result_shows_the_chosen_trial_and_its_page_has_the_model_s_residuals(study, page):
    run_id = run_of(study, "spatial", "height")
    page.open(study, f"run-{run_id}").choose("Trial", "T2")
    page.click(f"#run-{run_id} .charts a", "T2")
    shown = [float(row["residual"]) for row in page.csv_rows(page.card("Field and residuals"))]
    fitted = stored(study, "from spatial_plots where trial = 'T2'")["residual"]
    assert sorted(shown) == pytest.approx(fitted.sort().to_list(), rel=1e-3)


def test_a_prediction_shows_its_ability_and_methods_can_be_copied(study, page):
    run_id = run_of(study, "predict", "height")
    fact = page.open(study, f"run-{run_id}").find(f"#run-{run_id} .facts > div").text.split("\n")
    ability = stored(study, "from prediction_accuracy where fold is null")["predictive_ability"].item()
    assert fact[0] == "Predictive ability"
    assert float(fact[1].replace("−", "-")) == pytest.approx(ability, abs=1e-3)
    page.click(f"#run-{run_id} .methods summary").click(f"#run-{run_id} .copy").find(".copy", "Copied")
    trace, copied = explained(study, run_id), page.pasted()
    assert copied.split("\n\n") == [trace["methods"], *trace["references"]] and __version__ in copied


@on_two_screens
def test_the_comparison_has_the_stored_values_and_the_ranking_of_advance(study, page):
    rows = page.csv_rows(page.open(study, "compare").find("#matrix"))
    rows = {row["accession"].removeprefix("'"): row for row in rows}
    decided = stored(study, "from advancement order by rank").drop_nulls("rank")
    assert [name for name in rows if name in decided["accession"]] == decided["accession"].to_list()
    for name, decision, merit in decided["accession", "decision", "merit"].rows():
        assert rows[name]["decision"] == decision
        assert float(rows[name]["index"]) == pytest.approx(merit, abs=1e-3)
    for blup in stored(study, "from blups").to_dicts():
        row, trait = rows[blup["accession"]], blup["trait"]
        assert float(row[trait]) == pytest.approx(blup["adjusted_mean"], rel=1e-3)
        assert float(row[f"{trait}: SE"]) == pytest.approx(blup["se"], rel=0.05)
        assert int(row[f"{trait}: rank"]) == blup["rank"]
    for name, trait, share in stored(
        study, "select accession, trait, percent_of_checks from check_comparisons"
    ).rows():
        assert float(rows[name][f"{trait}: % of checks"]) == pytest.approx(share, abs=0.15)
    assert rows["=1+1"]["accession"] == "'=1+1" and rows[CHECK]["is_check"] == "true"
    assert rows["=1+1"][PLANTED] == "/".join(study.planted["=1+1"])

    page.unfold("#compare details")
    page.type(box("Weight of height"), "2")
    moved = {row["accession"].removeprefix("'"): row["index"] for row in page.csv_rows(page.find("#matrix"))}
    for name, merit in study.merits_by_height.items():
        assert float(moved[name]) == pytest.approx(merit, abs=0.005)


@on_two_screens
def test_accessions_are_filtered_weighted_ticked_and_downloaded(study, page):
    page.open(study, "compare").unfold("#compare details")
    page.type(box(f"Weight of {TRAIT}"), "0")
    page.find(box("Slider of height")).send_keys(Keys.END)
    heights = stored(study, "from blups where trait = 'height' order by rank")["accession"].to_list()
    assert compared(page)[:10] == heights[:10]
    page.type(box(f"Filter {TRAIT}"), "best 4")
    assert compared(page) == [name for name in heights if name in NAMES.values()]
    page.click("#matrix button", "Tick all that pass").choose("Add a filter", "country")
    page.type(box("Filter country"), "peru")
    assert compared(page.reload()) == ["</script>"]
    assert set(page.texts("#shortlist thead a")) == set(NAMES.values())
    assert page.each(".scatter path[stroke='#1c2733']", "one.outerHTML.split('h0').length - 1") == [4]
    shortlist = page.click(box("Tick </script>")).find("#shortlist")
    assert len(page.csv_rows(shortlist)) == 3
    assert set(read_names(page.download(shortlist, "Download as a list"))) == set(NAMES.values()) - {
        "</script>"
    }
    assert has_no_markup_of_users(page)


@on_two_screens
def test_an_accession_is_found_by_a_synonym_with_all_that_is_known(study, page):
    page.open(study).type("#find", "mavu", Keys.ENTER)
    page.find("#accession h2", "</script>")
    assert "<u>Peru</u>" in page.card("Passport").text
    assert [row[6:] for row in page.cells(page.card("Genetic values")) if row[0].startswith(TRAIT)] == [
        ["2", "48", "best (lower is better)"]
    ]
    closest = stored(
        study, "from nearest_accessions where accession = '</script>' order by distance, relative"
    )
    relatives = [name.split()[0] for name in names_in(page, page.card("Relatives"))]
    assert relatives == [*closest["relative"], "S010"] and len(closest) == 5
    assert page.cells(page.card("Alleles"))[0][1:3] == [PLANTED, "/".join(study.planted["</script>"])]
    assert {row["trial"] for row in page.csv_rows(page.card("Trials"))} == {"T1", "T2", "'=T3"}
    assert heading(page.open(study).click(".ranking a", NAMES["S004"])) == NAMES["S004"]


def test_no_page_is_wider_than_the_screen_and_names_stay_in_view(study, page):
    sections = page.open(study).each("main > section:not(.page)", "one.id")
    pages = ["contents", "trait=height", "trial=T1", f"locus={PLANTED}", "accession=S010", "compare"]
    for fragment in sections + pages:
        assert page.open(study, fragment).run("return document.documentElement.scrollWidth <= innerWidth"), (
            fragment
        )
    name = page.find("#matrix tbody td")
    left = name.rect["x"]
    assert page.each("#matrix .scroll", "(one.scrollLeft = 150, one.scrollLeft)")[0] or not page.is_phone
    assert name.rect["x"] == pytest.approx(left, abs=1)


@on_two_screens
def test_all_sections_are_printed(study, page):
    visible = """const rules = [...document.styleSheets[0].cssRules];
        const { media } = rules.find((rule) => rule.conditionText === "print");
        media.mediaText = "all";
        const found = [...document.querySelectorAll("main > section")].filter((one) => one.checkVisibility());
        media.mediaText = "print";
        return found.map((one) => one.id)"""
    sections = page.open(study).each("main > section:not(.page)", "one.id")
    assert page.run(visible) == sections and len(sections) >= 7


@on_two_screens
def test_changes_since_the_previous_report_are_listed(cramped, page):
    news = page.open(cramped).find(".news").text
    assert "T4" in news and "S005 (rank" in news
    page.click("summary", "Largest moves").find("[data-name='Largest moves'] table")
    moves = page.csv_rows(page.find("[data-name='Largest moves']"))
    assert moves[0]["accession"] == "S005" and int(moves[0]["places_gained"]) > 1
    assert {row["result"] for row in moves} == {"height"}


@on_two_screens
def test_stale_numbers_are_marked_wherever_they_show(cramped, page):
    assert page.open(cramped).each(".ranking", IS_STALE) == [True, False]
    assert page.each(".tiles a", IS_STALE) == [True] * 4
    assert all(page.each("#loci ~ div .stacked tbody tr", IS_STALE))
    stale = set(stored(cramped, "from runs where is_current")["run_id"]) - {run_of(cramped, "blup", "height")}
    assert set(page.each(".result:has(> .notice.stale)", "one.id")) == {f"run-{run_id}" for run_id in stale}
    assert page.open(cramped, f"locus={PLANTED}").texts("#locus h2 .stale")
    assert TRAIT in page.open(cramped, "compare").texts("#matrix th:has(.stale) button")
    values = page.open(cramped, "accession=S010").card("Genetic values")
    assert page.each("tbody tr", IS_STALE, values) == [True, False, True]
    assert [row["stale"] for row in page.csv_rows(values)] == ["true", "false", "true"]


@on_two_screens
def test_an_empty_warehouse_says_what_to_do(empty, page):
    assert "holds no data yet" in page.open(empty).find("#summary").text
    assert page.texts("nav a") == ["Summary", "About"]
