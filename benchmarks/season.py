"""What users wait for: a season beside the release, on busy cores, and with nothing to do."""

from functools import cache, partial

import inputs
from checks import Agreement
from inputs import SHARED, WAREHOUSE
from measure import Job, Side, call
from release import released

MAIZE, YAM = "maize-drops", "yam-iita-2020"
LOADS = {
    MAIZE: [["genotypes.vcf.gz"], ["plots.csv.gz", "--column", "accession=Variety_ID"]],
    YAM: [["genotypeFile_Chr9and11.vcf.gz"], ["2020_TDr_PHENO.csv"]],
    "programme-small": [["genotypes.vcf.gz"], ["trials.csv"], ["pedigree.csv"]],
    "cassava-10x": [["genotypes.vcf.gz"], ["trials.csv"]],
}
OURS = (WAREHOUSE,)
RESULTS = "select analysis, trait from runs where is_current"


@cache
def loaded(work, data, program):
    source = SHARED / "data" / data if data in (MAIZE, YAM) else inputs.preset(work, data)
    folder = inputs.new_folder(work, data, "season" if program == OURS else "season-of-release")
    call(*program, "init", folder)
    for name, *flags in LOADS[data]:
        call(*program, "-C", folder, "load", source / name, *flags)
    return folder


def same_results(program, ours, peer):
    """We have every result that the peer has, and as many plots, but for those that depend on the hits."""
    mine, theirs = (
        set(call(*own, "-C", folder, "sql", RESULTS, "--format", "csv").splitlines()[1:])
        for own, folder in ((OURS, ours), (program, peer))
    )
    n_mine, n_theirs = (
        sum(path.parent.name != "locus" for path in folder.glob("plots/*/*.png")) for folder in (ours, peer)
    )
    figures = f"{len(mine)} results and {n_mine} plots, against {len(theirs)} and {n_theirs}"
    return Agreement(mine >= theirs and n_mine >= n_theirs, figures)


def season(work, data):
    script = ["sh", "-c", '"$@" -C . run all && "$@" -C . report', "sh"]
    release, ours = (
        Side(name, [*script, *program], partial(loaded, work, data, program))
        for name, program in (("release", released(work)), ("ours", OURS))
    )
    return Job([release], ours, partial(same_results, released(work)))


def busy(work, data):
    """The peer is our own run on idle cores."""
    command, prepare = [WAREHOUSE, "-C", ".", "run", "all", "--no-plots"], partial(loaded, work, data, OURS)
    ours = Side("ours", command, prepare, busy_processes=2)
    return Job([Side("ours on idle cores", command, prepare)], ours, partial(same_results, OURS))


@cache
def settled(work, data):
    """It is timed in place, since a copy would be checked in full once."""
    folder = inputs.new_folder(work, data, "settled", loaded(work, data, OURS))
    for words in (["run", "all"], ["run", "all"], ["status"]):
        call(WAREHOUSE, "-C", folder, *words)
    return folder


def nothing_to_do(work, data, words):
    start = [WAREHOUSE, "-C", folder := settled(work, data)]
    before = inputs.sql(folder, "select count(*) from runs")

    def check(*_):
        is_same = inputs.sql(folder, "select count(*) from runs") == before
        return Agreement(is_same, "nothing ran" if is_same else "a result was computed")

    return Job([Side("select 1", [*start, "sql", "select 1"])], Side("ours", [*start, *words]), check)
