"""Reads the manual's code, links and headings."""

import functools
import re
import shlex
from collections import Counter
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPERATORS = {"|", "||", "&&", ";", "&", ">", ">>", "<", ">&", "(", ")"}


class Block(NamedTuple):
    language: str
    file: str  # a name after the language: the reader is to add the block to that file
    code: str
    anchor: str  # of the heading above


class Page(NamedTuple):
    blocks: list[Block]
    spans: list[str]  # of code within text
    links: list[str]
    anchors: list[str]


@functools.cache
def read(path):
    page, seen = Page([], [], [], []), Counter()
    tokens = MarkdownIt("commonmark").enable("table").parse(path.read_text(encoding="utf-8"))
    for index, token in enumerate(tokens):
        if token.type == "heading_open":  # GitHub's rule for anchors
            title = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            page.anchors.append(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        elif token.type == "fence":
            language, _, file = token.info.partition(" ")
            page.blocks.append(Block(language, file, token.content, page.anchors[-1]))
        for child in token.children or []:
            if child.type == "code_inline":
                page.spans.append(child.content)
            elif child.type in ("link_open", "image"):
                page.links.append(child.attrs.get("href") or child.attrs["src"])
    return page


def shell_commands(code):
    """Each simple command of a script, as its words."""
    commands, pending = [], ""
    for line in code.replace("\\\n", " ").splitlines(keepends=True):
        pending += line
        lexer = shlex.shlex(pending, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:  # a quotation goes on in the next line
            continue
        pending = ""
        commands.append([])
        for word in words:
            if word in OPERATORS:
                commands.append([])
            else:
                commands[-1].append(word)
    assert not pending, f"A quotation is not closed: {pending}"
    return [words for words in commands if words]


def warehouse_arguments(words):
    """The words after the program, if the command calls it by any path, as cron, systemd or dev.py may."""
    for index, word in enumerate(words):
        before = words[:index]
        is_called = all(re.fullmatch(r"[\d*/,-]+|\w+=.*|python3|dev\.py|time", own) for own in before)
        if is_called and re.fullmatch(r"(.*/bin/)?warehouse", word):
            return words[index + 1 :]
    return None
