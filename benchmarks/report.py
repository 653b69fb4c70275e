"""Measures the report of a large simulated programme: its size, and how quickly Chromium filters it.

Run `python benchmarks/report.py FOLDER`. A folder that exists already keeps its warehouse.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from warehouse import Warehouse

N_ACCESSIONS, N_TRAITS = 15_000, 30
MISSING_SHARE = 0.1


def simulate(folder):
    """One trial of two replicates, with missing plots so that the errors differ."""
    rng, wh = np.random.default_rng(0), Warehouse.init(folder)
    names = [f"TMS{20 + n % 5}F{1000 + n // 40}P{n % 40:04}" for n in range(N_ACCESSIONS)]
    plots = {"trial": "T1", "rep": np.repeat([1, 2], N_ACCESSIONS), "accession": names * 2}
    traits = [f"trait {n + 1}" for n in range(N_TRAITS)]
    for trait in traits:
        values = np.tile(rng.normal(30, 4, N_ACCESSIONS), 2) + rng.normal(0, 3, 2 * N_ACCESSIONS)
        plots[trait] = np.where(rng.random(len(values)) < MISSING_SHARE, np.nan, values.round(2))
    pl.DataFrame(plots).fill_nan(None).write_csv(folder / "plots.csv")
    pl.DataFrame({"trait": traits, "better": "higher"}).write_csv(folder / "traits.csv")
    wh.load(folder / "plots.csv", folder / "traits.csv")
    wh.run("blup", plots=False)


def measure_page(path):
    """Print the CPU time of the page's main thread for each step, including layout."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.set_default_timeout(300_000)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def used():
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        def step(name, act, selector):
            before = used()
            act()
            page.wait_for_selector(selector)
            print(f"{name}: {used() - before:.2f} s")

        def typing(label, text):
            return lambda: page.locator(f"input[aria-label='{label}']").fill(text)

        step("Open the page", lambda: page.goto(path.as_uri()), "html[data-state=ready]")
        step("Open the comparison", lambda: page.click("nav a[href='#compare']"), "#matrix")
        step("Filter by a number", typing("Filter trait 1", ">30"), "#matrix")
        step("Filter by a quantile", typing("Filter trait 2", "best 50%"), "#matrix")
        step("Move a weight", typing("Slider of trait 3", "2"), "#matrix")
        print(page.locator("#matrix .place").inner_text(), *page.locator("#matrix .cut").all_inner_texts())


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if not folder.exists():
        simulate(folder)
    start = time.process_time()
    path, _ = Warehouse(folder).report()
    print(f"Report: {path.stat().st_size / 1e6:.1f} MB in {time.process_time() - start:.0f} CPU seconds")
    measure_page(path)
