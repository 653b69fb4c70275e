"""Quotes the words of a command that a message suggests, for the user's shell."""

import os
import re
import shlex

PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
# PowerShell reads curved quotes as straight ones.
UNSAFE_IN_DOUBLE_QUOTES = re.compile('["“”„$`]')


def quoted(word: str) -> str:
    return quoted_for_windows(word) if os.name == "nt" else shlex.quote(word)


def quoted_for_windows(word: str) -> str:
    """Use double quotes, which both PowerShell and Command Prompt read, or else PowerShell's own."""
    if PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if UNSAFE_IN_DOUBLE_QUOTES.search(word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'
