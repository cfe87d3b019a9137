"""The parts that summaries and reports are made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

# Terminals obey these, XML forbids them, or they reverse the digits that follow.
_CONTROL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text on one line, with a space for each control character."""
    return text if text.isprintable() else _CONTROL.sub(" ", text)


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    minor: bool = False


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str


@dataclass(frozen=True, slots=True)
class Facts:
    """Labelled lines."""

    lines: Sequence[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[str]


class Row(NamedTuple):
    """A row of a table: a name, and then a cell for each other column."""

    name: str
    cells: Sequence[str]
    indented: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]
    footnotes: Sequence[str] = ()
    caption: str = ""
    prose: bool = False  # its cells are words, which wrap


@dataclass(frozen=True, slots=True)
class Code:
    lines: Sequence[str]


@dataclass(frozen=True, slots=True)
class Picture:
    png: bytes
    inches: float  # the width at which its lettering has the intended size
    caption: str


Block: TypeAlias = Heading | Paragraph | Facts | Bullets | Table | Code | Picture


class Titled(Protocol):
    """What a renderer needs of a document."""

    @property
    def title(self) -> str: ...

    @property
    def blocks(self) -> Sequence[Block]: ...
