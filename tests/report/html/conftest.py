"""A small study with awkward names and a planted locus, its report, and a browser that watches the page."""

import csv
import functools
import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from filelock import FileLock

from tests.reference_files import write_reference
from tests.support import Notes, folder_state, write
from warehouse import Warehouse
from warehouse.report.html import figures

NAMES = {"S001": "<b>x</b>", "S002": "</script>", "S003": "=1+1", "S004": "a\"'&#%é"}
TRAIT = "<i>rot</i>"
PLANTED = "v10"
CHECK = "S020"
OUTLIER = 9  # the index of the accession with one height that is too great


@pytest.fixture(scope="package")
def study(new_warehouse):
    """The four awkward names have the least rot, which is better. Trial =T3 is pure noise."""
    wh, rng = new_warehouse(), np.random.default_rng(1)
    write_reference(wh.path, n_snps=40, n_samples=48)
    lines = [line.split("\t") for line in (wh.path / "panel.vcf").read_text().splitlines()]
    header = next(cells for cells in lines if cells[0] == "#CHROM")
    header[:] = [NAMES.get(name, name) for name in header]
    planted = next(cells for cells in lines if cells[2:3] == [PLANTED])
    planted[9:13] = ["0/0"] * 4
    write(wh.path / "panel.vcf", "".join("\t".join(cells) + "\n" for cells in lines))
    names, dosages = header[9:], np.array([call.count("1") for call in planted[9:]])
    genetic = 4 * dosages + rng.normal(0, 0.2, 48) - np.r_[4, 3.3, 2.6, 2, np.zeros(44)]
    with (wh.path / "trials.csv").open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["trial", "rep", "accession", "row", "col", TRAIT, "height"])
        for trial in ("T1", "T2", "=T3"):
            noise = rng.normal(0, 0.2, 48)
            for rep, sign in ((1, 1), (2, -1)):
                rot = 20 + rng.normal(0, 0.1, 48) + (sign * noise if trial == "=T3" else genetic)
                height = 90 + np.arange(48) + rng.normal(size=48)
                height[OUTLIER] += 15 * (trial == "T2" and rep == 1)
                field = (np.arange(48) // 8 + 6 * rep, np.arange(48) % 8 + 1)
                rows.writerows(zip([trial] * 48, [rep] * 48, names, *field, rot, height, strict=True))
    traits = write(wh.path / "traits.csv", f"trait,unit,better,max\n{TRAIT},%,lower,\nheight,cm,,135\n")
    passports = write(wh.path / "passports.csv", "accession,country,female\n</script>,<u>Peru</u>,S010\n")
    synonyms = write(wh.path / "synonyms.csv", "synonym,accession\nMavuno,</script>\n")
    wh.load(
        *(wh.path / name for name in ("panel.vcf", "trials.csv", "genes.gff3")), traits, passports, synonyms
    )
    wh.run("blup", check=[CHECK], plots=False)
    for analysis in ("anova", "candidates"):
        wh.run(analysis, trait=TRAIT, plots=False)
    for analysis in ("describe", "locus", "predict"):
        wh.run(analysis, trait="height", plots=False)
    wh.run("spatial", trait="height", plots=False)
    wh.run("advance", check=[CHECK], weight={TRAIT: -1, "height": 2}, plots=False)
    wh.merits_by_height = dict(wh.sql("select accession, merit from advancement").rows())
    wh.run("advance", check=[CHECK], keep=5, weight={TRAIT: -1, "height": 0.05}, plots=False)
    wh.run("duplicates", min_snps=10, plots=False)
    wh.planted = dict(
        zip(names, ([planted[3 + int(a)] for a in c.split("/")] for c in planted[9:]), strict=True)
    )
    with pytest.MonkeyPatch.context() as patch:  # drawing is slow
        patch.setattr(figures, "MAX_FIGURES_PER_RESULT", 1)
        patch.setattr("warehouse.report.plots.has_plots", lambda analysis: analysis == "gwas")
        wh.report()
    return wh


@pytest.fixture(scope="package")
def cramped(study, tmp_path_factory):
    """The study with rot's results stale and a new trial of height, in which S005 is very tall.

    It is reported with no room, and while a writer holds the lock.
    """
    folder, notes = tmp_path_factory.mktemp("cramped"), Notes()
    wh = Warehouse(shutil.copytree(study.path, folder, dirs_exist_ok=True), listener=notes)
    wh.exclude(trial="T1", trait=TRAIT, reason="flooded")
    heights = {f"S{n:03}": 89 + n + 30 * (n == 5) for n in range(5, 25)}
    noise = np.random.default_rng(2).normal
    rows = "".join(f"T4,{rep},{name},{mean + noise()}\n" for name, mean in heights.items() for rep in (1, 2))
    wh.load(write(folder / "later.csv", f"trial,rep,accession,height\n{rows}"))
    wh.run("blup", trait="height", check=[CHECK], plots=False)
    wh.notes, wh.before = notes, folder_state(folder)
    with pytest.MonkeyPatch.context() as patch, FileLock(folder / "store/lock"):
        patch.setattr(figures, "MAX_FIGURES", 0)
        patch.setattr("warehouse.report.html.page.MAX_BYTES", 1)
        wh.report()
    return wh


@pytest.fixture(scope="module")
def empty(new_warehouse):
    wh = new_warehouse()
    wh.report()
    return wh


@pytest.fixture(scope="module")
def tab_of(tmp_path_factory):
    """A function that gives the one tab of a browser, which it starts on the first call."""
    from tests.report.html.browser import Page

    with ExitStack() as stack:

        @functools.cache
        def start(browser):
            page = Page(browser, tmp_path_factory.mktemp(browser))
            stack.callback(page.driver.quit)
            return page

        yield start


@pytest.fixture(
    scope="module", params=["chromium-laptop", "chromium-phone", "firefox-laptop", "firefox-phone"]
)
def screen(request, tab_of):
    browser, size = request.param.split("-")
    tab_of(browser).resize(size)
    return tab_of(browser)


@pytest.fixture
def page(screen):
    """Tests share a loaded report, since loading is slow. Any request or console message fails the test."""
    screen.faults.clear()
    yield screen
    assert not screen.faults
