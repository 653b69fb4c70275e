"""The stored tables that commands append to. Changing one changes the format version.

Rows are never updated. A load hides an earlier one by naming it in `replacements`, and a run hides the
earlier runs of its analysis, trait and name. Any column may be null unless its comment rules that out.
"""

import importlib

_MODULES = "loads genotypes merges trials accessions decisions acceptances genes annotation runs"
TABLES: dict[str, type] = {}
for _module in _MODULES.split():
    TABLES |= importlib.import_module(f"{__name__}.{_module}").TABLES
