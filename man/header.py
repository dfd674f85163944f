# SPDX-License-Identifier: MIT
"""Reads a public header.

A comment documents the declarations that follow it, up to the next comment or blank line.  One
that a blank line follows opens a chapter, and its first words are the chapter's title.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"^/\*(?P<comment>(?s:.*?))\*/\n(?P<chapter>\n)?"
    r"|^(?P<type>(?P<type_name>(?:struct|enum) \w+) \{(?s:.*?)^\};)\n"
    r"|^(?P<macro>#define (?P<macro_name>\w+)[ (].*)\n"
    r"|^(?P<function>[a-z][\w *]*?\b(?P<name>weir_\w+)\([^;]*;)\n"
    r"|^.*\n",
    re.M,
)


@dataclass
class Chapter:
    title: str
    text: str


@dataclass
class Entry:
    chapter: Chapter
    comment: str
    functions: dict[str, str] = field(default_factory=dict)  # declarations, by name


@dataclass
class Header:
    preface: str
    entries: list[Entry] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)  # of types and macros, by name


def uncomment(text: str) -> str:
    return re.sub(r"^ \* ?", "", text, flags=re.M).strip()


def read(path: Path) -> Header:
    _licence, preface, *tokens = TOKEN.finditer(path.read_text("utf-8"))
    header = Header(uncomment(preface["comment"]))
    chapter, comment, entry = Chapter("General", ""), None, None

    for token in tokens:
        if token["function"]:
            if not entry:
                entry = Entry(chapter, uncomment(comment["comment"]) if comment else "")
                header.entries.append(entry)
            entry.functions[token["name"]] = " ".join(token["function"].split())
            continue
        if token["chapter"]:
            title, *text = re.split(r"\.  |\n\n", uncomment(token["comment"]), maxsplit=1)
            chapter = Chapter(title, "".join(text))
        elif token["type"]:
            header.definitions[token["type_name"]] = (comment[0] if comment else "") + token["type"]
        elif token["macro"]:
            header.definitions[token["macro_name"]] = token["macro"]
        comment = token if token["comment"] and not token["chapter"] else None
        entry = None
    return header
