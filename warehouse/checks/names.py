"""Checks the names of accessions across genotypes, phenotypes and passports."""

import re
from collections import defaultdict
from collections.abc import Iterator

from warehouse.checks import Finding, near
from warehouse.errors import count, listing
from warehouse.loaders.shared.conditions import CURRENT, first_column
from warehouse.loaders.shared.headers import key
from warehouse.loaders.shared.overlap import NAMES_IN_FILES, synonym_conflicts
from warehouse.loaders.shared.table.names import SYNONYM_NAME
from warehouse.loaders.synonyms.parse import split_names
from warehouse.store.catalog import Connection
from warehouse.text import spelling

OTHER_NUMBERS = re.compile(r"accenumb|accename|puid|othernumb|donornumb|collnumb|(other|donor)id\d*|collno")
Where = dict[str, tuple[str, int | None]]
JOIN = "If they are one accession, load a synonym. `warehouse check --synonyms FILE.xlsx` drafts the file."
RESTORE = "Restore the name in a column formatted as text, and load the file again."


def near_matches(connection: Connection) -> Iterator[Finding]:
    names, where = _read_names(connection)
    matches = near.near_matches(names, _mentions(connection))
    mains = near.suggested(names, matches)
    by_name = defaultdict(list)
    for match in matches:
        by_name[match.name].append(match)

    def described(name: str) -> str:
        return f"{name!r} ({', '.join(sorted(names[name].kinds))})"

    for name, name_matches in by_name.items():
        others = listing((f"{described(match.main)}: {match.why}" for match in name_matches), 3)
        fix = RESTORE if name_matches[0].why == near.EXCEL else JOIN
        yield Finding(
            name, f"{described(name)} may be {others}", *where[name], fix, synonym_of=mains.get(name)
        )


def unmatched(connection: Connection) -> Iterator[Finding]:
    """Yield the names that have only one kind of data. The kind with the fewest such names comes first."""
    names, where = _read_names(connection)
    loaded = frozenset().union(*(entry.kinds for entry in names.values()))
    alone = defaultdict(list)
    for name, entry in names.items():
        if len(entry.kinds) == 1 and "genotypes" not in entry.kinds and spelling.DATE.fullmatch(name):
            yield Finding(
                name, f"{name!r} is a date, which Excel has probably made from a name", *where[name], RESTORE
            )
        elif len(entry.kinds) == 1 < len(loaded):
            alone[entry.kinds].append(name)
    fix = "If the accession has other data under another name, load a synonym. See the view `accessions`."
    for kinds, lone_names in sorted(alone.items(), key=lambda item: len(item[1])):
        problem = f"has {min(kinds)}, but no {' or '.join(sorted(loaded - kinds))}"
        problem += f" (one of {count(len(lone_names), 'such name')})" if len(lone_names) > 1 else ""
        yield from (Finding(name, f"{name!r} {problem}", *where[name], fix, "note") for name in lone_names)


def joins(connection: Connection) -> Iterator[Finding]:
    fix = "If it is one measurement, keep it in one file. If they are two accessions, remove the synonym."
    for conflict in synonym_conflicts(connection):
        yield Finding(conflict.accession, conflict.problem, conflict.source, conflict.line, fix)


def _read_names(connection: Connection) -> tuple[dict[str, near.Name], Where]:
    """Return each main name, and the first file and line that have it."""
    rows = connection.execute(
        f"""
        with lines as (
            select load_id, accession as name, min(line) as line
            from (select load_id, plot_id, min(line) as line from stored.observations {CURRENT} group by all)
            inner join stored.plots using (load_id, plot_id) group by all
            union all
            select load_id, accession, line from stored.passport_entries
        )
        select coalesce(synonyms.accession, name) as main,
            list(distinct case listed.kind when 'sample' then 'genotypes' when 'passport' then 'passports'
                else 'phenotypes' end),
            list(distinct place), count(*), main in (select accession from synonyms),
            arg_min(source, listed.load_id), first(line order by listed.load_id, line)
        from ({NAMES_IN_FILES}) as listed
        left join lines using (load_id, name)
        inner join stored.loads using (load_id)
        left join synonyms on name = synonym
        group by main order by main
        """
    ).fetchall()
    names = {row[0]: near.Name(frozenset(row[1]), frozenset(row[2]), row[3], row[4]) for row in rows}
    return names, {row[0]: (row[5], row[6]) for row in rows}


def _mentions(connection: Connection) -> Iterator[near.Match]:
    """Yield the other names that attribute columns give for an accession, and the stored synonyms."""
    query = "select attribute from attributes union from passport_columns union select 'synonyms'"
    keys = {name: key(name) for name in first_column(connection, query)}
    columns = [name for name, k in keys.items() if SYNONYM_NAME.fullmatch(k) or OTHER_NUMBERS.fullmatch(k)]
    cells = connection.execute(
        """
        select distinct accession, attribute, value from (
            select accession, attribute, value from plot_attributes
            union all select accession, attribute, value from passport_attributes
            union all select accession, attribute, value
            from stored.sample_attributes inner join stored.named_samples using (load_id, slot)
        )
        where attribute in (select unnest($1::varchar[])) order by all
        """,
        [columns],
    ).fetchall()
    for accession, column, cell in cells:
        for name in split_names(cell):
            # MCPD writes another genebank's number as INSTCODE:ACCENUMB.
            other_name = re.sub(r"^([A-Z]{3}\d{3,4})?:", "", name) if key(column) == "othernumb" else name
            yield near.Match(other_name, accession, f"named in {column}")
    for synonym, accession, _ in connection.execute("from synonyms order by all").fetchall():
        yield near.Match(synonym, accession, f"similar to its synonym {synonym!r}")
