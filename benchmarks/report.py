"""Measures the report of a large simulated programme: its size, and how quickly Chromium filters it.

Run `python benchmarks/report.py FOLDER`. A folder that exists already keeps its warehouse.
"""

import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from selenium import webdriver

from warehouse import Warehouse

N_ACCESSIONS, N_TRAITS = 15_000, 30
N_SNPS, N_SCANS, N_CAUSES = 500, 5, 20
N_DECIDING = 8  # traits with a weight
MISSING_SHARE = 0.1


def simulate(folder):
    """One trial of two replicates, with missing plots so that the errors differ.

    All accessions are genotyped, and each trait has its own causal SNPs.
    """
    rng, wh = np.random.default_rng(0), Warehouse.init(folder)
    names = [f"TMS{20 + n % 5}F{1000 + n // 40}P{n % 40:04}" for n in range(N_ACCESSIONS)]
    plots = {"trial": "T1", "rep": np.repeat([1, 2], N_ACCESSIONS), "accession": names * 2}
    traits = [f"trait {n + 1}" for n in range(N_TRAITS)]
    dosages = rng.binomial(2, 0.4, (N_SNPS, N_ACCESSIONS))
    write_vcf(folder / "genotypes.vcf", names, dosages)
    for trait in traits:
        genetic = rng.normal(14, 2.5, N_ACCESSIONS) + dosages[rng.choice(N_SNPS, N_CAUSES)].sum(axis=0)
        values = np.tile(genetic, 2) + rng.normal(0, 3, 2 * N_ACCESSIONS)
        plots[trait] = np.where(rng.random(len(values)) < MISSING_SHARE, np.nan, values.round(2))
    pl.DataFrame(plots).fill_nan(None).write_csv(folder / "plots.csv")
    pl.DataFrame({"trait": traits, "better": "higher"}).write_csv(folder / "traits.csv")
    wh.load(folder / "plots.csv", folder / "traits.csv", folder / "genotypes.vcf")
    wh.run("blup", plots=False)
    wh.run("gwas", trait=traits[:N_SCANS], model="linear", plots=False)
    wh.run("advance", trait=traits[:N_DECIDING], plots=False)


def write_vcf(path, names, dosages):
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]
    rows = [
        [str(1 + n // 50), str(10**6 * (1 + n)), f"m{n}", "A", "G", ".", ".", ".", "GT", *calls]
        for n, calls in enumerate(np.array(["0/0", "0/1", "1/1"])[dosages].tolist())
    ]
    path.write_text("\n".join(["##fileformat=VCFv4.2", *map("\t".join, [columns, *rows]), ""]), "utf-8")


def measure_page(path):
    """Print the CPU time of the page's main thread for each step, including layout."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "window-size=1366,768", "host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.implicitly_wait(300)
        browser.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        find = partial(browser.find_element, "css selector")

        def used():
            browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        def step(name, act, selector="#matrix"):
            before = used()
            act()
            find(selector)
            print(f"{name}: {used() - before:.2f} s")

        def typing(label, text):
            script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
            return lambda: browser.execute_script(script, find(f"input[aria-label='{label}']"), text)

        step("Open the page", lambda: browser.get(path.as_uri()), "html[data-state=ready]")
        step("Open the comparison", lambda: find("nav a[href='#compare']").click())
        step("Filter by a number", typing("Filter trait 1", ">30"))
        step("Filter by a quantile", typing("Filter trait 2", "best 50%"))
        step("Move a weight", typing("Slider of trait 3", "2"))
        print(find("#matrix .place").text)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if not folder.exists():
        simulate(folder)
    start = time.process_time()
    path, _ = Warehouse(folder).report()
    print(f"Report: {path.stat().st_size / 1e6:.1f} MB in {time.process_time() - start:.0f} CPU seconds")
    measure_page(path)
