"""The design of a plain matrix: numbered or named numeric columns, and no formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ..errors import BlogitError, check_choice
from ..sample import Sample
from ..term_shapes import TermShape
from .arithmetic import name_of
from .frames import Table, as_labels, check_aligned, read, vector
from .matrix_values import (
    as_matrix,
    dense_column,
    filled_in,
    gaps_in,
    has_names,
    medians_of,
    stacked,
)
from .missing import POLICIES, check_finite, usable
from .outcome import (
    Order,
    check_present,
    check_total,
    choose_event,
    frequencies,
    indicator,
)
from .plan import as_list
from .records import (
    Attrition,
    Design,
    Floats,
    Indices,
    Level,
    Rows,
    Term,
    Training,
    zero_rows,
)
from .shapes import group_shapes
from .variables import as_numbers, occurring, settle, shown, tally


def from_arrays(
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    event: Any = None,
    missing: str = "drop",
    force: Any = (),
    groups: Any = None,
    clean: bool = False,
) -> Training:
    """The training of `fit_matrix`. A float64 X is not copied.

    Nor is it read, unless `clean`: the solver's first pass finds values that are not
    finite, and only then need they be dropped, imputed or named.
    """
    if missing != "drop":
        check_choice("missing", missing, POLICIES)
    if isinstance(X, pd.DataFrame):
        for argument, values in (("y", y), ("weights", weights), ("offset", offset)):
            check_aligned(argument, values, X)
    X, names, index = as_matrix(X)
    n, width = X.shape
    if weights is not None:
        weights = frequencies("weights", read("weights", vector("weights", weights, n)))
        check_present("weights", weights)
        clean = clean or not weights.all()
    if offset is not None:
        offset = _offset(offset, n)
        clean = clean or bool(np.isnan(offset).any())
    nothing = isinstance(force, tuple) and not force
    terms = {} if groups is None else _groups(groups, names, width)
    forced = () if nothing else _forced(force, names, width, terms)
    outcome = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else "y"
    quick = not clean and event is None and missing != "impute"
    if quick and (binary := _binary(y, n)) is not None:
        if weights is not None:
            check_total(weights.sum())
        labels = (True, False) if y.dtype.kind == "b" else (1, 0)
        design = ArrayDesign(
            outcome, *labels, (), {}, width, names, offset is not None, terms
        )
        arrays = X, binary, weights, offset
        attrition = Attrition(n, weighted=weights is not None)
        return ArrayTraining(
            design, Sample(*arrays), forced, attrition, None, index, None
        )

    column = read(outcome, vector("y", y, n), exact=True)
    seen = tally(column)
    variable, notes = settle(outcome, seen, "outcome")
    if variable is None:
        raise BlogitError(f"The outcome {outcome!r} has no value, so no rows to fit.")
    classes = as_labels(variable.conform(outcome, column))
    lacking = {outcome: classes.codes < 0}
    if offset is not None:
        lacking["offset"] = np.isnan(offset)
    lacking = {name: mask for name, mask in lacking.items() if mask.any()}
    names_of = _names(names, width) if clean or lacking or missing == "impute" else ()
    holes = gaps_in(X, names_of) if names_of else {}
    if missing != "impute":
        lacking |= {names_of[j]: mask for j, mask in holes.items()}
    rows, exclusions = usable(n, lacking, weights, width + 1 + (offset is not None))
    exclusions.check(missing)
    if rows is not None:
        X, classes = X[rows], classes[rows]
        weights, offset = (None if v is None else v[rows] for v in (weights, offset))
    found = occurring(tally(classes), keep_order=True)
    non_event, event = choose_event(outcome, found, Order(seen.ordered), event)
    fills: dict[str, Level] = {}
    imputed: dict[str, int] = {}
    unfilled = None
    if missing == "impute":
        medians = medians_of(X, weights, range(width))
        if empty := [names_of[j] for j in range(width) if j not in medians]:
            raise BlogitError(
                f"No value to impute from in {shown(empty)}. Remove them."
            )
        fills = {names_of[j]: median for j, median in medians.items()}
        imputed = {names_of[j]: int(m.sum()) for j, m in gaps_in(X, names_of).items()}
        if imputed:
            unfilled, X = X, filled_in(X, list(medians.values()))
    design = ArrayDesign(
        outcome,
        event,
        non_event,
        tuple(notes),
        fills,
        width,
        names,
        offset is not None,
        terms,
    )
    attrition = exclusions.attrition(weights is not None, imputed, fills)
    arrays = X, indicator(outcome, classes, non_event, event), weights, offset
    return ArrayTraining(
        design, Sample(*arrays), forced, attrition, rows, index, unfilled
    )


@dataclass(frozen=True, eq=False)
class ArrayDesign(Design):
    """Columns are called x1, x2, ... unless they came with `names`.

    New data are a matrix, or a frame with those names. An offset comes as the frame's
    column "offset", or in a pair (matrix, offset).
    """

    outcome: str
    event: Level
    non_event: Level
    notes: tuple[str, ...]
    fills: Mapping[str, Level]
    width: int
    names: tuple[str, ...] | None
    has_offset: bool
    groups: Mapping[str, tuple[int, ...]]  # the columns of each label in `groups=`
    formula = None
    intercept = True

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return _names(self.names, self.width)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = ("`Intercept`" if v == "Intercept" else v for v in self.variables)
        return ("Intercept", *names)

    @property
    def size(self) -> int:
        return self.width + 1

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        groups = self.groups or {self.columns[j]: (j,) for j in range(1, self.size)}
        terms = []
        for name, columns in groups.items():
            labels = tuple([self.columns[j] for j in columns])
            variables = tuple([self.variables[j - 1] for j in columns])
            kind: Any = "group" if columns[1:] else "numeric"
            terms.append(Term(name, columns, variables, labels, None, kind))
        return tuple(terms)

    @property
    def offset_expression(self) -> str | None:
        return "offset" if self.has_offset else None

    def link(self, new: Any, coef: Floats) -> tuple[Floats, pd.Index]:
        # A product with the whole matrix costs less than picking out most columns.
        whole = sparse.issparse(new) or (
            type(new) is np.ndarray and 16 * np.count_nonzero(coef) > self.width
        )
        fits = whole and new.shape[1:] == (self.width,) and new.dtype == np.float64
        if fits and not self.has_offset:
            with np.errstate(all="ignore"):
                link = new @ coef[1:]
                link += coef[0]
                if np.isfinite(link.sum()):
                    return link, pd.RangeIndex(len(link))
        return super().link(new, coef)

    def response(self, new: Any) -> tuple[Floats, Floats | None, Indices]:
        if not has_names(new):
            raise BlogitError(
                f"The new data must be a frame with the outcome {self.outcome!r} and "
                f"the columns {shown(self.variables)}."
            )
        column = read(self.outcome, Table(new).array(self.outcome))
        y = indicator(self.outcome, column, self.non_event, self.event)
        rows = np.flatnonzero(~np.isnan(y))
        return y[rows], None, rows

    def _expression(self, column: int) -> str:
        return name_of(self.variables[column - 1])

    def _matrix(self, new: Any, columns: list[int]) -> Rows:
        offset = None
        if self.has_offset and isinstance(new, tuple) and len(new) == 2:
            new, offset = new
        names = [self.names[j - 1] if self.names else f"x{j}" for j in columns]
        one_patient = isinstance(new, pd.Series) and new.index.inferred_type == "string"
        named = has_names(new) or (one_patient and self.width > 1)
        table = Table(new) if named else None
        if table is not None and self.has_offset and offset is None:
            offset = table.array("offset")
        if table is not None and (self.names or table.keys.keys() >= set(names)):
            X, index = stacked(table, names), table.index
        else:
            X, _, index = as_matrix(new, one_row=self.width > 1)
            if X.shape[1] != self.width:
                raise BlogitError(
                    f"The new data have {X.shape[1]:,} columns, but the fit had "
                    f"{self.width:,}. Give the same columns in the same order."
                )
            if len(columns) < self.width:
                X = X[:, np.array(columns, np.intp) - 1]
        n = X.shape[0]
        complete = np.ones(n, bool)
        if self.has_offset:
            if offset is None:
                raise BlogitError(
                    "The fit had an offset. Pass new data as (X, offset)."
                )
            complete = ~np.isnan(offset := _offset(offset, n))
        holes = gaps_in(X, names)
        if holes and self.fills:
            X, holes = filled_in(X, [self.fills[name] for name in names]), {}
        for mask in holes.values():
            complete &= ~mask
        if not complete.all():
            X = zero_rows(X.copy(), ~complete)
            offset = None if offset is None else np.where(complete, offset, 0)
        return Rows(X, offset, complete, pd.RangeIndex(n) if index is None else index)


@dataclass(frozen=True, eq=False)
class ArrayTraining(Training):
    """`labels` is a frame's index; `unfilled` is X before any imputation."""

    design: ArrayDesign
    labels: pd.Index | None
    unfilled: Any

    @property
    def shapes(self) -> tuple[TermShape, ...]:
        groups = self.design.groups
        return group_shapes(self.sample.X, [*groups.values()]) if groups else ()

    @property
    def index(self) -> pd.Index:
        return (
            pd.RangeIndex(self.attrition.given) if self.labels is None else self.labels
        )

    @cached_property
    def frame(self) -> pd.DataFrame:
        design, index = self.design, self.index[self.rows]
        if sparse.issparse(self.sample.X):
            X = self.sample.X.tocsc()
            parts = (
                pd.arrays.SparseArray.from_spmatrix(X[:, [j]])
                for j in range(design.width)
            )
            frame = pd.DataFrame(dict(zip(design.variables, parts, strict=True)), index)
        else:
            frame = pd.DataFrame(self.sample.X, index, design.variables, copy=False)
        return (
            frame
            if design.outcome in frame
            else frame.assign(**{design.outcome: self.sample.y})
        )

    def column(self, source: Any) -> NDArray[Any]:
        if isinstance(source, str) and source in self.design.variables:
            return dense_column(self.sample.X, self.design.variables.index(source))
        return Table(pd.DataFrame(index=self.index)).grouping(source)[self.rows]

    def refill(self, weights: Floats) -> Any:
        if self.unfilled is None:
            return self.sample.X
        design = self.design
        places = [
            j for j, v in enumerate(design.variables) if v in self.attrition.imputed
        ]
        medians = medians_of(self.unfilled, weights, places)
        fills = [
            medians.get(j, design.fills[v]) for j, v in enumerate(design.variables)
        ]
        return filled_in(self.unfilled, fills)


def _names(names: tuple[str, ...] | None, width: int) -> tuple[str, ...]:
    return names or tuple(f"x{j}" for j in range(1, width + 1))


def _binary(y: Any, n: int) -> Floats | None:
    """y as floats, if it is an array of 0s and 1s with both present."""
    if type(y) is np.ndarray and y.shape == (n,) and y.dtype.kind in "biuf":
        events = y == 1
        if 0 < np.count_nonzero(events) == np.count_nonzero(y) < n:
            return events.astype(np.float64)
    return None


def _offset(values: Any, n: int) -> Floats:
    offset = as_numbers("offset", read("offset", vector("offset", values, n)))
    check_finite("offset", offset)
    return np.ascontiguousarray(offset)


def _groups(
    labels: Any, names: tuple[str, ...] | None, width: int
) -> dict[str, tuple[int, ...]]:
    """The columns of each label. A mapping or a Series goes by the columns' names."""
    if isinstance(labels, pd.Series) and labels.index.inferred_type == "string":
        labels = labels.to_dict()
    if isinstance(labels, Mapping):
        known = set(_names(names, width))
        if unknown := [name for name in labels if name not in known]:
            raise BlogitError(f"groups= names {shown(unknown)}, which X does not have.")
        labels = [labels.get(name, name) for name in _names(names, width)]
    flat = np.iterable(labels) and not isinstance(labels, str | set)
    labels = (
        (labels.tolist() if hasattr(labels, "tolist") else [*labels]) if flat else []
    )
    if len(labels) != width or not all(map(pd.api.types.is_scalar, labels)):
        raise BlogitError(
            f"groups= must have one label for each of the {width:,} columns of X, "
            "such as ['age', 'site', 'site']. Columns with one label form a term."
        )
    groups: dict[Any, list[int]] = {}
    for column, label in enumerate(labels, 1):
        if not isinstance(label, str | int) and pd.isna(label):
            raise BlogitError(
                f"groups= has no label for {_names(names, width)[column - 1]!r}. Give "
                "a column that stands alone a label of its own."
            )
        groups.setdefault(label, []).append(column)
    named = {str(label): tuple(columns) for label, columns in groups.items()}
    if len(named) < len(groups):
        raise BlogitError("groups= has labels that differ only in type, as 1 and '1'.")
    return named


def _forced(
    force: Any, names: tuple[str, ...] | None, width: int,
    groups: Mapping[str, tuple[int, ...]],
) -> tuple[int, ...]:  # fmt: skip
    """The columns that `force` names, and all others of their groups."""
    columns: set[int] = set()
    places: dict[str, int] = {}
    for item in as_list(force):
        if isinstance(item, str) and item in groups:
            columns.update(groups[item])
            continue
        if isinstance(item, str) and not places:
            places = {name: j for j, name in enumerate(_names(names, width))}
        place = places.get(item) if isinstance(item, str) else item
        whole = isinstance(place, int | np.integer) and not isinstance(place, bool)
        if not whole or not 0 <= place < width:  # type: ignore[operator]
            raise BlogitError(
                f"force= has {item!r}, which is not a column of X. Give positions "
                f"from 0 to {width - 1}, or names among {shown(_names(names, width))}."
            )
        columns.add(int(place) + 1)  # type: ignore[arg-type]
    whole_groups = [g for g in groups.values() if not columns.isdisjoint(g)]
    return tuple(sorted(columns.union(*whole_groups)))
