"""Tells whether a query can draw at random. A rewrite could change how often it draws, and so its rows."""

import re

from warehouse.store.call_joins import syntax
from warehouse.store.call_joins.syntax import Node
from warehouse.store.catalog import Connection

# Each macro and each view that is not built in, with its text, and each volatile function, with none.
# `error` is volatile only so that it is not called early.
DEFINITIONS = """
    select function_name, macro_definition from duckdb_functions()
    where macro_definition is not null or (stability = 'VOLATILE' and function_name != 'error')
    union all
    select view_name, sql from duckdb_views()
    where temporary and not internal or schema_name like 'own%' or sql like '%query(%'
"""
SAMPLE_CLAUSE = re.compile(r"\btablesample\b|\busing\b(?!\s*\()")


def is_deterministic(connection: Connection, query: Node) -> bool:
    """Return whether no name or text in the query leads to a draw, even through macros and users' views.

    The outermost columns and ORDER BY may draw, since a rewrite gives them the same rows.
    """
    nodes = list(syntax.descendants(query | {"select_list": [], "modifiers": []}))
    if any(node.get("sample") for node in nodes):
        return False
    texts = [node.get(key) for node in nodes for key in ("function_name", "table_name", "text")]
    words = _words(" ".join(text for text in texts if isinstance(text, str)))
    unseen = connection.execute(DEFINITIONS).fetchall()
    while named := [(name, text) for name, text in unseen if _words(name) <= words]:
        if any(text is None or SAMPLE_CLAUSE.search(text.lower()) for _, text in named):
            return False
        unseen = [pair for pair in unseen if pair not in named]
        words = words.union(*(_words(text) for _, text in named))
    return True


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
