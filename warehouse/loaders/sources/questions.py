"""Asks what an ambiguous file means, or builds the command for each interpretation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from warehouse.execution.progress import Listener
from warehouse.loaders.shared.ambiguity import PLACEHOLDER, AmbiguousError, Flags
from warehouse.loaders.sources.candidate import Candidate
from warehouse.loaders.sources.listing import FILE_OPTIONS
from warehouse.text.quoting import quoted

Answers = Mapping[str, str]  # for each question, the statement that the user chose


class QuestionError(AmbiguousError):
    """A doubt about the file that is being loaded, which the flags of any of its readings would settle."""

    def ask(self, listener: Listener) -> str | None:
        """Return the statement that the user chooses, or None if there is no answer."""
        statements = [
            reading
            for reading, flags in self.readings.items()
            if PLACEHOLDER not in flags.get("constant", {}).values()
        ]
        choice = listener.ask(self.message, statements) if statements else None
        return None if choice is None else statements[choice]


def with_answer(error: AmbiguousError, file: Candidate, answers: Answers) -> Candidate | None:
    """Return the file with the flags of the user's answer, or None if there is no answer yet."""
    flags = _answers(error, file).get(answers.get(error.message, ""))
    return None if flags is None else file.with_flags(flags)


def with_commands(
    error: AmbiguousError, file: Candidate, before: Sequence[Candidate] = (), after: Sequence[Candidate] = ()
) -> AmbiguousError:
    """Add the commands to the error. The answer is for one file, so the others get separate commands."""
    if not (answers := _answers(error, file)):
        return error
    path, flags = file.call
    first, last = (_commands(file.root, [other.call for other in files]) for files in (before, after))
    lines = ["This file was not loaded. Run the command under the statement that is true:"]
    for reading, answer in answers.items():
        steps = [*first, *_commands(file.root, [(path, {**flags, **answer})]), *last]
        lines += [f"{reading}:", "  " + " && ".join(steps)]
    readings = {reading: error.readings[reading] for reading in answers}
    return QuestionError(error.message, readings, "\n".join(lines), error.path)


def flag_name(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _answers(error: AmbiguousError, file: Candidate) -> dict[str, Flags]:
    """Return the flags of each reading. A flag replaces a whole option, so it repeats what that holds."""
    if error.path not in (None, file.path):
        return {}
    return {
        reading: {name: _extended(getattr(file.options, name, None), value) for name, value in answer.items()}
        for reading, answer in error.readings.items()
        if answer.get("sheet") != "*" or file.kind == "phenotypes"
    }


def _extended(before: object, value: object) -> object:
    if isinstance(before, dict) and isinstance(value, dict):
        return before | value
    if isinstance(before, tuple) and isinstance(value, list):
        return [*before, *value]
    return value


def _commands(root: Path, files: Sequence[tuple[Path, Flags]]) -> list[str]:
    """Return a command for each group of consecutive files that have the same flags."""
    groups: list[tuple[list[str], Flags]] = []
    for path, flags in files:
        if not groups or groups[-1][1] != flags:
            groups.append(([], flags))
        groups[-1][0].append(f"./{path}" if str(path).startswith("-") else str(path))
    program = ["warehouse"] if root == Path.cwd() else ["warehouse", "-C", str(root)]
    commands = ([*program, "load", *paths, *_arguments(root, flags)] for paths, flags in groups)
    return [" ".join(map(quoted, words)) for words in commands]


def _arguments(root: Path, flags: Flags) -> list[str]:
    words = []
    for option, value in flags.items():
        flag = flag_name(option)
        if isinstance(value, bool):
            words += [flag] if value else []
            continue
        if isinstance(value, Mapping):
            items = [f"{key}={item}" for key, item in value.items()]
        elif isinstance(value, list | tuple):
            items = list(map(str, value))
        else:
            items = [str(root / value if option in FILE_OPTIONS else value)]
        for item in items:
            words += [f"{flag}={item}"] if item.startswith("-") else [flag, item]
    return words
