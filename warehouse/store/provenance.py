"""The versions and time that every load and run records."""

import datetime
import json
import platform
import sys

import warehouse
from warehouse.execution import LIBRARIES


def versions() -> str:
    """Return, as JSON, the versions of this package, Python and the libraries in use."""
    used = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return as_json({"warehouse": warehouse.__version__, "python": platform.python_version()} | used)


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


def as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
