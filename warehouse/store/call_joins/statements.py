"""Finds the SELECTs in statements that have no syntax tree, such as EXPLAIN and most PIVOTs."""

from warehouse.store.call_joins import syntax
from warehouse.store.call_joins.rewrite import VIEW, rewritten
from warehouse.store.catalog import Connection

OPENINGS = ("select", "from", "with")


def quicker_form(connection: Connection, sql: str, tokens: list[tuple[int, str]]) -> str:
    """Return the statement with its outermost SELECTs rewritten. `tokens` are its positions and words."""
    words = [word.strip('"') for _, word in tokens]
    if syntax.parse(connection, sql):
        return rewritten(connection, sql) or sql
    # A part of a statement would number its parameters anew.
    if "?" in words:
        return sql
    parts, done = [], 0
    for index, (start, word) in enumerate(tokens):
        is_explained = words[0] == "explain" and not set(OPENINGS) & set(words[:index])
        is_whole = is_explained or words[index - 1] == "("
        if start >= done and word in OPENINGS and is_whole:
            end = _end_of_brackets(tokens[index:], len(sql))
            if VIEW in sql[start:end].lower() and (quicker := rewritten(connection, sql[start:end])):
                parts += [sql[done:start], quicker]
                done = end
        if start >= done and word == "with":
            break  # A later part would take a CTE for the view of its name.
    return "".join([*parts, sql[done:]])


def _end_of_brackets(tokens: list[tuple[int, str]], end_of_text: int) -> int:
    """Return the position of the bracket that closes one opened before these tokens."""
    depth = 0
    for position, word in tokens:
        depth += (word == "(") - (word == ")")
        if depth < 0:
            return position
    return end_of_text
