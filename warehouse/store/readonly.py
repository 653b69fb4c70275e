"""Runs an analyst's SQL so that it cannot change a file.

DuckDB's read-only mode still lets COPY and a few table functions write, also from inside a SELECT,
so the statement is checked too. This prevents accidents; it is not a sandbox, as queries may read any file.
"""

import re
from contextlib import suppress

import duckdb

from warehouse.errors import DataError, UsageError
from warehouse.store.catalog import Connection

OPENINGS = {"select", "from", "with", "values", "table", "pivot", "unpivot", "describe", "show", "summarize"}
QUERY_TYPES = {"SELECT", "MULTI", "EXPLAIN"}  # a PIVOT is of type MULTI
# Functions that write files or run SQL that is hidden in text.
UNSAFE_FUNCTION = re.compile(
    r"query|json_execute_serialized_sql|enable_\w+|\w*checkpoint|\w+_external_resource\w*"
)
WORD = re.compile(rb'"[^"]*"|[\w\x80-\xff]+|--|/\*|.', re.DOTALL)
READ_ONLY = "`warehouse sql` only reads. To save a result, give --output FILE."


def query(connection: Connection, sql: str, parameters: object) -> duckdb.DuckDBPyRelation:
    """Return the relation of one read-only query."""
    sql = sql.removeprefix("\ufeff")  # editors on Windows start a file with this mark
    check(connection, sql)
    if "genotype_calls" in sql.lower():
        from warehouse.store.call_joins.statements import quicker_form

        # If that form does not bind, the query as written gives the rows, or an error in its own words.
        with suppress(duckdb.ProgrammingError, RecursionError):
            return connection.sql(quicker_form(connection, sql, tokens(sql)), params=parameters)
    try:
        return connection.sql(sql, params=parameters)
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        from warehouse.store.views import hint

        raise DataError(str(error), fix=hint(connection, sql, str(error))) from None


def check(connection: Connection, sql: str) -> None:
    """Raise an error unless the text is a single read-only query."""
    try:
        sql.encode()
    except UnicodeEncodeError:
        raise UsageError("The query is not valid UTF-8.", fix="Save it as UTF-8.") from None
    statements = connection.extract_statements(sql)
    if not statements:
        raise UsageError("The query is empty.", fix="Give one, such as: select * from blups")
    if len(statements) > 1 or statements[0].type.name not in QUERY_TYPES:
        raise DataError("This is not a single query.", fix=READ_ONLY)
    _check_words(sql)


def tokens(sql: str) -> list[tuple[int, str]]:
    """Return the position and the lower-case first word of each token, without comments."""
    text = sql.encode(errors="replace")  # DuckDB locates tokens by byte
    found, position, previous = [], 0, 0
    for start, _ in duckdb.tokenize(text.decode()):
        position, previous = position + len(text[previous:start].decode()), start
        if (token := WORD.match(text, start)) and token[0] not in (b"--", b"/*"):
            found.append((position, token[0].decode().lower()))
    return found


def _opening(words: list[str]) -> str:
    """Return the first word of the query itself, after any EXPLAIN and its options."""
    if words[:2] == ["explain", "("] and words[2] in ("format", "analyze", "analyse"):
        words = words[words.index(")") + 1 :]
    return next((word for word in words if word not in ("(", ";", "explain", "analyze", "analyse")), "")


def _check_words(sql: str) -> None:
    words = [word for _, word in tokens(sql)]
    opening = _opening(words)
    if opening not in OPENINGS:
        raise DataError(f"A query cannot start with {opening.upper()}.", fix=READ_ONLY)
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == "copy":
            raise DataError("COPY is not allowed.", fix=f'{READ_ONLY} Write a column of that name as "copy".')
        if following == "(" and UNSAFE_FUNCTION.fullmatch(word.strip('"')):
            raise DataError(f"The function {word} is not allowed.", fix=READ_ONLY)
