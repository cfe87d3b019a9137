"""What an effect may vary in a formula: a variable, or a quantity made of several."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .evaluation import sees_gaps
from .expressions import Source, is_test, variables_of
from .records import Axis, Level, Term
from .terms import Block, Factor
from .variables import NUMERIC, Variable


def formula_axes(
    blocks: Sequence[Block], terms: Sequence[Term], variables: Mapping[str, Variable]
) -> list[Axis]:
    """The axes in the formula's order.

    A call that alone reads its variables is an axis itself if it gives categories, or
    combines several. Otherwise each variable is one, and moves every term it enters.
    """
    readers = defaultdict[str, set[Source]](set)
    for block in blocks:
        for factor in block:
            for name in variables_of(factor.source):
                readers[name].add(factor.source)

    def sources(factor: Factor) -> Sequence[Source]:
        if isinstance(source := factor.source, str):
            return [source]
        names = source.variables
        usable = [name for name in names if not variables.get(name, NUMERIC).raw]
        alone = all(len(readers[name]) == 1 for name in names)
        single = bool(factor.levels or factor.basis or not factor.labels)
        coded = factor.levels or is_test(source.tree) or sees_gaps(source.tree)
        if alone and single and (coded or len(names) > 1 or not usable):
            return [source]
        return usable

    found = defaultdict[Source, dict[int, list[Factor]]](lambda: defaultdict(list))
    for place, block in enumerate(blocks):
        for factor in block:
            for source in sources(factor):
                found[source][place].append(factor)
    axes = []
    for source, uses in found.items():
        place, (first, *_) = next(iter(uses.items()))
        own = [f for factors in uses.values() for f in factors if f.source == source]
        term = terms[place]
        plain = len(uses) == len(blocks[place]) == len(own) == 1 and (
            term.kind == "numeric" or term.reference is not None
        )
        name = source if isinstance(source, str) else first.name
        columns = tuple(j for k in uses for j in terms[k].columns)
        levels = _levels(source, own, variables)
        axes.append(
            Axis(name, source, tuple(terms[k] for k in uses), columns, levels, plain)
        )
    return axes


def _levels(
    source: Source, own: list[Factor], variables: Mapping[str, Variable]
) -> dict[Level, float] | None:
    factor = next((f for f in own if f.levels), None)
    if not isinstance(source, str):
        return factor and {label: float(k) for k, label in enumerate(factor.labels)}
    places = variables.get(source, NUMERIC).places
    if factor is None or factor.levels is None:
        return {level: float(place) for level, place in places.items()} or None
    pairs = zip(factor.labels, factor.levels, strict=True)
    return {label: float(places.get(level, level)) for label, level in pairs}
