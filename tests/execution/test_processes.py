import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from tests.analytics.panels import write_panel
from tests.commands.programme import DOSAGES, plots, write_plots
from tests.support import write
from warehouse import Listener
from warehouse.analytics import find_analysis
from warehouse.execution import processes, resources
from warehouse.execution.processes import Pool, Task, across_processes, process_pool
from warehouse.execution.resources import Limits, check_memory
from warehouse.store.inputs import frame
from warehouse.store.project import read_project
from warehouse.store.session import reading

SCRIPT = """
import os
from warehouse.execution import processes, resources

print("started")
pool = processes.Pool(2, resources.Limits())
tasks = [pool.submit(processes.Task(os.getpid)) for _ in range(2)]
while not all(task.is_done for task in tasks):
    __import__("time").sleep(0.02)
print(os.getpid() in map(pool.result, tasks))
pool.close()
"""


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(processes, "MAX_PROCESSES", 2)
    monkeypatch.setattr(processes, "START_AFTER_SECONDS", 0)
    monkeypatch.setattr(resources, "threads", lambda: min(2, resources._chosen().threads))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_script_without_a_main_guard_runs_once_and_uses_a_worker(tmp_path):
    write(tmp_path / "pickle.py", "raise SystemExit")  # a worker must not import from the current folder
    (tmp_path / "code").mkdir()
    script = write(tmp_path / "code/script.py", SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(processes.__file__).parents[2])}
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, env=environment, timeout=120)
    assert output.split() == [b"started", b"False"]


def test_an_error_in_a_worker_is_raised_here_and_spoils_no_other_task(two_cores):
    pool = Pool(2, Limits())
    good, bad = (pool.submit(Task(partial(int, text))) for text in ("1", "one"))
    wait_for(lambda: pool._is_stopped)
    with pytest.raises(ValueError, match="one"):
        pool.result(bad)
    assert pool.result(good) == 1
    pool.close()
    assert [worker.poll() is not None for worker in pool._workers] == [True]


def test_work_that_exceeds_its_share_of_the_memory_is_done_alone(two_cores):
    with resources.capped(limits := Limits(memory=2e9)), process_pool(limits) as pool:
        assert list(across_processes(partial(check_memory, work="It"), [1e9, 1e9])) == [None, None]
        assert pool.size == 2 and pool._is_stopped


def test_results_are_the_same_with_one_thread_or_workers(wh, copy_of, two_cores, monkeypatch):
    rows = [row for n in range(4) for row in plots(f"t{n // 2}", n, "ab"[n % 2])]
    wh.load(write_plots(wh.path / "plots.csv", rows))
    analyses = ("anova", "blup", "gwas")
    wh.load(write_panel(wh.path / "panel.vcf", DOSAGES))
    study = "".join(f'[[analyses]]\nanalysis = "{analysis}"\n' for analysis in analyses)
    write(wh.path / "warehouse.toml", study)
    alone = copy_of(wh)
    write(alone.path / "warehouse.toml", f"[resources]\nthreads = 1\n{study}")
    alone.run_all(plots=False)

    def from_worker(pool, task):
        wait_for(lambda: task.is_done or pool._is_stopped)
        done.append(task.is_done)
        return task.result

    done = []
    monkeypatch.setattr(Pool, "result", from_worker)
    monkeypatch.setattr("warehouse.report.plots.has_plots", lambda analysis: analysis == "blup")
    wh.run_all()
    assert len(done) >= 4 and all(done)  # the two traits of anova, and the plots of each of blup
    views = [view for analysis in analyses for view in find_analysis(analysis).writes]
    with (
        reading(read_project(wh.path), Listener()) as ours,
        reading(read_project(alone.path), Listener()) as theirs,
    ):
        for view in views:
            both = (frame(own, f"from stored.{view} order by all") for own in (ours, theirs))
            assert_frame_equal(*both, check_exact=True)
    assert len(list(wh.path.glob("plots/blup/*"))) == 4
