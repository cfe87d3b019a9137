"""A document as plain text."""

import textwrap

from .elements import Bullets, Facts, Heading, Paragraph, Row, Table, Titled, printable

WIDTH = 88


def render(document: Titled) -> str:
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
                lines += _table(block)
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


def _table(table: Table) -> list[str]:
    """The numbers keep their width, and a name too long to fit beside them wraps."""
    rows = [Row(table.header[0], table.header[1:]), *table.rows]
    columns = zip(*(row.cells for row in rows), strict=True)
    widths = [max(map(len, column)) + 2 for column in columns]
    room = max(WIDTH - sum(widths), 12)
    names = [
        _wrap(name, "  " * indented, "  " * (indented + 1), room) or [""]
        for name, _, indented in rows
    ]
    first = max(len(part) for name in names for part in name)
    layout = f"{{:<{first}}}" + "".join(f"{{:>{width}}}" for width in widths)
    lines = []
    for (*above, last), row in zip(names, rows, strict=True):
        lines += [*above, layout.format(last, *row.cells).rstrip()]
    rule = "-" * (first + sum(widths))
    return [lines[0], rule, *lines[1:], rule]
