"""Decides which records are the same trial and which description to use, or stops to ask the user."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warehouse.errors import count, listing
from warehouse.loaders.copies.evidence import weigh
from warehouse.loaders.copies.links import joined_trials, link_plots, unlinked_loads
from warehouse.loaders.copies.pairing import (
    Pairs,
    contradicts,
    count_values,
    is_same_place,
    pair_plots,
    with_renamed_accessions,
)
from warehouse.loaders.copies.records import TRIAL_COLUMNS, Key, Record, Trial
from warehouse.loaders.copies.search import find_candidates
from warehouse.loaders.shared.ambiguity import AmbiguousError
from warehouse.loaders.shared.conditions import first_column, one_of
from warehouse.loaders.shared.paths import plain_name
from warehouse.notes import Note, info, warning
from warehouse.store.draft import Draft
from warehouse.store.inputs import frame

MAX_LISTED = 8
CORRECT, MERGE, SEPARATE = "correct", "merge", "separate"


@dataclass(frozen=True)
class Arrival:
    """The load that is being stored, which has no row in `loads` yet."""

    load_id: int
    source: str
    answer: str | None  # of --copies
    has_plots: bool  # false for a load of synonyms alone
    is_reload: bool = False


@dataclass(frozen=True)
class Copy:
    earlier: Record
    later: Record
    pairs: Pairs  # from the later record to the earlier
    is_certain: bool
    is_by_place: bool = False

    @property
    def trials(self) -> tuple[Trial, Trial]:
        return self.earlier.key.trial, self.later.key.trial

    @property
    def is_in_one_file(self) -> bool:
        return self.earlier.key.load_id == self.later.key.load_id


def settle_copies(
    draft: Draft, focus: str, arrival: Arrival | None, *, is_upgrade: bool = False
) -> list[Note]:
    """Link the copies among the plots that meet an SQL condition, and return notes on them.

    Only the load that is being stored can be refused. Otherwise, definite copies take the later description.
    """
    settlement = _Settlement(draft, arrival, is_upgrade)
    while names := settlement.settle_round(focus):
        focus = one_of("trial_name", names)
    if settlement.notes and len(draft.manifest.tables.get("plot_links", ())) > 1:
        # Every query of plots reads the links several times, which is quicker from one file.
        draft.replace_rows("plot_links", frame(draft.connection, "from stored.plot_links"))
    notes = list(dict.fromkeys(settlement.notes))
    if len(notes) > 2 * MAX_LISTED:
        text = f"{len(notes) - 2 * MAX_LISTED:,} more pairs of trials were treated in the same way."
        notes[2 * MAX_LISTED :] = [info("more_copies", text)]
    return notes


def settle_arrival(draft: Draft, load_id: int, source: str, answer: str | None) -> list[Note]:
    """Find copies through a load's plots or synonyms, and among the plots that the replaced loads linked."""
    if not draft.manifest.tables.get("plots"):
        return []
    [(n_trials, has_others, has_namesakes, has_synonyms, replaced)] = draft.connection.execute(
        f"""
        select count(distinct ({TRIAL_COLUMNS})) filter (load_id = {load_id}), bool_or(load_id != {load_id}),
            count(distinct trial_name) < count(distinct (trial_name, load_id = {load_id})),
            exists (from stored.synonyms where load_id = {load_id}),
            array(select replaced_load_id from stored.replacements where by_load_id = {load_id})
        from stored.plots where trial_name is not null
        """
    ).fetchall()
    unlinked = unlinked_loads(draft, replaced)
    if not (n_trials > 1 or (n_trials and has_others) or has_synonyms or unlinked):
        return []
    focus = one_of("load_id", [load_id, *unlinked], "int")
    if has_synonyms:
        focus += f" or spelling in (select synonym from stored.synonyms where load_id = {load_id})"
    notes = settle_copies(draft, focus, Arrival(load_id, source, answer, n_trials > 0, bool(replaced)))
    return notes + _incompletely_named_trials(draft, load_id) if has_namesakes else notes


def _incompletely_named_trials(draft: Draft, load_id: int) -> list[Note]:
    """Warn of trials that have a year or location in one file and none in another."""
    query = f"""
        select trial_name from stored.current_plots group by trial_name
        having bool_or(load_id = {load_id}) and trial_name is not null
            and (count(year) not in (0, count(*)) or count(location) not in (0, count(*)))
        order by all
    """
    names = first_column(draft.connection, query)
    text = (
        f"Trial {listing(names)} has a year or location in some files but not in others, "
        "and the files share no values. They count as separate trials. If they are one, give --constant."
    )
    return [warning("trial_incompletely_named", text)] if names else []


def recognise(earlier: Record, later: Record) -> Copy | None:
    """Return the plots that two records have in common under different ids, if they seem to have any."""
    shared = earlier.plots.keys() & later.plots.keys()
    earlier, later = earlier.without(shared), later.without(shared)
    old, new = earlier.key.trial, later.key.trial
    evidence = weigh(earlier, later)
    if old == new and not evidence.is_certain and (pairs := pair_plots(later, earlier, is_same_place)):
        n, n_equal = count_values(later, earlier, pairs)
        return Copy(earlier, later, pairs, is_certain=2 * n_equal >= n, is_by_place=True)
    has_same_name = earlier.key.load_id != later.key.load_id and (old.is_within(new) or new.is_within(old))
    if not (evidence.is_likely or (has_same_name and evidence.mostly_agrees)):
        return None
    pairs = pair_plots(later, earlier)
    n_moved = sum(contradicts(later.plots[a], earlier.plots[b], by_label=False) for a, b in pairs.items())
    if not evidence.is_likely and 2 * n_moved > len(pairs):
        return None  # another replicate, with similar scores
    is_by_place = old == new and all(
        is_same_place(later.plots[a], earlier.plots[b]) for a, b in pairs.items()
    )
    if not is_by_place:
        pairs = with_renamed_accessions(later, earlier, pairs)
    return Copy(earlier, later, pairs, evidence.is_certain, is_by_place)


class _Settlement:
    def __init__(self, draft: Draft, arrival: Arrival | None, is_upgrade: bool) -> None:
        self.draft, self.arrival, self.is_upgrade = draft, arrival, is_upgrade
        self.notes: list[Note] = []
        self.joined: set[tuple[Trial, Trial]] = set()
        self.sources: dict[int, str] = {}
        self.answers: dict[int, str | None] = {}

    def settle_round(self, focus: str) -> set[str]:
        """Link copies. Return the names of the trials that a new link has changed, to be compared again."""
        candidates = find_candidates(self.draft.connection, focus)
        copies = [copy for pair in candidates if (copy := recognise(*pair))]
        if not copies:
            return set()
        self._read_loads()
        self.joined = joined_trials(self.draft)
        decided = [(copy, self._decide(copy)) for copy in self._without_excluded(copies)]
        if questions := [copy for copy, answer in decided if answer is None]:
            raise self._question(questions)
        joined = [(copy, answer) for copy, answer in decided if answer != SEPARATE]
        targets = defaultdict(set)
        for copy, answer in joined:
            source, target = copy.trials if answer == CORRECT else copy.trials[::-1]
            if source != target:
                targets[source].add(target)
        changed: set[Trial] = set()
        to_recheck: set[str] = set()
        for copy, answer in joined:
            if changed.intersection(copy.trials):
                to_recheck.update(trial.name for trial in copy.trials)
                continue
            source, target = copy.trials if answer == CORRECT else copy.trials[::-1]
            pairs = {b: a for a, b in copy.pairs.items()} if answer == CORRECT else copy.pairs
            # A trial that combines several others, as in a file without locations, is not a copy of one.
            whole = source if source != target and len(targets[source] - targets.keys()) <= 1 else None
            link_plots(self.draft, self._owner(copy), pairs, target, whole)
            changed.add(source)
            self.notes.append(self._describe_link(copy, target))
        return to_recheck

    def _read_loads(self) -> None:
        query = "select load_id, source, options ->> 'copies' from stored.loads"
        rows = self.draft.connection.execute(query).fetchall()
        if self.arrival:
            rows.append((self.arrival.load_id, self.arrival.source, self.arrival.answer))
        self.sources = {load_id: source for load_id, source, _ in rows}
        self.answers = {load_id: answer for load_id, _, answer in rows}

    def _without_excluded(self, copies: list[Copy]) -> Iterator[Copy]:
        """Skip a copy that the user has excluded, since joining it would exclude the original too."""
        query = f"""
            select ({TRIAL_COLUMNS}) from stored.standing_exclusions
            where trial_name is not null and coalesce(trait, accession, date::varchar) is null
        """
        excluded = set(first_column(self.draft.connection, query))
        has_original = {copy.later.key for copy in copies if copy.earlier.key.trial not in excluded}
        for copy in copies:
            old, new = copy.trials
            is_spare = old in excluded and (self.is_upgrade or copy.later.key in has_original)
            is_resent = new in excluded and (self.is_upgrade or self._is_arriving(copy.later.key))
            was_excluded = old in excluded and self.arrival is not None and self.arrival.is_reload
            if old == new or not (is_spare or is_resent or (was_excluded and not self._answer(copy))):
                yield copy

    def _is_arriving(self, key: Key) -> bool:
        return self.arrival is not None and key.load_id == self.arrival.load_id

    def _is_named_after_file(self, key: Key) -> bool:
        return key.trial == Trial(plain_name(Path(self.sources[key.load_id])).stem, None, None, None)

    def _can_ask(self, copy: Copy) -> bool:
        return self.arrival is not None and (self._is_arriving(copy.later.key) or not self.arrival.has_plots)

    def _answer(self, copy: Copy) -> str | None:
        """Return the --copies option that applies to this pair, from this load or an earlier one."""
        if answer := self.answers.get(copy.later.key.load_id):
            return answer
        if self.arrival and self.arrival.answer and self._can_ask(copy):
            return self.arrival.answer
        is_seen_before = self.arrival is None or self.arrival.is_reload
        return SEPARATE if is_seen_before and self.answers.get(copy.earlier.key.load_id) == SEPARATE else None

    def _decide(self, copy: Copy) -> str | None:
        """Return which description to use, or None if the user must decide."""
        old, new = copy.trials
        answer = self._answer(copy)
        if copy.is_by_place and (copy.is_certain or answer in (CORRECT, MERGE)):
            return MERGE
        if answer == SEPARATE:
            text = f"{self._describe(copy)}. Both count, because of --copies separate."
            self.notes.append(info("copies_separate", text))
            return SEPARATE
        if copy.is_in_one_file and copy.is_certain:
            return MERGE
        if copy.is_in_one_file:
            text = f"{self._describe(copy)}. Both count. If values were copied, use `warehouse exclude`."
            self.notes.append(warning("possible_copy", text))
            return SEPARATE
        if answer:
            return answer
        if copy.is_certain:
            if (new, old) in self.joined:  # the same copy was joined earlier
                return MERGE
            if old.is_within(new):
                return CORRECT
            if new.is_within(old) or self._is_named_after_file(copy.later.key):
                return MERGE
            if self._is_named_after_file(copy.earlier.key) or not self._can_ask(copy):
                return CORRECT
        if self._can_ask(copy):
            return None
        text = (
            f"{self._describe(copy)}. That does not prove that they are one trial, so both count. "
            "To decide, load the later file again with --copies."
        )
        self.notes.append(warning("possible_copy", text))
        return SEPARATE

    def _owner(self, copy: Copy) -> int:
        """Return the load that owns the link. A link that was found through synonyms is undone with them."""
        return self.arrival.load_id if self.arrival and self._can_ask(copy) else copy.later.key.load_id

    def _describe(self, copy: Copy) -> str:
        n, n_equal = count_values(copy.later, copy.earlier, copy.pairs)
        old, new = (f"{r.key.trial} in {self.sources[r.key.load_id]}" for r in (copy.earlier, copy.later))
        values = f", with {n_equal:,} of {count(n, 'value')} equal" if n else ""
        return f"Trial {new} repeats {count(len(copy.pairs), 'plot')} of {old}{values}"

    def _describe_link(self, copy: Copy, target: Trial) -> Note:
        old, new = copy.trials
        text = f"{self._describe(copy)}. They count once" + ("." if old == new else f", as {target}.")
        names = [
            (copy.earlier.plots[b].accession, copy.later.plots[a].accession) for a, b in copy.pairs.items()
        ]
        if copy.is_in_one_file:
            names = []  # the accessions of the original are used
        if changed := [f"{before!r} to {after!r}" for before, after in names if before != after]:
            text += f" The later file changes the accession of some plots: {listing(changed, 3)}."
            return warning("copy_joined", text)
        if old.is_within(new) or new.is_within(old) or self._answer(copy):
            return info("copy_joined", text)
        text += " If they are two trials, load the later file again with --copies separate."
        return warning("copy_joined", text)

    def _question(self, copies: list[Copy]) -> AmbiguousError:
        copies = list({copy.trials: copy for copy in reversed(copies)}.values())[::-1]
        lines = [f"{self._describe(copy)}." for copy in copies[:MAX_LISTED]]
        if len(copies) > MAX_LISTED:
            lines.append(f"There are {len(copies) - MAX_LISTED:,} more such trials.")
        old, new = copies[0].trials
        if all(copy.is_by_place for copy in copies):
            readings = {"They are the same plots, and the later values are right": CORRECT}
        elif len(copies) > 1 or old == new:
            readings = {
                "They are the same plots, and the later file describes them correctly": CORRECT,
                "They are the same plots, and the earlier file describes them correctly": MERGE,
            }
        else:
            readings = {f"They are one trial, {new}": CORRECT, f"They are one trial, {old}": MERGE}
        readings["They are different plots, and all count"] = SEPARATE
        flags = {text: {"copies": answer} for text, answer in readings.items()}
        return AmbiguousError("\n".join(lines), flags)
