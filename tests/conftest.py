import gc
import os
import shutil
import signal

import pytest

from tests.support import Notes
from warehouse import Warehouse
from warehouse.execution.resources import duckdb_settings
from warehouse.store import catalog

gc.set_threshold(200_000)  # as the command line does
if "PYTEST_XDIST_WORKER" in os.environ:  # each core has a worker, so more threads only wait for each other
    os.environ.update(dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS"], "1"))


@pytest.fixture(autouse=True)
def _no_ambient_warehouse(monkeypatch):
    monkeypatch.delenv("WAREHOUSE_DIR", raising=False)


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_works():
    """A shell starts a background job with Ctrl-C ignored, which its children inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def new_warehouse(tmp_path_factory):
    """A function that gives a new empty warehouse; copying one is quicker than `init`."""
    template = Warehouse.init(tmp_path_factory.mktemp("template")).path

    def make(settings=None):
        folder = shutil.copytree(template, tmp_path_factory.mktemp("warehouse"), dirs_exist_ok=True)
        if settings is not None:
            (folder / "warehouse.toml").write_text(settings)
        notes = Notes()
        warehouse = Warehouse(folder, listener=notes)
        warehouse.notes = notes
        return warehouse

    return make


@pytest.fixture
def wh(new_warehouse):
    """An empty warehouse. `wh.notes.text` is what it has said."""
    return new_warehouse()


@pytest.fixture
def copy_of(tmp_path):
    def copy(warehouse, name="copy"):
        notes = Notes()
        copied = Warehouse(shutil.copytree(warehouse.path, tmp_path / name), listener=notes)
        copied.notes = notes
        return copied

    return copy


@pytest.fixture(autouse=True, scope="session")
def _coarse_plots():
    """Few tests look at pixels, and those choose their resolution."""
    from warehouse.analytics.shared.plots import style

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(style.SETTINGS, "savefig.dpi", 72)
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    """No test cuts the power, and on a shared disk flushing takes most of a small commit's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda _: None)
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_language_model():
    """Results are the same with and without the extra `proteins`. Its own tests lift this."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warehouse.analytics.genes.protein.esm.PACKAGES", ("not_installed",))
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_worker_processes():
    """A worker would not see what tests patch. The tests of workers lift this."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warehouse.execution.processes.MAX_PROCESSES", 1)
        yield


@pytest.fixture(autouse=True, scope="session")
def _one_duckdb_thread_beside_other_workers():
    """Starting threads takes a tenth of a small query's time. Commands in subprocesses still use them."""
    with pytest.MonkeyPatch.context() as patch:
        if "PYTEST_XDIST_WORKER" in os.environ:
            patch.setattr(catalog, "duckdb_settings", lambda: duckdb_settings() | {"threads": "1"})
        yield
