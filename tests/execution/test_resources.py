"""The caps on memory and threads."""

import json
import math
import os
import subprocess
import sys

import pytest

from warehouse import InputError
from warehouse.execution import resources
from warehouse.execution.parallel import cores
from warehouse.execution.resources import Limits, TooLargeError, capped, check_memory, container_limits
from warehouse.store.project import read_project

NONE = math.inf
V1 = "5:cpu,cpuacct:/{0}\n4:memory:/{0}\n3:cpuset:/\n0::/\n"
POOLS = """
import json, sys
from warehouse.cli.main import app
from warehouse.runs.runner import Runner

def report(self, *_, **__):
    import polars, pyarrow, scipy.linalg, threadpoolctl
    sizes = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    sizes += [polars.thread_pool_size(), pyarrow.cpu_count()]
    print(json.dumps([*sizes, self.connection.sql("select current_setting('threads')").fetchall()[0][0]]))
    sys.exit()

Runner.run = report
app(["-C", sys.argv[1], "run", "blup"])
"""


@pytest.fixture(autouse=True)
def _no_ambient_caps(monkeypatch):
    for name in (resources.MEMORY, resources.THREADS, "JAVA_TOOL_OPTIONS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"memory.max": "2000\n", "cpu.max": "150000 100000\n"}, (2000, 2)),
        ("0::/\n", {"memory.max": "max\n", "cpu.max": "max 100000\n"}, (NONE, NONE)),
        (
            "0::/job/step\n",
            {"job/memory.max": "900", "job/step/memory.max": "max", "job/step/cpu.max": "20000 100000"}
            | {"job/cpu.max": "400000 100000", "other/memory.max": "5"},
            (900, 1),
        ),
        (
            V1.format("docker/a1"),
            {
                "memory/memory.limit_in_bytes": "700",
                "cpu/cpu.cfs_quota_us": "150",
                "cpu/cpu.cfs_period_us": "50",
            },
            (700, 3),
        ),
        (
            V1.format("slurm/job"),
            {"memory/memory.limit_in_bytes": "9223372036854771712", "cpu/cpu.cfs_quota_us": "-1"}
            | {"memory/slurm/job/memory.limit_in_bytes": "800", "cpu/cpu.cfs_period_us": "100000"},
            (800, NONE),
        ),
        (None, {}, (NONE, NONE)),
    ],
)
def test_a_container_has_the_tightest_limits_of_its_cgroups(tmp_path, groups, files, expected):
    paths = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (paths | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert container_limits(tmp_path) == expected


def limits_of(folder, section):
    (folder / "warehouse.toml").write_text(f"[resources]\n{section}\n")
    return read_project(folder).limits


@pytest.mark.parametrize(
    ("text", "size"), [("4GB", 4e9), (" 1.5 gb", 1.5e9), ("2GiB", 2**31), ("2g", 2**31), ("800MB", 8e8)]
)
def test_amounts_are_read_as_people_write_them(tmp_path, text, size):
    assert limits_of(tmp_path, f'memory = "{text}"') == (size, NONE)


@pytest.mark.parametrize(
    "line", ["memory = 4", 'memory = "4"', 'memory = "1,5GB"', 'memory = "4MB"', "threads = 0", "thread = 2"]
)
def test_a_wrong_setting_is_named(tmp_path, line):
    with pytest.raises(InputError, match=rf"\[resources\]: .*{line.split()[0]}"):
        limits_of(tmp_path, line)


def test_the_environment_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv(resources.MEMORY, "8GB")
    monkeypatch.setenv(resources.THREADS, "")
    assert limits_of(tmp_path, 'memory = "1GB"\nthreads = 3') == (8e9, 3)
    monkeypatch.setenv(resources.THREADS, "5")
    assert limits_of(tmp_path, "threads = 3") == (8e9, 5)
    monkeypatch.setenv(resources.THREADS, "all")
    with pytest.raises(InputError, match="WAREHOUSE_THREADS is 'all'"):
        limits_of(tmp_path, "")


def test_the_container_is_the_default_and_bounds_the_threads(monkeypatch):
    monkeypatch.setattr(resources, "_machine", lambda: Limits(2e9, 1))
    with capped(Limits(threads=64)):
        assert (cores(), resources.memory()) == (1, 2e9)
        check_memory(1e9, "It")
        with pytest.raises(TooLargeError, match=r"It needs about 3\.5 GB of memory, and there is 2\.0 GB"):
            check_memory(3e9, "It")


def test_programs_inherit_the_caps_which_end_with_the_work(monkeypatch):
    monkeypatch.setattr(resources, "_processors", lambda: 8)
    monkeypatch.setattr(resources, "_machine", Limits)
    monkeypatch.setenv("MKL_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xss2m")
    monkeypatch.delitem(sys.modules, "polars", raising=False)
    before = dict(os.environ)
    with capped(Limits(2**32, 4)):
        assert (os.environ["MKL_NUM_THREADS"], os.environ["OMP_NUM_THREADS"]) == ("1", "4")
        assert os.environ["JAVA_TOOL_OPTIONS"] == "-Xmx3072m -Xss2m"
    assert (dict(os.environ), cores()) == (before, 8)


def test_duckdb_follows_the_settings(new_warehouse):
    wh = new_warehouse('[resources]\nmemory = "2GiB"\nthreads = 1\n')
    assert wh.sql("select current_setting('memory_limit'), current_setting('threads')").row(0) == (
        "1.0 GiB",
        1,
    )


def test_a_run_from_the_command_line_caps_every_pool(new_warehouse):
    wh = new_warehouse("[resources]\nthreads = 1\n")
    environment = {name: text for name, text in os.environ.items() if name not in resources.THREAD_VARIABLES}
    sizes = json.loads(subprocess.check_output([sys.executable, "-c", POOLS, wh.path], env=environment))
    assert len(sizes) >= 4
    assert set(sizes) == {1}
