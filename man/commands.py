# SPDX-License-Identifier: MIT
"""Section 1: each tool's --help, with its part of docs/.

The help is read from the sources, because a cross build cannot run the tools.
"""

import ast
import re
from itertools import takewhile
from pathlib import Path

import guides
import markdown
import roff

LITERAL = r'"(?:[^"\\\n]|\\.)*"'
STRINGS = rf"(?:(?:{LITERAL}|[A-Z_]+\b)[\s\\]*)+"


class Sources:
    def __init__(self, *paths: Path) -> None:
        self.text = "\n".join(path.read_text("utf-8") for path in paths)

    def string(self, before: str) -> str:
        """The C string, of literals and macros, that follows the regular expression before."""
        match = re.search(rf"{before}[\s\\]*({STRINGS})", self.text)
        if not match:
            raise SystemExit(f"no string follows /{before}/ in the tools' sources")
        return "".join(
            ast.literal_eval(token) if token[0] == '"' else self.string(rf"#define {token}\b")
            for token in re.findall(rf"{LITERAL}|\w+", match[1])
        )

    def member(self, command: str, name: str) -> str:
        return self.string(rf"struct command {command}_command = (?s:.*?)\.{name} =")


def synopsis(program: str, arguments: str) -> list[str]:
    words = re.findall(r"\[[^]]*\]\S*|\S+", arguments)
    text = " ".join(roff.escape(word).replace(" ", "\\ ") for word in words)
    return [f'.SY "{roff.escape(program)}"', text, ".YS"]


def take_options(prose: list[str]) -> dict[str, str]:
    """Takes the table of options out of prose, and returns each one's meaning as roff."""
    for block in prose:
        if block.startswith("| Option |"):
            prose.remove(block)
            return {
                option.strip("`"): markdown.phrase_to_roff(meaning + as_default(*default))
                for option, *default, meaning in markdown.rows(block)
            }
    return {}


def as_default(cell: str = "") -> str:
    return f" (default: {cell})" if cell else ""


def options(text: str, meanings: dict[str, str]) -> list[str]:
    """The entries of a --help.  Where docs/ has a meaning too, that is the fuller one."""
    lines = []
    for entry in filter(str.strip, re.split(r"\n(?! {8})", text)):
        if entry.startswith(" "):
            option, *meaning = re.split(r" {2,}", entry.strip(), maxsplit=1)
            brief = roff.escape(" ".join("".join(meaning).split()))
            lines += roff.tagged(roff.bold(option), meanings.get(option, brief))
        else:
            lines += roff.paragraph(roff.escape(entry))
    return lines


def weir(top: Path) -> list[roff.Page]:
    sources = Sources(*sorted(top.glob("tools/weir/**/*.[ch]")))
    introduction = markdown.section(top / "docs/tools.md", "the-weir-command")
    conventions = list(takewhile(lambda block: not block.startswith("#"), introduction))
    index = next(block for block in conventions if block.startswith("| Command |"))
    conventions.remove(index)
    common = sources.string(r'puts\((?=" +-h, --help)')
    made, listing = [], []

    for name, file, anchor in re.findall(r"\[`weir (\w+)`\]\((.*?)#(.*?)\)", index):
        summary = sources.member(name, "summary")
        prose = markdown.section(top / "docs" / (file or "tools.md"), anchor)
        if prose[0].startswith(f"    weir {name}") and anchor == f"weir-{name}":
            del prose[0]  # the synopsis
        meanings = take_options(prose)
        page = roff.Page([f"weir-{name}"], 1, roff.as_summary(summary))
        page.add("synopsis", synopsis(f"weir {name}", sources.member(name, "usage")))
        page.add("description", markdown.to_roff(prose))
        page.add("options", options(sources.member(name, "help") + common, meanings))
        page.see_also(["weir(1)", "weir(7)"])
        made.append(page)
        listing += roff.tagged(roff.reference(f"weir-{name}(1)"), roff.escape(summary))

    page = roff.Page(["weir"], 1, "inspect Vulkan devices, and run and time models on them")
    page.add("synopsis", synopsis("weir", "COMMAND [ARGUMENT]..."))
    page.add("description", markdown.to_roff(conventions))
    page.add("commands", listing)
    page.add("options", options(common, {}))
    variables = markdown.section(top / "docs/contract.md", "variables")
    page.add("environment", markdown.to_roff(variables))
    page.see_also(["weir-daemon(1)", "weir-import(1)", *guides.REFERENCES])
    return [page, *made]


def daemon(top: Path) -> roff.Page:
    sources = Sources(top / "tools/daemon/main.c", top / "uapi/weir-wire.h")
    head, rest = sources.string(r"usage\[\] =").split("\n\n", 1)
    *usages, summary = head.splitlines()
    page = roff.Page(["weir-daemon"], 1, roff.as_summary(summary))
    forms = [synopsis("weir-daemon", usage.split("weir-daemon ")[1]) for usage in usages]
    page.add("synopsis", [line for form in forms for line in form])
    prose = markdown.section(top / "docs/remote.md", "running-the-daemon")
    meanings = take_options(prose)
    page.add("description", markdown.to_roff(prose[1:]))
    page.add("options", options(rest, meanings))
    page.see_also(["weir(1)", "weir-keygen(1)", "weir-remote(7)", "weir-security(7)"])
    return page


def importer(top: Path) -> roff.Page:
    usage, *prose = markdown.section(top / "docs/models.md", "weir-import")
    meanings = take_options(prose)
    page = roff.Page(["weir-import"], 1, "compile an ONNX model into a plan")
    page.add("synopsis", synopsis(*usage.split(maxsplit=1)))
    page.add("description", markdown.to_roff(prose))
    page.add("options", options("\n".join(f"  {option}" for option in meanings), meanings))
    page.see_also(["weir-run(1)", "weir-bench(1)", "weir-plan(5)"])
    return page


def farm(top: Path) -> roff.Page:
    _title, *prose = markdown.blocks(top / "docs/farm.md")
    page = roff.Page(["weir-farm", "weir-exporter"], 1, "share boards' GPUs through labgrid")
    forms = [
        synopsis("weir-farm", "identity|run|hold [ARGUMENT]..."),
        synopsis("weir-exporter", "[OPTION]... RESOURCES.yaml"),
    ]
    page.add("synopsis", [line for form in forms for line in form])
    page.add("description", markdown.to_roff(prose))
    page.see_also(["weir-daemon(1)", "weir-import(1)", "weir-remote(7)", "weir-security(7)"])
    return page


def pages(top: Path) -> list[roff.Page]:
    return [*weir(top), daemon(top), importer(top), farm(top)]
