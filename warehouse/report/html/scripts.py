"""Joins the page's JavaScript modules into one script, since a single file cannot import others.

A module may use only `import { a, b } from "./name.js";` and `export` before a `const` or a `function`.
Its exports become constants of the script, so no two modules may export the same name.
"""

import re
from graphlib import TopologicalSorter
from pathlib import Path

FOLDER = Path(__file__).parent / "assets" / "scripts"
IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:const|function|async function) (\w+))", re.MULTILINE)


def bundle() -> str:
    sources = {path.name: path.read_text("utf-8") for path in sorted(FOLDER.glob("*.js"))}
    order = TopologicalSorter({name: IMPORT.findall(text) for name, text in sources.items()}).static_order()
    return '"use strict";\n' + "".join(_enclosed(sources[name]) for name in order)


def _enclosed(source: str) -> str:
    names = ", ".join(name for _, name in EXPORT.findall(source))
    body = EXPORT.sub(r"\1", IMPORT.sub("", source))
    return f"const {{ {names} }} = (() => {{\n{body}return {{ {names} }};\n}})();\n"
