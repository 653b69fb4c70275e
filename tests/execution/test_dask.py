"""A real scheduler and worker processes on 127.0.0.1."""

import _thread
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from tests.analytics.panels import names, write_panel
from tests.support import ON_WINDOWS, ROOT, Notes, cli, folder_state, write
from warehouse import ClusterError, DataError, UsageError
from warehouse.analytics import find_analysis
from warehouse.commands import cluster
from warehouse.commands.run import run_analysis
from warehouse.execution import parallel, resources
from warehouse.stats.linalg import marker_space
from warehouse.stats.scan import scanner
from warehouse.store.inputs import rows_of_runs
from warehouse.store.project import read_project
from warehouse.store.session import reading

if ON_WINDOWS:
    pytest.skip("the workers of these tests are forked", allow_module_level=True)

import cloudpickle
import distributed

from warehouse.execution.dask import client, parcels, worker

N = 100
WORK = {
    "chromosomes": ("gwas", {"trait": "height", "weighted": True}),
    "traits": ("gwas", {"trait": ["height", "weight", "width"], "name": "traits"}),
    "pairs": ("epistasis", {"trait": "height"}),
    "permutations": ("permute", {"trait": "height", "permutations": 200}),
    "folds": ("predict", {"trait": "height", "folds": 3, "leave_trial_out": True}),
    "marker space": ("gwas", {"trait": "height", "name": "few", "min_maf": 0.465, "coding": "dominance"}),
}


class Farm:
    """Workers fork from a process that has done the imports, which are most of what starting one costs."""

    SERVER = """if True:
        import asyncio, os, sys, distributed, duckdb, polars, scipy.linalg, scipy.special, scipy.optimize

        async def serve():
            async with distributed.Worker(
                sys.argv[1], host="127.0.0.1", nthreads=int(threads), memory_limit="2GB",
                dashboard=False, dashboard_address="127.0.0.1:0",
            ) as worker:
                print(os.getpid(), worker.address, flush=True)
                await worker.finished()

        for threads in sys.stdin:
            if not os.fork():
                asyncio.run(serve())
                os._exit(0)
        os.killpg(0, 9)  # its own group, once the tests have ended or been killed
    """

    def __init__(self, scheduler, folder):
        self.scheduler, self.address, self.pids = scheduler.scheduler, scheduler.scheduler_address, {}
        self.client = distributed.Client(self.address, set_as_default=False)
        self.server = subprocess.Popen(
            [sys.executable, "-c", self.SERVER, self.address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(folder)},
            start_new_session=True,
        )

    def fill(self, number, threads=1):
        while len(self.pids) < number:
            print(threads, file=self.server.stdin, flush=True)
            pid, address = self.server.stdout.readline().split()
            self.pids[address] = int(pid)

    def kill(self, address):
        os.kill(self.pids.pop(address), signal.SIGKILL)
        until(lambda: address not in self.client.nthreads())

    def close(self):
        self.server.communicate()
        self.client.close()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def new_scheduler():
    return distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with new_scheduler() as scheduler:
        farm = Farm(scheduler, tmp_path_factory.mktemp("workers"))
        yield farm
        farm.close()


@pytest.fixture
def farm(running):
    running.fill(2)
    return running


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(1)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.8, (360, 1)), (360, N)).astype(float)
    genetic = dosages[::20].sum(axis=0) / 2 + dosages[3] * dosages[200]
    dosages[rng.random(dosages.shape) < 0.01] = np.nan
    rows = ["trial,accession,height,weight,width"]
    for trial in ("T1", "T2", "T3"):
        for i, name in enumerate(names(N)):
            height, weight, width = genetic[i] + rng.normal(size=3)
            if rng.random() < 0.8:
                rows.append(f"{trial},{name},{height},{weight if i > 9 else ''},{width if i > 19 else ''}")
    return (
        write_panel(folder / "panel.vcf", dosages, np.arange(360) // 60 + 1),
        write(folder / "trials.csv", "\n".join(rows)),
    )


@pytest.fixture(scope="module")
def study(new_warehouse, files):
    wh = new_warehouse()
    wh.load(*files)
    return wh


def tables_of(wh, work, scheduler=None):
    analysis, options = WORK[work]
    wh.notes.text = ""
    with pytest.MonkeyPatch.context() as patch, cluster.using(scheduler, wh.path, wh.notes):
        patch.setenv(resources.THREADS, "1")  # as in a task: BLAS may sum otherwise on more
        if work != "traits":  # whose scans start in the workers
            patch.setattr(scanner, "SMALL_PANEL", 0)  # in float32, another order of sums would show
        run_ids = run_analysis(wh.path, analysis, options, None, True, wh.notes).run_ids
    with reading(read_project(wh.path), wh.notes) as connection:
        views = find_analysis(analysis).writes
        return {view: rows_of_runs(connection, f"stored.{view}", run_ids).drop("run_id") for view in views}


@pytest.fixture(scope="module")
def local(study):
    return {work: tables_of(study, work) for work in WORK}


def assert_same(found, expected):
    assert len(next(iter(expected.values())))
    for view, rows in expected.items():
        assert_frame_equal(found[view], rows, check_exact=True, check_row_order=False)


@pytest.mark.parametrize("work", WORK)
def test_several_workers_give_the_local_results(farm, study, local, work):
    assert_same(tables_of(study, work, scheduler=farm.address), local[work])
    n_tasks = int(re.search(r"The cluster ran (\d+) tasks on 2 workers", study.notes.text)[1])
    assert n_tasks == {"traits": 3, "chromosomes": 12, "permutations": 12}.get(work, 6)
    if work == "marker space":
        assert marker_space.is_smaller(N - 5, len(local[work]["gwas_results"]))
    assert not list(study.path.glob("store/cluster-*"))


@pytest.mark.parametrize("work", ["chromosomes", "pairs", "permutations", "folds"])
def test_a_worker_killed_in_a_task_changes_nothing(farm, study, local, work, monkeypatch, tmp_path):
    """The first worker to compute the run's last piece dies before it can hand it in."""
    spread, mark = client.Cluster.map, tmp_path / "killed"
    passes_before = [1 if work in ("chromosomes", "permutations") else 0]  # that of the kinship

    def fatal_map(self, function, pieces):
        def fatal(numbered):
            result = function(numbered[1])
            if numbered[0] == last and not mark.exists():
                mark.write_text(distributed.get_worker().address)
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        pieces = list(enumerate(pieces))
        last = -1 if passes_before[0] else len(pieces) - 1
        passes_before[0] -= 1
        return spread(self, fatal, pieces)

    monkeypatch.setattr(client.Cluster, "map", fatal_map)
    found = tables_of(study, work, scheduler=farm.address)
    del farm.pids[mark.read_text()]
    assert set(farm.client.nthreads()) == set(farm.pids)
    assert_same(found, local[work])


def test_workers_read_genotypes_that_the_same_commit_loads(farm, files, local, new_warehouse, tmp_path):
    wh = new_warehouse("".join(f"[[sources]]\npath = '{path}'\n" for path in files))
    wh.path = wh.path.rename(tmp_path / "it's [a] folder*")
    found = tables_of(wh, "chromosomes", scheduler=farm.address)
    assert_same(found, local["chromosomes"])


def test_the_scheduler_is_no_option_of_the_result(farm, study, local):
    analysis, options = WORK["folds"]
    study.notes.text = ""
    study.run(analysis, plots=False, scheduler=farm.address, **options)
    assert "is up to date" in study.notes.text
    assert "The cluster got no tasks" in study.notes.text


def test_the_command_line_takes_a_scheduler(farm, study, local):
    arguments = ["--trait", "height", "--model", "linear", "--name", "plain", "--no-plots", "--scheduler"]
    done = cli("-C", study.path, "run", "gwas", *arguments, farm.address)
    assert done.returncode == 0, done.stderr
    assert "The cluster ran 1 task on 1 worker." in done.stderr
    assert "127.0.0.1" not in str(study.sql("from runs").rows())


@contextmanager
def refused(wh, error, match):
    """Nothing is stored, and nothing left behind."""
    before = folder_state(wh.path)
    with pytest.raises(error, match=match) as caught:
        yield caught
    assert folder_state(wh.path) == before


def scan(wh, address):
    wh.run("gwas", trait="weight", force=True, plots=False, scheduler=address)


def on_cluster(farm, wh, function, pieces):
    with cluster.using(farm.address, wh.path, Notes()):
        return list(parallel.spread(function, pieces))


def test_without_dask_the_error_says_what_to_install(running, study, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with refused(study, ClusterError, r"not installed\.\n.*\[dask\]"):
        scan(study, running.address)


@pytest.mark.parametrize("address", ["", " ", "127.0.0.1", "scheduler.json", 8786])
def test_what_is_no_address_is_refused(address, monkeypatch):
    monkeypatch.delattr(client, "_greet")
    with pytest.raises(UsageError, match="tcp://HOST:8786"):
        client._connect(address)


@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer(study, monkeypatch, listens):
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        with refused(study, ClusterError, "No Dask scheduler answers at 127.0.0.1"):
            scan(study, f"127.0.0.1:{own.getsockname()[1]}")


def test_a_worker_s_address_is_no_scheduler_s(farm, study):
    with refused(study, ClusterError, "this is a worker's address"):
        scan(study, next(iter(farm.pids)))


@pytest.mark.parametrize("package", ["warehouse", "numpy"])
def test_a_worker_of_another_release_is_refused(farm, study, monkeypatch, package):
    other = worker.release() | {package: "0.0.1"}
    monkeypatch.setattr(worker, "release", lambda: other)
    with refused(study, ClusterError, f"The worker tcp.* has {package} .*, but this machine has 0.0.1"):
        scan(study, farm.address)


def test_every_task_checks_the_release_for_workers_that_join_later(farm, study, monkeypatch):
    other = worker.release() | {"warehouse": "0.0.1"}
    with (
        refused(study, ClusterError, "joined during the run"),
        cluster.using(farm.address, study.path, Notes()),
    ):
        monkeypatch.setattr(worker, "release", lambda: other)
        scan(study, None)


def test_a_worker_without_warehouse_says_so(monkeypatch):
    wanted, sent = worker.release(), cloudpickle.dumps(client._entry())
    for name in [name for name in sys.modules if name.partition(".")[0] == "warehouse"]:
        monkeypatch.setitem(sys.modules, name, None)
    assert pickle.loads(sent)(wanted, "")[0].startswith("lacks warehouse 0.")


def test_a_worker_that_cannot_see_the_folder(farm, study, monkeypatch):
    monkeypatch.chdir(study.path.parent)  # a relative path leads the workers elsewhere
    with (
        refused(study, ClusterError, "cannot see .*\n.*same path"),
        cluster.using(farm.address, Path(study.path.name), Notes()),
    ):
        pass


def test_a_task_s_own_error_keeps_its_kind_message_and_fix(farm, study):
    def fail(_):
        raise DataError("No SNP varies.", fix="Add some.")

    with refused(study, DataError, "No SNP varies") as caught:
        on_cluster(farm, study, fail, range(3))
    assert (caught.value.message, caught.value.fix) == ("No SNP varies.", "Add some.")


def test_a_fault_in_a_task_stores_nothing(farm, study, monkeypatch):
    spread = client.Cluster.map
    monkeypatch.setattr(client.Cluster, "map", lambda self, _, pieces: spread(self, lambda _: 1 / 0, pieces))
    with refused(study, ClusterError, "A task failed on the worker tcp.* ZeroDivisionError"):
        scan(study, farm.address)


def test_a_task_too_large_for_its_worker_says_so(farm, study):
    with refused(study, ClusterError, "A scan needs about .*\nGive the workers more memory"):
        on_cluster(farm, study, lambda size: resources.check_memory(size, "A scan"), [3e9])


def test_a_worker_loads_shared_arrays_once_and_cannot_change_them(farm, study):
    shared = np.arange(20_000.0)

    def look(_):
        return os.getpid(), shared.ctypes.data, shared.flags.writeable, shared.sum()

    with cluster.using(farm.address, study.path, Notes()):
        seen = {*parallel.spread(look, range(8)), *parallel.spread(lambda i: look(i), range(8))}
    assert sorted(own[0] for own in seen) == sorted(farm.pids.values())
    assert {own[2:] for own in seen} == {(False, shared.sum())}


def test_a_changed_parcel_is_not_unpickled_and_a_killed_run_s_are_removed(tmp_path):
    (tmp_path / "store").mkdir()
    left = parcels.Sender(tmp_path / "store").send("first")
    Path(left.code).write_bytes(pickle.dumps("other"))
    with pytest.raises(ClusterError, match=Path(left.code).name):
        parcels.receive(left)
    parcels.Sender(tmp_path / "store").keep_only([])
    with pytest.raises(ClusterError, match="cannot read"):
        parcels.receive(left)


def test_ctrl_c_cancels_the_tasks(farm, study, tmp_path):
    def wait(number):
        (tmp_path / f"{number}.started").touch()
        deadline = time.monotonic() + 60 * (number < 2)  # so that a lost Ctrl-C fails, and does not hang
        while not (tmp_path / "go").exists() and time.monotonic() < deadline:
            time.sleep(0.02)

    def started():
        return len(list(tmp_path.glob("*.started")))

    def interrupt():
        until(lambda: started() == 2)
        _thread.interrupt_main()

    def waiting(dask_worker):
        return len(dask_worker.state.ready)

    threading.Thread(target=interrupt).start()
    with refused(study, KeyboardInterrupt, None):
        on_cluster(farm, study, wait, range(50))
    until(lambda: not any(farm.client.processing().values()))
    until(lambda: not any(farm.client.run(waiting).values()))
    (tmp_path / "go").touch()
    assert on_cluster(farm, study, abs, range(-4, 0)) == [4, 3, 2, 1]
    assert started() == 2


def test_losing_the_scheduler_and_having_no_workers(study, monkeypatch, caplog):
    with new_scheduler() as scheduler:
        with monkeypatch.context() as patch, refused(study, ClusterError, "has no workers"):
            patch.setattr(client, "FIRST_WORKER_SECONDS", 0)
            scan(study, scheduler.scheduler_address)
        monkeypatch.setattr(client.Cluster, "check_workers", lambda self: None)
        with (
            refused(study, ClusterError, "Lost the scheduler"),
            cluster.using(scheduler.scheduler_address, study.path, Notes()),
        ):
            threading.Timer(0.3, scheduler.close).start()
            list(parallel.spread(abs, range(3)))
    assert not [own for own in caplog.records if own.name == "distributed.client" and own.exc_info]


def test_a_task_that_kills_every_worker_and_then_a_worker_s_share(farm, study, monkeypatch):
    def die(_):
        os.kill(os.getpid(), signal.SIGKILL)

    with monkeypatch.context() as patch, refused(study, ClusterError, "died in the same task"):
        patch.setattr(farm.scheduler, "allowed_failures", 0)
        on_cluster(farm, study, die, [0])
    monkeypatch.setattr(client, "DESERTED_SECONDS", 0)
    monkeypatch.setattr(client, "POLL_SECONDS", 0.1)
    with refused(study, ClusterError, "has lost its workers"):
        on_cluster(farm, study, die, [0])
    farm.pids.clear()
    farm.fill(1, threads=2)
    (share,) = on_cluster(farm, study, lambda _: (parallel.cores(), resources.memory()), [0])
    assert share == (1, (2e9 + resources.RESERVED_BYTES) / 2)
    farm.kill(*farm.pids)
