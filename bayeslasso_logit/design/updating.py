"""R's update(): a formula in which a dot stands for the same side of an earlier one."""

import re

from ..errors import BlogitError
from .formula import outside
from .frames import quoted
from .spelling import blank

# A dot that is no part of a name or a number, and not the argument of rcs().
DOT = re.compile(r"(?<![\w.)\]])(?<!rcs\()\.(?![\w.])")
OFFSET = re.compile(r"\+?\s*(?<![\w.])(offset\s*\(_*\))")


def updated(old: str, new: object, outcome: tuple[str, ...]) -> str:
    """`outcome` has the columns of the old left side."""
    if not isinstance(new, str) or "~" not in blank(new):
        raise BlogitError(
            f'The formula must be text such as ". ~ . - chol", not {new!r:.60}.'
        )
    (old_left, old_right), (left, right) = _sides(old), _sides(new)
    if left not in ("", ".") and re.search(r"(?<![\w.])\.(?![\w.])", blank(old_right)):
        # The old dot never meant the old outcome.
        old_right += "".join(
            f" - {quoted(name)}" for name in outcome if name not in left
        )
    leads = re.match(r"\.\s*([+-]|$)", right) and len(DOT.findall(blank(right))) == 1
    offsets = []
    for found in reversed(
        [] if leads else list(OFFSET.finditer(outside(blank(old_right))))
    ):
        offsets.append(
            old_right[found.start(1) : found.end()]
        )  # none may be in brackets
        old_right = old_right[: found.start()] + old_right[found.end() :]
    filled = _filled(right, old_right if leads else f"({old_right.strip(' +') or 1})")
    right = " + ".join([*offsets, filled]) if filled != right else right
    return f"{_filled(left or '.', old_left)} ~ {right}"


def _sides(formula: str) -> tuple[str, str]:
    place = blank(formula).index("~")
    return formula[:place].strip(), formula[place + 1 :].strip()


def _filled(side: str, old: str) -> str:
    for found in reversed(list(DOT.finditer(blank(side)))):
        side = side[: found.start()] + old + side[found.end() :]
    return side
