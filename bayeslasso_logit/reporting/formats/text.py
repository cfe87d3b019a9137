"""A document as plain text."""

import textwrap

from tabulate import DataRow, Line, TableFormat, tabulate

from .blocks import Bullets, Document, Facts, Heading, Paragraph, Table, printable

WIDTH = 88
_RULE, _ROW = Line("", "-", "--", ""), DataRow("", "  ", "")
_FORMAT = TableFormat(None, None, None, _RULE, _ROW, _ROW, 0, None)


def render(document: Document) -> str:
    """The blocks one under another, wrapped to `WIDTH`."""
    lines = [document.title, "=" * WIDTH]
    for block in document.blocks:
        match block:
            case Heading(text):
                lines.append(text)
                continue
            case Paragraph(text):
                lines += _wrap(text)
            case Facts(facts):
                width = max(_width(label) for label, _ in facts) + 2
                for label, text in facts:
                    lead = "  " + label + " " * (width - _width(label))
                    lines += _wrap(text, lead, " " * (width + 2))
            case Bullets(items):
                for item in items:
                    lines += _wrap(item, "  - ", "    ")
            case Table():
                lines.append(_table(block))
                for footnote in block.footnotes:
                    lines += _wrap(footnote)
        lines.append("")
    return "\n".join(lines[:-1])


def _width(label: str) -> int:
    return len(label) - label.count("\N{COMBINING CIRCUMFLEX ACCENT}")


def _wrap(text: str, first: str = "", rest: str = "", width: int = WIDTH) -> list[str]:
    text = printable(text)
    if len(first) + len(text) <= width:
        return [first + text]
    return textwrap.wrap(
        text,
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
    )


def _table(table: Table) -> str:
    """The numbers keep their width, and a name that does not fit beside them wraps."""
    header = table.header[1:]
    columns = zip(header, *(row.cells for row in table.rows), strict=True)
    room = max(WIDTH - sum(max(map(len, column)) + 2 for column in columns), 12)
    blank = [""] * len(header)
    # As an ordinary row, the header gets none of the padding that tabulate gives one.
    lines = [list(table.header)]
    for name, cells, indented in table.rows:
        lead = "  " * indented
        *above, last = _wrap(name, lead, lead + "  ", room) or [""]
        lines += [*([part, *blank] for part in above), [last, *cells]]
    top, *body, rule = tabulate(
        lines,
        tablefmt=_FORMAT,
        colalign=["left", *["right"] * len(header)],
        disable_numparse=True,
        preserve_whitespace=True,
    ).split("\n")
    return "\n".join([top, rule, *body, rule])
