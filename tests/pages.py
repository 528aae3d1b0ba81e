"""The project's Markdown pages, and the examples in them."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from support import clothes, image_folder, write

ROOT = Path(__file__).parents[1]
DOCS = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))
PAGES = ["README.md", *DOCS]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file(self):
        """The name in its first line, under which a reader saves it."""
        return (match := re.match(r"[#%] (\S+\.(?:py|yaml|tex))\n", self.text)) and match[1]

    @property
    def commands(self):
        """The arguments of each `bench` line."""
        lines = self.text.replace("\\\n", "").splitlines() if self.language in ("sh", "console") else []
        starts = (line.removeprefix("$ ") for line in lines)
        return [shlex.split(line, comments=True)[1:] for line in starts if line.startswith("bench ")]


def blocks(page, language=None):
    found = (Block(token.info, token.content) for token in tokens(page) if token.type == "fence")
    return [block for block in found if language in (None, block.language)]


def save_files(page):
    for block in blocks(page):
        if block.file:
            write(block.file, block.text)


def photos(count):
    return image_folder("photos", clothes()[0][:count], ["cat", "dog"] * count)
