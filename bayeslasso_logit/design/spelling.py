"""R's spellings as Python's: the text of one factor, parsed with R's precedence."""

import ast
import keyword
import re
from collections.abc import Collection

from ..errors import BlogitError

QUOTED = r"""`[^`]*`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
WORD = re.compile(
    rf"(?P<quoted>{QUOTED})|(?<![\w.])Q\(\s*(?P<column>{QUOTED})\s*\)"
    r"|(?P<number>(?<![\w.)\]`])(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)L?"
    r"|(?<![\w.)\]`%])(?:\w+::)?(?P<name>[\w.]+)(?P<after>\s*(?:\(|=(?!=)))?"
)
BRACKETS = re.compile(r"([(\[{])([^()\[\]{}]*)([)\]}])")
# With brackets masked, an operand is one word, with its signs and its powers.
OPERAND = r"[-+~\s]*[\w.]+(?:\s*\*\*[-+~\s]*[\w.]+)*"
LEFT = r"(?:(?<![\w.\s])\s*[-+~][-+~\s]*)?(?<![\w.])[\w.]+(?:\s*\*\*[-+~\s]*[\w.]+)*"
RANGE = re.compile(rf"({LEFT})\s*(:)({OPERAND})")
SPECIAL = re.compile(rf"({LEFT})\s*(%in%|%/%|%%)({OPERAND})")
NEGATION = re.compile(r"()(!)(?!=)((?:[^!&|,]|!=)*)(?![^&|,])")
PYTHON = {":": "seq({}, {})", "%in%": "({} in {})", "%/%": "({} // {})"}
PYTHON |= {"%%": "({} % {})", "!": "(not {}{})"}
DOTTED = re.compile(r"(is|as)\.[a-z]+|(np|pd|contr)\.\w+")


def blank(text: str) -> str:
    """The text with what is quoted struck out, letter for letter."""
    return re.sub(QUOTED, lambda m: f"{m[0][0]}{'_' * (len(m[0]) - 2)}{m[0][0]}", text)


def parse(text: str, columns: Collection[str]) -> tuple[ast.expr, dict[str, str]]:
    """The syntax tree, and the column that each of its placeholders stands for.

    Python would refuse some names of columns, and respell others.
    """
    found: dict[str, str] = {}
    masked: list[str] = []

    def mask(part: str) -> str:
        masked.append(part)
        return f"_m{len(masked) - 1}_"

    def placeholder(name: str) -> str:
        return found.setdefault(name, f"_c{len(found)}_")

    def word(token: re.Match[str]) -> str:
        name, after = token["name"], token["after"] or ""
        if token["column"]:
            return placeholder(token["column"][1:-1])
        if name is None:
            quoted = token["quoted"] or token["number"]
            return placeholder(quoted[1:-1]) if quoted[0] == "`" else mask(quoted)
        if after.endswith("="):
            return name.replace(".", "_") + "_" * keyword.iskeyword(name) + after
        if after and DOTTED.fullmatch(name):
            return re.sub(r"^(is|as)\.", r"\1_", name) + after
        parts = name.split(".")
        for size in range(len(parts) - bool(after), 0, -1):
            if (owner := ".".join(parts[:size])) in columns:
                return ".".join([placeholder(owner), *parts[size:]]) + after
        return name + after

    def bracket(inside: str, opening: str = "(") -> str:
        """Put R's operators in brackets, so that Python's precedence cannot matter."""
        inside = inside.replace("^", "**")
        patterns = [RANGE] * (opening == "(" and not native) + [SPECIAL, NEGATION]
        for pattern in patterns:
            while match := pattern.search(inside):
                python = PYTHON[match[2]].format(match[1], match[3])
                inside = (
                    f"{inside[: match.start()]} {mask(python)} {inside[match.end() :]}"
                )
        if native:
            return inside
        return re.sub(r"\|\|?", " or ", re.sub("&&?", " and ", inside))

    def unmask(part: str) -> str:
        return re.sub(r"_m(\d+)_", lambda m: restored[int(m[1])], part)

    native = bool(re.search(r"\b(lambda\b[^:]*:|for\b.*\bin\b)", blank(text)))
    flat, count = WORD.sub(word, text).replace("\n", " "), 1
    verbatim = len(masked)
    while count:
        flat, count = BRACKETS.subn(
            lambda m: mask(m[1] + bracket(m[2], m[1]) + m[3]), flat
        )
    flat, restored = bracket(flat), masked[:verbatim]
    for part in masked[verbatim:]:
        restored.append(unmask(part))
    try:
        tree = ast.parse(unmask(flat).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BlogitError(
            f"Cannot read {text[:200]} in the formula. A term may hold columns, "
            "numbers, arithmetic, comparisons and function calls. Put unusual names "
            "in `backticks`."
        ) from error
    return tree, {spelt: name for name, spelt in found.items()}
