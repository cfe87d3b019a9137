"""Text that can be printed where the output is not Unicode, as in a pipe on Windows."""

import sys

SPELLINGS = {
    "\N{COMBINING CIRCUMFLEX ACCENT}": "-hat",
    "λ": "lambda",
    "σ": "sigma",
    "Σ": "sum ",
    "Π": "prod ",
    "Γ": "Gamma",
    "ⱼ": "_j",
    "²": "^2",
    "∝": "~",
    "∞": "inf",
    "√": "sqrt ",
    "−": "-",
    "–": "-",
    "·": "*",
    "×": "x",
    "†": "+",
    "…": "...",
    "≥": ">=",
    "≤": "<=",
}


def for_stdout(text: str) -> str:
    """Spell out our symbols that standard output lacks, and escape any others."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {
        ord(symbol): spelling
        for symbol, spelling in SPELLINGS.items()
        if symbol in text and not symbol.encode(encoding, "ignore")
    }
    spelt = text.translate(lacking) if lacking else text
    return spelt.encode(encoding, "backslashreplace").decode(encoding)
