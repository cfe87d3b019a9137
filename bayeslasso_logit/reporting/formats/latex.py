"""A document as LaTeX that compiles with no package, whatever the names in it."""

import re
import unicodedata

from .elements import Bullets, Facts, Heading, Paragraph, Table, Titled, printable

_ROWS_A_PAGE = 36  # a tabular cannot break, so a long table becomes several
_LONG_NAME = 20

# pdfLaTeX stops at a letter whose font encoding is not loaded: print its code instead.
_OPENING = r"""\begingroup
\small\raggedright\setlength{\parindent}{0pt}\setlength{\tabcolsep}{4pt}
\def\blogitletter#1#2#3{\ifdefined\Umathchar#1\else
  \ifcsname u8:\detokenize{#1}\endcsname{\fontencoding{#3}\selectfont#1}\else
  \texttt{U+#2}\allowbreak\fi\fi}"""

_GREEK = {
    letter: "\\"
    + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter.upper(): _GREEK[letter].title() for letter in "γδθλξπσφψω"}
_MATHS = _GREEK | {
    **{"N̂": r"\hat{N}", "Q̂": r"\hat{Q}", "ⱼ": "{}_j", "²": "{}^2", "³": "{}^3"},
    **{"µ": r"\mu", "∞": r"\infty", "∝": r"\propto", "·": r"\cdot", "×": r"\times"},
    **{
        "≥": r"\geq",
        "≤": r"\leq",
        "−": "-",
        "±": r"\pm",
        "√": r"\surd",
        "≈": r"\approx",
    },
    **{"<": "<", ">": ">", "|": "|", "~": r"\sim", "†": r"\dagger", "→": r"\to"},
}
_SYMBOLS = {
    **{symbol: f"${{{maths}}}$" for symbol, maths in _MATHS.items()},
    **{symbol: "\\" + symbol for symbol in "&%$#{}"},
    # Braces stop ligatures, and keep [ and * from being read as part of a line break.
    **{symbol: f"{{{symbol}}}" for symbol in "[]*!?"},
    **{"_": r"\_\allowbreak{}", "-": "-{}", "–": "--", "\\": r"\textbackslash{}"},
    **{"^": r"\textasciicircum{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"},
}
_SPECIAL = re.compile(r"[NQ]\u0302|(?<![\w)-])-(?=\d)|-(?=-)|[^A-Za-z0-9 .,:;()+=/'@-]")


def escape(text: str) -> str:
    """The text, with nothing in it that LaTeX would obey."""
    return _SPECIAL.sub(_symbol, printable(text))


def _symbol(match: re.Match[str]) -> str:
    symbol = match[0]
    if symbol == "-" and match.string[match.end()].isdigit():
        return _SYMBOLS["−"]
    if symbol in _SYMBOLS:
        return _SYMBOLS[symbol]
    script = unicodedata.name(symbol, "").partition(" ")[0]
    encoding = {"CYRILLIC": "T2A", "GREEK": "LGR"}.get(script, "T1")
    return rf"\blogitletter{{{symbol}}}{{{ord(symbol):04X}}}{{{encoding}}}"


def render(document: Titled) -> str:
    """The blocks as paragraphs and tabulars, inside one group."""
    lines = [_OPENING, rf"{{\large\bfseries {escape(document.title)}\par}}\medskip"]
    for block in document.blocks:
        match block:
            case Heading(text):
                lines.append(rf"\textbf{{{escape(text)}}}\par\nobreak")
                continue
            case Paragraph(text):
                lines.append(rf"{escape(text)}\par")
            case Facts(facts):
                lines += [_hanging(escape(a), escape(b), "8em") for a, b in facts]
            case Bullets(items):
                lines += [_hanging("--", escape(item), "1em") for item in items]
            case Table():
                lines += _table(block)
        lines.append(r"\medskip")
    return "\n".join([*lines, r"\endgroup", ""])


def _hanging(label: str, text: str, indent: str) -> str:
    return rf"\hangindent={indent}\makebox[{indent}][l]{{{label}}}{text}\par"


def _table(table: Table) -> list[str]:
    long_names = any(len(row.name) > _LONG_NAME for row in table.rows)
    columns = zip(table.header[1:], *(row.cells for row in table.rows), strict=True)
    ems = sum(0.5 * max(map(len, column)) + 0.9 for column in columns)
    first_column = rf"p{{\dimexpr\linewidth-{ems:.1f}em}}" if long_names else "l"
    layout = first_column + "r" * (len(table.header) - 1)
    start = r"\raggedright " * long_names
    lines = []
    for first in range(0, len(table.rows), _ROWS_A_PAGE):
        lines += [rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}", r"\hline"]
        lines.append(" & ".join(map(escape, table.header)) + r" \\ \hline")
        for name, cells, indented in table.rows[first : first + _ROWS_A_PAGE]:
            row = " & ".join(map(escape, (name, *cells)))
            lines.append(start + r"\hspace*{1em}" * indented + row + r" \\")
        lines += [r"\hline", r"\end{tabular}\par\smallskip"]
    return lines + [rf"{{\footnotesize {escape(n)}\par}}" for n in table.footnotes]
