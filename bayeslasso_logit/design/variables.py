"""What each column means: learned once from its distinct values, then replayed."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from ..errors import BlogitError, listing
from .frames import LONG, Column, Labels, Times, as_labels, quoted, whole
from .records import Floats, Level

# How the formula brings a column in: by `.`, by name, inside C(), as the outcome, or
# only as text to take apart.
Role: TypeAlias = Literal["dot", "named", "exact", "outcome", "text"]

FEW = 10  # up to this many distinct whole numbers in text may be category codes
NO_VALUE = frozenset({"?", ".", "nan", "<na>", "#n/a", "#null!"})
# These may be real answers in a factor, so only the user can call them missing.
DOUBTFUL = re.compile(
    r"n[./ ]?[ad]\.?|null|none|unk(nown)?|missing|not .*|[-–—?.]+|\.[a-z]|#.+[!?]", re.I
)
NUMBER = re.compile(r"[-+−]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I | re.A)
NEAR_NUMBER = re.compile(r"[<>≤≥=~$€£'( ]*[-+−]?[.,]?\d[\d.,'’ ]*(e[-+]?\d+)?\D*", re.I)
DECIMAL_COMMA = re.compile(r"[-+−]?\d+,\d+")
WHOLE = re.compile(r"\.0\b")
PADDED = re.compile(r"0\d+")
DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?"
    r"|\d\d?[- ]?[a-z]{3,9}[- ]?\d{2,4}|[a-z]{3,9}\.? \d\d?, \d{4})([ T]\d\d?:.*)?",
    re.I,
)
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|mrn)|id[\W_].*|unnamed: 0|index|pid|ptid|seqn"
    r"|__index_level_\d+__"
    r"|(patient|pat|subject|subj|usubj|participant|person|record|row|study|case(?=.))"
    r"[\W_]*(id|no\.?|nr|num|number)?)|.*[a-z]I[Dd]"
)
GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1)+")
SLIP = re.compile(r"(?<=[^\W\d])( (?=[^\W\d])|[.,;]$)")
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class Variable:
    """How to read a column: as numbers, or as one of `levels`.

    `lenient` lets numbers come as text, and levels in any spelling. `ordered` levels
    were put in order by someone. A `raw` column, of text or dates, is taken as it is.
    """

    levels: tuple[Level, ...] | None = None
    lenient: bool = False
    ordered: bool = False
    raw: bool = False

    @cached_property
    def places(self) -> dict[Level, int]:
        return {level: place for place, level in enumerate(self.levels or ())}

    @cached_property
    def folded_places(self) -> dict[str, int]:
        groups = _by_spelling(self.levels or ()) if self.lenient else {}
        return {
            key: self.places[group[0]]
            for key, group in groups.items()
            if len(group) == 1 and not _case_matters(key, groups)
        }

    def place(self, level: Level) -> int | None:
        """A value's position among the levels: −1 if missing, None if never seen."""
        place = self.places.get(level)
        if place is None and isinstance(level, float) and abs(level) < 1e38:
            place = self.places.get(
                float(np.float32(level))
            )  # as a fit may have read it
        if place is None and isinstance(level, str):
            if level[:1] in ("(", "["):  # with a gap beside it, (0, 5] is (0.0, 5.0]
                bands = {WHOLE.sub("", str(v)): p for v, p in self.places.items()}
                place = bands.get(WHOLE.sub("", level))
            if place is None:
                place = (
                    -1
                    if is_void(level)
                    else self.folded_places.get(spelling_key(level))
                )
        return place

    def conform(self, name: str, column: Column) -> Column:
        """Read a column as the fit did, or say why it cannot be."""
        if self.raw and isinstance(column, Labels):
            kept = [-1 if is_void(v) else p for p, v in enumerate(column.levels)]
            return Labels(column.spread(kept, -1), column.levels)
        if self.raw:
            return column
        if self.levels is None:
            return as_numbers(name, column, self.lenient)
        labels = as_labels(column)
        if labels.levels == self.levels:
            return labels
        places = [self.place(level) for level in labels.levels]
        if None in places:
            unseen = [level for level in _used(labels) if self.place(level) is None]
            if unseen:
                raise unseen_levels(name, unseen, self.levels)
        codes = labels.spread([-1 if p is None else p for p in places], -1)
        return Labels(codes, self.levels)


NUMERIC = Variable()


def is_void(level: Level) -> bool:
    """Whether a cell says only that it has no value. "Na" may be sodium."""
    return level == "NA" or (isinstance(level, str) and level.casefold() in NO_VALUE)


@dataclass(frozen=True, slots=True)
class Survey:
    """How often each value of a column occurs. `counts` is empty if none does.

    Nor are `times` counted, or a function's result that has several `columns`.
    """

    counts: Mapping[Level, float]
    declared: bool = False
    blanks: bool = False
    ordered: bool = False
    times: bool = False
    columns: tuple[str, ...] = ()


def tally(column: Column, weights: Floats | None = None) -> Survey:
    """Count a column's values."""
    labels = as_labels(column)
    return Survey(
        labels.counts(weights), labels.declared, labels.blanks, labels.ordered
    )


def occurring(seen: Survey, keep_order: bool) -> tuple[Level, ...]:
    """The values that occur: as counted if asked or declared, and otherwise sorted."""
    levels = [level for level, count in seen.counts.items() if count]
    return tuple(
        levels if keep_order or seen.declared else sorted(levels, key=level_order)
    )


def survey(
    columns: Mapping[str, Column], roles: Mapping[str, Role]
) -> dict[str, Survey]:
    """Count the values of the columns that may not be plain measurements."""
    found = {}
    for name, column in columns.items():
        if isinstance(column, Labels):
            found[name] = tally(column)
        elif isinstance(column, Times):
            found[name] = Survey({}, times=True)
        elif not len(column) or (math.isnan(column[0]) and np.isnan(column).all()):
            found[name] = Survey({})
        elif roles[name] == "dot" and (ID_NAME.fullmatch(name) or _counts_rows(column)):
            found[name] = tally(column)
    return found


def _counts_rows(values: Any) -> bool:
    """Whether many whole numbers, with no repeat, all but fill their range."""
    room = 1.1 * len(values)
    if len(values) < 50 or not 0 < abs(values[0] - values[-1]) < room or values[0] % 1:
        return False
    if not (0 < abs(values[1] - values[0]) < room and np.ptp(values) < room):
        return False
    return np.unique(values).size == len(values) and not (values % 1).any()


def merge(surveys: Sequence[Survey]) -> Survey:
    """One survey of a column from those of its parts."""
    counts: Counter[Level] = Counter()
    for part in surveys:
        counts.update(part.counts)
    orders = {tuple(part.counts) for part in surveys if part.counts}
    order = counts if len(orders) == 1 else sorted(counts, key=_plain_order)
    return Survey(
        {level: counts[level] for level in order},
        any(part.declared for part in surveys),
        any(part.blanks for part in surveys),
        len(orders) == 1 and any(part.ordered for part in surveys),
        any(part.times for part in surveys),
        surveys[0].columns,
    )


def settle(
    name: str, seen: Survey, role: Role, computed: bool = False
) -> tuple[Variable | None, list[str]]:
    """Decide what a column is (None: it is empty), with notes for the summary.

    If it is `computed` with, unused categories keep their place in the order.
    """
    if seen.times or (role == "text" and any(seen.counts.values())):
        return Variable(raw=True), []
    as_is = role == "exact" or (seen.declared and role != "outcome")
    counts = {level: count for level, count in seen.counts.items() if count}
    notes = []
    if not as_is and (void := [v for v in counts if is_void(v)]):
        notes.append(f"In {name}, {shown(void)} was read as missing.")
        counts = {level: n for level, n in counts.items() if level not in void}
    if not counts:
        return None, []
    text = [level for level in counts if isinstance(level, str)]
    guarded = role == "dot" or (role == "named" and not as_is)
    if guarded and text and _mostly(DATE, counts):
        raise BlogitError(
            f"{name!r} holds dates, such as {shown(text[:2])}. Leave it out with "
            f"`. - {quoted(name)}`, or turn it into a number, such as days in hospital."
        )
    numbers = not (text or seen.declared)
    # Stata and SPSS make a categorical of a quantity that has one labelled value.
    part_labelled = len(counts) - len(text) > FEW and role != "exact"
    if text and role != "outcome" and (part_labelled or not as_is):
        numbers = _holds_numbers(name, counts, text, seen.blanks or bool(notes))
    if guarded:
        _refuse_identifier(name, counts, numbers, role == "dot")
    if numbers and text:
        notes.append(f"{name} holds numbers as text; they were read as numbers.")
        return Variable(lenient=True), notes
    if numbers and (guarded or not any(map(_needs_label, counts))):
        return NUMERIC, notes
    if as_is:
        levels = (
            tuple(seen.counts) if computed and seen.declared else occurring(seen, False)
        )
        return Variable(levels, ordered=seen.ordered), notes
    if guarded and all(map(NUMBER.fullmatch, text)):
        notes.append(
            f"{name} holds digits as text; they were read as categories. "
            "Convert it with pandas.to_numeric if it is a quantity."
        )
    merged = _one_spelling(name, counts, notes)
    order = merged if seen.declared else sorted(merged, key=level_order)
    return Variable(tuple(order), lenient=True, ordered=seen.ordered), notes


def level_order(level: Level) -> tuple[bool, Level, str]:
    """Numbers first, then text as a dictionary has it, so that case cannot matter."""
    if isinstance(level, str):
        return True, level.casefold(), level.swapcase()
    return False, level, ""


def number(level: Level) -> int | float | None:
    """The number that a value is or spells, if any."""
    if not isinstance(level, str):
        return level
    return whole(float(level.replace("−", "-"))) if NUMBER.fullmatch(level) else None


def shown(values: Iterable[object], most: int = 5) -> str:
    """Values as a message quotes them."""
    return listing([repr(value) for value in values], most)


def unseen_levels(
    name: str, unseen: Collection[Level], levels: Collection[Level]
) -> BlogitError:
    """The error for categories that have no coefficient."""
    types = isinstance(next(iter(unseen)), str) != isinstance(next(iter(levels)), str)
    return BlogitError(
        f"{name!r} has values that the fit never saw: {shown(unseen)}. Its levels are "
        f"{shown(levels, 10)}. {'Text and numbers do not match. ' * types}"
        "Recode these values, or set them to missing."
    )


def _plain_order(level: Level) -> tuple[bool, Level]:
    return isinstance(level, str), level


def _used(labels: Labels) -> list[Level]:
    return [level for level, count in labels.counts().items() if count]


def as_numbers(name: str, labels: Column, lenient: bool = False) -> Floats:
    """A column that must be numeric. Blanks explain why numbers came as text."""
    if isinstance(labels, Times):
        raise BlogitError(f"{name!r} must hold numbers, but it holds dates or times.")
    if not isinstance(labels, Labels):
        return labels
    lenient = lenient or labels.blanks
    values: dict[Level, float] = {}
    for level in labels.levels:
        if not isinstance(level, str):
            values[level] = level
        elif is_void(level):
            values[level] = np.nan
            lenient = True
    if lenient:
        spelt = ((level, number(level)) for level in labels.levels)
        values |= {level: value for level, value in spelt if value is not None}
    if bad := [level for level in _used(labels) if level not in values]:
        raise BlogitError(
            f"{name!r} must hold numbers, but it holds text: {shown(bad)}. "
            "Correct these values and convert it with pandas.to_numeric."
        )
    return labels.spread([values.get(level, np.nan) for level in labels.levels], np.nan)


def _needs_label(value: Level) -> bool:
    return isinstance(value, bool) or abs(float(value)) >= LONG


def _refuse_identifier(
    name: str, counts: Mapping[Level, float], numbers: bool, dot: bool
) -> None:
    """Refuse a patient id. Numbers are one if so named, or if they count the rows."""
    distinct, rows = len(counts), sum(counts.values())
    unique, many = dot and distinct == rows >= 5, distinct > 20
    crowded = many and distinct > rows * (0.5 if dot else 0.9)
    called_id = dot and (unique or many) and bool(ID_NAME.fullmatch(name))
    if numbers:
        found = called_id and not any(isinstance(number(v), float) for v in counts)
        found = found or (
            unique and _counts_rows(np.array([*map(number, counts)], float))
        )
    else:
        found = called_id or unique or crowded
    if found:
        keep = quoted(name) if numbers else f"C({quoted(name)})"
        raise BlogitError(
            f"{name!r} looks like an identifier: {distinct:,} distinct values in "
            f"{rows:,.0f} rows, such as {shown(list(counts)[:3])}. Leave it out with "
            f"`. - {quoted(name)}`, or write {keep} in the formula to keep it."
        )


def _mostly(pattern: re.Pattern[str], levels: Collection[Level]) -> bool:
    return sum(bool(pattern.fullmatch(str(v))) for v in levels) > len(levels) / 2


def _holds_numbers(
    name: str, counts: Mapping[Level, float], text: list[str], explained: bool
) -> bool:
    """Tell numbers held as text from categories, and refuse numbers that are spoilt.

    `explained`: the column has blanks, which is why a reader would leave it as text.
    """
    if len(text) == len(counts) and not any(map(NEAR_NUMBER.fullmatch, text)):
        return False
    many = len(counts) > FEW or len(counts) > max(sum(counts.values()) / 2, 4)
    bad = [level for level in text if number(level) is None]
    if not bad:
        if any(map(PADDED.fullmatch, text)):
            return False
        fractions = any("." in level for level in text)
        return many or explained or fractions or len(text) < len(counts)
    commas = [level for level in bad if DECIMAL_COMMA.fullmatch(level)]
    stray = len(counts) - len(bad) >= 2 and all(
        DOUBTFUL.fullmatch(level) or level == name for level in bad
    )
    if stray or ((many or commas) and _mostly(NEAR_NUMBER, counts)):
        remedy = "Correct them or set them to missing, and use pandas.to_numeric"
        if name in bad:
            remedy = "Remove the repeated header rows, and use pandas.to_numeric"
        elif commas:
            remedy = (
                "Read the file with decimal=',' or thousands=',', whichever is meant"
            )
        raise BlogitError(
            f"{name!r} looks numeric, but holds text: {shown(bad)}. {remedy}; or write "
            f"C({quoted(name)}) if these are categories."
        )
    return False


def spelling_key(text: str) -> str:
    """Text without what typing varies: case, width, a space in a word, a full stop."""
    return SLIP.sub("", text.translate(FULL_WIDTH)).casefold()


def _by_spelling(levels: Iterable[Level]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for level in levels:
        if isinstance(level, str):
            groups[spelling_key(level)].append(level)
    return groups


def _case_matters(key: str, groups: Mapping[str, list[str]]) -> bool:
    """Whether spellings of `key` are alleles (Aa, A/a, CcDEe) and not typing slips."""
    if GENOTYPE.fullmatch(key):
        return key != "ii" or not groups.keys() & {"i", "iii", "iv"}
    odd = [
        s
        for s in groups[key]
        if s not in (s.lower(), s.upper(), s.title(), s.capitalize())
    ]
    return len(odd) > 1 or len(key) == len(groups) == 1


def _one_spelling(
    name: str, counts: Mapping[Level, float], notes: list[str]
) -> list[Level]:
    """The levels, each in its commonest spelling."""
    groups = _by_spelling(counts)
    merged: dict[Level, Level] = {}
    apart = []
    for key, group in groups.items():
        if len(group) > 1 and _case_matters(key, groups):
            apart += group
        elif len(group) > 1:
            usual = max(sorted(group), key=counts.__getitem__)
            merged |= {other: usual for other in group if other != usual}
    if merged:
        pairs = listing([f"{old!r} as {new!r}" for old, new in merged.items()])
        notes.append(f"Spellings of {name} were merged: {pairs}.")
    if apart:
        notes.append(
            f"In {name}, {shown(apart)} look like genotypes and were kept apart."
        )
    return list(dict.fromkeys(merged.get(level, level) for level in counts))
