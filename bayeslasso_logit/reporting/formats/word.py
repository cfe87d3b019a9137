"""A document as a Word file, with real tables and Word's own styles."""

from io import BytesIO
from itertools import pairwise
from typing import Any

from docx import Document as new_document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from .elements import (
    Block,
    Bullets,
    Code,
    Facts,
    Heading,
    Paragraph,
    Picture,
    Row,
    Table,
    Titled,
    printable,
)

_TEXT_WIDTH = 6.25  # inches: fits A4 and Letter paper
_PICTURE_HEIGHT = 8.2
_DIGIT, _BOLD = 0.07, 0.092  # inches a character in a table, with room for a wider font
_SHORT = 25  # rows


def page(document: Titled) -> bytes:
    """The bytes of a .docx file."""
    file = new_document()
    _set_up(file, printable(document.title))
    for block in document.blocks:
        _add(file, block)
    stream = BytesIO()
    file.save(stream)
    return stream.getvalue()


def _set_up(file: Any, title: str) -> None:
    properties, section = file.core_properties, file.sections[0]
    properties.title, properties.author, properties.comments = title[:255], "", ""
    margin = (section.page_width - Inches(_TEXT_WIDTH)) // 2
    section.left_margin = section.right_margin = margin
    section.top_margin = section.bottom_margin = Inches(0.9)
    for name, size, before, after in (
        ("Normal", 11, 0, 8),
        ("Title", 18, 0, 12),
        ("Heading 1", 13, 16, 6),
        ("Heading 2", 11, 10, 4),
        ("Caption", 10, 10, 6),
        ("Table Text", 9.5, 1, 1),
        ("Table Level", 9.5, 1, 1),
        ("Table Number", 9.5, 1, 1),
        ("Table Note", 8.5, 3, 0),
        ("Equation", 8.5, 0, 8),
    ):
        if name not in file.styles:
            file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style = file.styles[name]
        # The template's theme fonts and blue rule would win over these settings.
        for element in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
            element.getparent().remove(element)
        style.font.name = "Courier New" if name == "Equation" else "Times New Roman"
        style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1.1 if name == "Normal" else 1.0
    file.styles["Table Level"].paragraph_format.left_indent = Inches(0.18)
    file.styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_element("fldSimple", instr="PAGE"))
    file.add_paragraph(title, "Title")


def _add(file: Any, block: Block) -> None:
    def add(text: str, style: str | None = None) -> Any:
        return file.add_paragraph(printable(text), style)

    match block:
        case Heading(text, minor):
            add(text, f"Heading {1 + minor}")
        case Paragraph(text):
            add(text)
        case Bullets(items):
            for item in items:
                add(item, "List Bullet")
        case Code(lines):
            file.add_paragraph("\n".join(map(printable, lines)), "Equation")
        case Facts(lines):
            rows = [Row(label, [text]) for label, text in lines]
            table = _grid(file, rows, [1.6, _TEXT_WIDTH - 1.6], "Table Text")
            _embolden(table.columns[0].cells)
            _keep_with_next(table.rows)
            add("", "Table Note")
        case Table(footnotes=footnotes, caption=caption):
            add(caption, "Caption").paragraph_format.keep_with_next = True
            _numbers(file, block)
            notes = [add(footnote, "Table Note") for footnote in footnotes or [""]]
            notes[-1].paragraph_format.space_after = Pt(10)
        case Picture(png, inches, caption):
            holder = add("")
            holder.alignment = WD_ALIGN_PARAGRAPH.CENTER
            holder.paragraph_format.keep_with_next = True
            shape = holder.add_run().add_picture(BytesIO(png))
            shape._inline.docPr.set("descr", printable(caption))
            aspect = shape.height / shape.width
            # A little under full size, so that two square figures share a page.
            width = min(0.88 * inches, _TEXT_WIDTH, _PICTURE_HEIGHT / aspect)
            shape.width, shape.height = Inches(width), Inches(width * aspect)
            add(caption, "Caption").paragraph_format.space_before = Pt(0)


def _numbers(file: Any, block: Table) -> None:
    """A table with three rules, as journals set them, whose header repeats."""
    rows = [Row(block.header[0], block.header[1:]), *block.rows]
    widths = [
        0.18
        + max(
            _BOLD * max(map(len, title.split() or [""])), _DIGIT * max(map(len, cells))
        )
        for title, *cells in zip(*(row.cells for row in rows), strict=True)
    ]
    # The names take the room that they need, and the numbers share the rest.
    room = _TEXT_WIDTH - sum(widths)
    names = max(min(0.4 + _BOLD * max(len(row.name) for row in rows), room), 1.4)
    stretch = (_TEXT_WIDTH - names) / sum(widths)
    widths = [names, *(stretch * width for width in widths)]
    if block.prose:
        sizes = [
            max(map(len, cells)) ** 0.7
            for cells in zip(*((r.name, *r.cells) for r in rows), strict=True)
        ]
        widths = [_TEXT_WIDTH * size / sum(sizes) for size in sizes]
    table = _grid(file, rows, widths, "Table Text" if block.prose else "Table Number")
    top, bottom = table.rows[0], table.rows[-1]
    top._tr.get_or_add_trPr().append(_element("tblHeader"))
    _embolden(top.cells)
    for row, sides in ((top, ("top", "bottom")), (bottom, ("bottom",))):
        for cell in row.cells:
            borders = _element("tcBorders")
            borders.extend(_element(side, val="single", sz="6") for side in sides)
            cell._tc.get_or_add_tcPr().append(borders)
    # A short table stays on one page. A long one never parts a heading from its rows.
    places = list(table.rows)
    for place, (row, following) in enumerate(pairwise(rows)):
        if (
            len(rows) <= _SHORT
            or not place
            or (following.indented and not row.indented)
        ):
            _keep_with_next([places[place]])
    _keep_with_next([bottom])


def _keep_with_next(rows: Any) -> None:
    for row in rows:
        for cell in row.cells:
            cell.paragraphs[0].paragraph_format.keep_with_next = True


def _grid(file: Any, rows: list[Row], widths: list[float], cell_style: str) -> Any:
    table = file.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width)
    # Looking a style up by name, for each cell, would take most of the time.
    plain, level, other = (
        file.styles[name].style_id for name in ("Table Text", "Table Level", cell_style)
    )
    for name, cells, indented in rows:
        styles = [level if indented else plain, *[other] * len(cells)]
        row = table.add_row()
        row._tr.get_or_add_trPr().append(_element("cantSplit"))
        places = row.cells
        for place, text, style in zip(places, (name, *cells), styles, strict=True):
            paragraph = place.paragraphs[0]
            paragraph.add_run(printable(text))
            paragraph._p.style = style
    return table


def _embolden(cells: Any) -> None:
    for cell in cells:
        cell.paragraphs[0].runs[0].bold = True


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{k}"): v for k, v in attributes.items()})
