"""Runs the pieces of `parallel.spread` on a Dask cluster that shares the warehouse's folder."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

from warehouse.errors import ClusterError, count
from warehouse.execution.parallel import CLUSTER
from warehouse.execution.progress import Listener
from warehouse.store.manifest import STORE
from warehouse.store.session import file_errors


@contextmanager
def using(scheduler: str | None, root: Path, listener: Listener) -> Iterator[None]:
    """Spread the block's work over the workers of a scheduler, if one is given."""
    if scheduler is None:
        yield
        return
    if not find_spec("distributed"):
        fix = "Install warehouse with its extra, here and on the workers: pip install '.[dask]'"
        raise ClusterError("--scheduler needs Dask, which is not installed.", fix=fix)
    from warehouse.execution.dask.client import Cluster

    with closing(Cluster(scheduler, root / STORE, listener)) as cluster:
        with file_errors():
            cluster.check_workers()
        token = CLUSTER.set(cluster)
        try:
            yield
        finally:
            CLUSTER.reset(token)
    if ran := cluster.n_tasks:
        listener.say(f"The cluster ran {count(ran.total(), 'task')} on {count(len(ran), 'worker')}.")
    else:
        listener.say("The cluster got no tasks. It only runs scans, SNP pairs and folds that are not fresh.")
