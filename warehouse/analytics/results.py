"""The tables that analyses write, in a module named after each. Every table has a view of current results."""

import importlib
import pkgutil

RESULTS: dict[str, type] = {}
MADE_BY: dict[str, str] = {}  # each table's analysis
for _module in pkgutil.iter_modules(__path__):
    _tables = importlib.import_module(f"{__name__}.{_module.name}").TABLES
    RESULTS |= _tables
    MADE_BY |= dict.fromkeys(_tables, _module.name)
