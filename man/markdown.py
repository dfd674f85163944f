# SPDX-License-Identifier: MIT
"""Takes pieces out of the Markdown in docs/, and has lowdown turn them into roff."""

import os
import posixpath
import re
import shlex
import subprocess
from pathlib import Path

import roff

# The pages of docs/ that are manual pages too.
GUIDES = {
    "contract.md": ("weir(7)", "the contract of streams, fences and borrowed memory"),
    "debugging.md": ("weir-debugging(7)", "finding races, stalls and where the time goes"),
    "plans.md": ("weir-plan(5)", "the format of compiled models"),
    "remote.md": ("weir-remote(7)", "devices on other machines"),
    "security.md": ("weir-security(7)", "what a client of weir-daemon can do"),
}

# Without these, lowdown would find quotes, dashes, emphasis and exponents in options and names.
LOWDOWN_OPTIONS = [
    "-Tman",
    "--out-no-smarty",
    "--parse-no-autolink",
    "--parse-no-intraemph",
    "--parse-no-metadata",
    "--parse-no-super",
]


def blocks(path: Path) -> list[str]:
    """The headings, paragraphs, tables and listings of a file."""
    return re.findall(r"^```(?s:.*?)^```\n|(?:^.+\n?)+", path.read_text("utf-8"), re.M)


def section(path: Path, anchor: str) -> list[str]:
    """The blocks under the heading that a link to anchor leads to."""
    found, level = [], 0
    for block in blocks(path):
        heading = re.match(r"(#+) (.*)", block)
        if heading and len(heading[1]) <= level:
            break
        if level:
            found.append(block)
        elif heading and re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-") == anchor:
            level = len(heading[1])
    if not found:
        raise SystemExit(f"{path} has no section #{anchor}")
    return found


def rows(table: str) -> list[list[str]]:
    """The cells below a table's headings."""
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]


def as_reference(link: re.Match[str]) -> str:
    """A link in words that a reader at a terminal can follow."""
    label, target = link["label"], link["target"]
    if not target:
        return label
    if target in GUIDES:
        name, number = GUIDES[target][0].split("(")
        place = f"**{name}**({number}"
    elif "://" in target:
        place = f"*{target}*"
    else:
        place = f"*{posixpath.normpath(f'docs/{target}')}*"
    return place if target.endswith(label.strip("`")) else f"{label} (see {place})"


def prepare(block: str) -> str:
    """A manual page has no title and no links, and its sections are in capitals."""
    if block.startswith(("```", "    ")):
        return block
    if block.startswith("## "):
        return block[1:].upper()
    if block.startswith("###"):
        return block[1:]
    return re.sub(r"\[(?P<label>[^]]+)\]\((?P<target>[^)#]*)[^)]*\)", as_reference, block)


def lowdown(text: str) -> str:
    command = [*shlex.split(os.environ.get("LOWDOWN", "lowdown")), *LOWDOWN_OPTIONS]
    try:
        return subprocess.check_output(command, input=text, encoding="utf-8")
    except FileNotFoundError:
        raise SystemExit(f"the manual pages need {command[0]} (Debian: lowdown)") from None


def fit_table(table: re.Match[str]) -> str:
    """Gives the last column all the spare width, and never breaks a cell of one word."""
    text = table[0].replace(" expand allbox;", " allbox;")
    text = re.sub(r"^([lcr]( [lcr])*)\.$", r"\1x.", text, count=1, flags=re.M)
    return re.sub(r"T\{\n([^\s|]+)\nT\}", r"\1", text) + ".sp\n"


def to_roff(markdown: list[str]) -> list[str]:
    text = lowdown("\n".join(prepare(each) for each in markdown if not each.startswith("![")))
    # A terminal has no typewriter font, so code is bold, as in the pages made from the headers.
    text = re.sub(r"\\f(C|\(C[RB]|\[C[RB]\])", r"\\fB", text)
    # In code a dash must stay the one that a shell wants.
    text = re.sub(r"^[^.].*", lambda line: re.sub(r"(?<!\\)-", r"\\-", line[0]), text, flags=re.M)
    # Listings are set in from the prose.
    text = re.sub(r"^\.EX\n(?s:.*?)^\.EE\n", r".RS 2\n\g<0>.RE\n", text, flags=re.M)
    text = re.sub(r"^\.TS\n(?s:.*?)^\.TE\n", fit_table, text, flags=re.M)
    return roff.to_ascii(text).splitlines()


def phrase_to_roff(phrase: str) -> str:
    _paragraph, *lines = to_roff([phrase])
    return "\n".join(lines)
