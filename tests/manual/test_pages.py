"""Checks every page against the product, without running its analyses."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest

from docs import generate
from tests.manual.pages import PAGES, read, shell_commands, warehouse_arguments
from tests.support import ROOT, write
from warehouse import Listener
from warehouse.analytics import CATALOGUE, FIELDS, find_analysis
from warehouse.cli.flags import typed
from warehouse.runs.options import name_options, resolve_options
from warehouse.schema.options import build
from warehouse.store.project import read_project
from warehouse.store.session import reading

LANGUAGES = {"sh", "powershell", "sql", "toml", "python", "r", "json", "csv", "ini", "text"}
QUERY = re.compile(r"(select|from|with|pivot)\s", re.IGNORECASE)
FLAG = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z0-9]+)*")
OTHER_PROGRAMS_FLAGS = """
    --auto --blue --chr-set --counts --first-seed --folders --glm --indep-pairwise --keep-allele-order
    --memory-limit --mlma-loco --repeats --window-pi
"""


@pytest.fixture(scope="module")
def empty(new_warehouse):
    return new_warehouse().path


@pytest.fixture(scope="module")
def views(empty):
    with reading(read_project(empty), Listener()) as connection:
        yield connection


@pytest.fixture(scope="module")
def commands():
    return dict(generate.commands())


def split(arguments, commands):
    """A call's command, or None, and the words that go to it."""
    if arguments[:1] == ["-C"]:
        arguments = [*arguments[2:], *arguments[:2]]
    for size in (1, 2):
        if (name := " ".join(arguments[:size])) in commands:
            return name, arguments[size:]
    return None, arguments


def check_call(arguments, commands, views):
    if {"--help", "--version"} & set(arguments):
        return
    name, rest = split(arguments, commands)
    assert name, "There is no such command."
    given = commands[name].make_context(name, list(rest)).params
    if (analysis := name.removeprefix("run ")) != name and analysis in CATALOGUE:
        cls = find_analysis(analysis).options
        flags = {k: list(v) if isinstance(v, tuple) else v for k, v in given.items()}
        own = {k: v for k, v in typed(flags, cls).items() if k in cls.__dataclass_fields__}
        build(cls, {k: v for k, v in own.items() if k not in name_options(analysis)}, name)
    for query in filter(QUERY.match, rest):
        views.sql(query)


def check_block(block, commands, views, folder):
    assert block.language in LANGUAGES, "Name the block's language."
    if block.language == "sql":
        views.sql(block.code)
    elif block.language == "toml":
        project = read_project(write(folder / "warehouse.toml", block.code).parent)
        for analysis in project.analyses:
            resolve_options(project, analysis, {}, None)
        for entry in project.entries:
            resolve_options(project, entry.analysis, entry.options, None)
    elif block.language == "python":
        compile(block.code, "<block>", "exec")
    elif block.language == "json":
        json.loads(block.code)
    elif block.language != "r":
        calls = (line for line in block.code.splitlines() if re.search(r"(^|/bin/)warehouse ", line))
        for words in shell_commands(block.code if block.language == "sh" else "\n".join(calls)):
            if (arguments := warehouse_arguments(words)) is not None:
                check_call(arguments, commands, views)


def check_span(span, commands, flags):
    """Text may have placeholders and leave words out, so only its commands and flags are looked up."""
    first, *rest = span.split() or [""]
    if first == "warehouse" and rest:
        name = split(rest, commands)[0]
        assert name or re.fullmatch(r"(run ?)?([A-Z.-].*)?", " ".join(rest)), "There is no such command."
        known = flags[name]
    elif first.startswith("--"):
        known = flags[None] | set(OTHER_PROGRAMS_FLAGS.split())
    elif names := {split([first, *rest], commands)[0], split(["run", first], commands)[0]} - {None}:
        known = set().union(*map(flags.get, names))
    else:
        return
    assert not set(FLAG.findall(span)) - known - {"--help", "--version"}, (
        "No such flag, nor in OTHER_PROGRAMS_FLAGS."
    )


def check_link(link, page):
    url = urlsplit(link)
    if not url.scheme:
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        assert target.exists() and target.is_relative_to(ROOT), "There is no such file."
        assert not url.fragment or unquote(url.fragment) in read(target).anchors, "There is no such heading."


def faults(page, commands, views, folder):
    flags = {n: {f for p in c.params for f in p.opts + p.secondary_opts} for n, c in commands.items()}
    flags[None] = set().union(*flags.values())
    for check, items, arguments in [
        (check_block, read(page).blocks, (commands, views, folder)),
        (check_span, dict.fromkeys(read(page).spans), (commands, flags)),
        (check_link, read(page).links, (page,)),
    ]:
        for item in items:
            try:
                check(item, *arguments)
            except Exception as error:
                yield f"{page.name}: {getattr(item, 'code', item)}\n    {str(error).splitlines()[:1]}"


def test_commands_queries_settings_and_links_of_every_page(commands, views, tmp_path):
    found = [fault for page in PAGES for fault in faults(page, commands, views, tmp_path)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nwarehouse run gwaz\n```",
        "```sh\ncd x && warehouse run gwas --pc 3  # a comment\n```",
        "```sh\nwarehouse run gwas --min-maf 7\n```",
        '```sh\nwarehouse sql "select blub\n  from blups"\n```',
        "```text\n0 4 * * 0 /opt/bin/warehouse -C /srv ingest --fresh\n```",
        "```sql\nfrom blubs\n```",
        "```toml\n[gwas]\npc = 3\n```",
        "```\nwarehouse status\n```",
        "`warehouse stats`",
        "`blup --loco`",
        "`--no-such-flag`",
        "[a link](absent.md)",
        "[a link](#absent)",
    ],
)
def test_a_wrong_page_is_caught(text, commands, views, tmp_path):
    assert (
        len(list(faults(write(tmp_path / "page.md", f"# Title\n{text}\n"), commands, views, tmp_path))) == 1
    )


def test_the_index_has_every_page():
    listed = {link.partition("#")[0] for link in read(ROOT / "docs/README.md").links}
    pages = {
        page.relative_to(ROOT / "docs").as_posix()
        for page in PAGES
        if page.name != "README.md" and page.parent != ROOT
    }
    assert not pages - listed, "Add it to docs/README.md."


def test_the_index_lists_each_analysis_under_its_field():
    index = (ROOT / "docs/README.md").read_text("utf-8")
    for analysis, field in CATALOGUE.items():
        section = index.partition(f"### {FIELDS[field]}\n")[2].partition("\n#")[0]
        assert f"`{analysis}`" in section


def test_the_references_are_up_to_date(empty):
    outdated = [path.name for path, text in generate.pages(empty).items() if path.read_text("utf-8") != text]
    assert not outdated, f"Renew them: {generate.RENEW}"
