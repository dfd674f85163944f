# SPDX-License-Identifier: MIT
"""Sections 5 and 7: whole pages of docs/."""

from pathlib import Path

import markdown
import roff

REFERENCES = [reference for reference, _summary in markdown.GUIDES.values()]


def pages(top: Path) -> list[roff.Page]:
    made = []
    for file, (reference, summary) in markdown.GUIDES.items():
        name, section = reference.rstrip(")").split("(")
        _title, *text = markdown.blocks(top / "docs" / file)
        page = roff.Page([name], int(section), summary)
        page.add("description", markdown.to_roff(text))
        page.see_also(["weir(1)", "libweir(3)", *REFERENCES])
        made.append(page)
    return made
