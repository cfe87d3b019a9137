"""What to call terms and variables, given the user's labels."""

import re
from collections.abc import Mapping

from ..design import Axis, Term

Labels = Mapping[str, str]
_FACTOR = re.compile(r"(C|factor|as\.factor|ordered|relevel|cut)\(")


def label(term: Term, labels: Labels) -> str:
    """The user's label for a term, or one made from the labels of its variables."""
    if term.name in labels:
        return labels[term.name]
    if labels.keys().isdisjoint(term.variables):
        return term.name
    names = [labels.get(variable, variable) for variable in term.variables]
    if term.kind == "interaction":
        return " × ".join(names)
    if term.kind == "basis" and len(names) == 1:
        return (
            f"{names[0]} ({'polynomial' if term.name.startswith('pol') else 'spline'})"
        )
    return _spelt(term.name, term.variables, labels)


def axis_label(axis: Axis, labels: Labels) -> str:
    """The same for what an effect varies."""
    first = axis.terms[0]
    if axis.name in labels or (axis.plain and first.name in labels):
        return labels.get(axis.name) or labels[first.name]
    if isinstance(axis.source, str) or labels.keys().isdisjoint(axis.source.variables):
        return axis.name
    return _spelt(axis.name, axis.source.variables, labels)


def _spelt(code: str, variables: tuple[str, ...], labels: Labels) -> str:
    """A call with labels for its variables. One that only makes categories goes."""
    if len(variables) == 1 and _FACTOR.match(code):
        return labels[variables[0]]
    names = "|".join(map(re.escape, sorted(variables, key=len, reverse=True)))
    code = re.sub(r"^I\((.*)\)$", r"\1", code)
    pattern = rf"`?(?<![\w.])({names})(?![\w(])`?"
    return re.sub(pattern, lambda found: labels.get(found[1], found[1]), code)
