"""Any frame's columns as one of two things: float64 values, or coded labels."""

import difflib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import BlogitError, listing
from .records import Floats, Indices, Level, Mask

LONG = 2**53  # whole numbers from here up do not all fit in a float
TIMES = dict.fromkeys(("datetime64", "datetime", "date"), pd.DatetimeIndex)
TIMES |= dict.fromkeys(("timedelta64", "timedelta"), pd.TimedeltaIndex)
COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f"))


@dataclass(frozen=True, slots=True, eq=False)
class Labels:
    """Each row's position among `levels`, or −1 where it is missing.

    `declared` levels come from a categorical dtype, which may be `ordered`. `blanks`
    says that some of the missing values were blank text.
    """

    codes: Indices
    levels: tuple[Level, ...]
    declared: bool = False
    blanks: bool = False
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return replace(self, codes=self.codes[rows])

    def spread(self, by_level: Iterable[Any], missing: Any) -> Any:
        """Give each row the entry of its level."""
        return np.array([*by_level, missing]).take(self.codes)

    def counts(self, weights: Floats | None = None) -> dict[Level, float]:
        """The number of rows, or their weight, at every level."""
        totals = np.bincount(self.codes + 1, weights, len(self.levels) + 1)
        return dict(zip(self.levels, totals[1:].tolist(), strict=True))


Times: TypeAlias = pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray
Column: TypeAlias = Floats | Labels  # or Times, which only a call may read


def gaps(column: Column) -> Mask:
    """Which rows are missing."""
    return column.codes < 0 if isinstance(column, Labels) else pd.isna(column)


def as_labels(column: Column) -> Labels:
    """Numbers as categories, in increasing order."""
    if isinstance(column, Labels):
        return column
    codes, values = pd.factorize(column, sort=True)
    return Labels(codes, tuple(map(whole, values.tolist())))


def as_floats(column: Column) -> Floats:
    """Numbers as they are, and labels as their places among the levels."""
    if isinstance(column, Labels):
        return np.where(column.codes < 0, np.nan, column.codes)
    return column


def whole(number: float) -> int | float:
    """2.0 as 2, so that a level's name does not depend on its dtype."""
    return int(number) if number.is_integer() else number


def tidy(text: str) -> str:
    """Text without stray or invisible spaces, with one encoding of each accent."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return " ".join(text.split())


def _tidied(keys: list[Any]) -> list[str]:
    """Column names as tidy text. Thousands are checked at once, as one line."""
    names = keys if set(map(type, keys)) <= {str} else list(map(str, keys))
    line = f" {' '.join(names)} "
    plain = line.isascii() and line.isprintable() and "  " not in line
    return names if plain else list(map(tidy, names))


def as_level(name: str, value: Any) -> Level | None:
    """One cell as plain text or a number; None if it is blank."""
    if isinstance(value, str):
        return tidy(str(value)) or None
    if isinstance(value, np.timedelta64):  # NumPy counts it among the integers
        value = pd.Timedelta(value)
    elif isinstance(value, np.bool_ | np.integer):
        value = value.item()
    if isinstance(value, int):
        return value
    if isinstance(value, Real | Decimal):
        return None if math.isnan(value) else whole(float(value))
    if isinstance(value, pd.Interval):
        return str(value)
    raise BlogitError(
        f"{name!r} holds {type(value).__name__} values, such as {value}, which are "
        "neither numbers nor text. Turn a date into a number, such as days since "
        f"admission, or leave the column out with `. - {quoted(name)}`."
    )


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = name.replace(".", "_").isidentifier() and name != "."
    return name if plain else f"`{name}`"


def read(name: str, values: Any, exact: bool = False, computed: bool = False) -> Column:
    """Normalise a one-dimensional NumPy or pandas array.

    `exact` keeps as labels the values that float64 would rename or round: booleans
    and long codes. A `computed` column, which a call will read, may hold dates.
    """
    dtype = values.dtype
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith("dictionary"):
        values = _foreign_column(values.__arrow_array__())
    elif dtype.kind in "fiu" or (dtype.kind == "b" and not exact):
        if isinstance(values, np.ndarray):
            floats = values.astype(np.float64, copy=False)
        else:
            floats = values.to_numpy(np.float64, na_value=np.nan)
        if computed and dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4:
            floats = _as_typed(floats)
        if not exact or dtype.kind == "f" or not (np.abs(floats) >= LONG).any():
            return floats
    elif computed and (kind := TIMES.get(pd.api.types.infer_dtype(values))):
        cells = values if isinstance(values, Times) else np.asarray(values)
        return kind(cells).array
    declared = isinstance(values, pd.Categorical)
    if declared:
        codes, found = values.codes.astype(np.intp), values.categories.tolist()
    else:
        try:
            codes, found = _factorize(values)
        except TypeError as error:
            raise BlogitError(
                f"{name!r} holds lists or other containers. Give one value a cell, "
                f"or leave the column out with `. - {quoted(name)}`."
            ) from error
    levels = [as_level(name, cell) for cell in found]
    distinct = dict.fromkeys(levels)
    blanks = distinct.pop(None, True) is None
    if len(distinct) < len(levels):
        places = {level: place for place, level in enumerate(distinct)}
        codes = np.array([*(places.get(level, -1) for level in levels), -1])[codes]
    ordered = declared and values.ordered
    return Labels(codes, tuple(distinct), declared, blanks, ordered)  # type: ignore[arg-type]


def _as_typed(single: Floats) -> Floats:
    """Single precision as the decimals that were typed: 5.7 is then not below 5.7."""
    typed = single
    with np.errstate(all="ignore"):
        size = np.floor(np.log10(np.abs(single)))
        for digits in 6, 5:  # after the first
            unit = 10 ** np.maximum(digits - size, 0)
            short = np.rint(single * unit) / unit
            typed = np.where(short.astype(np.float32) == single, short, typed)
    return typed


def _unwrapped(values: Any) -> Any:
    """The NumPy array inside pandas' wrapper, which pandas 2 warns of factorizing."""
    wrapped = type(values) is pd.arrays.NumpyExtensionArray
    return values.to_numpy() if wrapped else values


def _factorize(values: Any) -> tuple[Indices, list[Any]]:
    if len(values) > 50 or values.dtype.kind in "mM":
        codes, found = pd.factorize(_unwrapped(values))
        return codes, list(found) if values.dtype.kind in "mM" else found.tolist()
    places: dict[Any, int] = {}  # for a few rows, pandas' set-up costs more than this
    codes = [
        places.setdefault(cell, len(places))
        if isinstance(cell, str) or pd.isna(cell) is not True
        else -1
        for cell in values.tolist()
    ]
    return np.array(codes, np.intp), list(places)


def as_array(values: Any) -> Any:
    """A pandas, polars or pyarrow column, a list or one value, as `read` takes it."""
    if isinstance(values, pd.Series | pd.Index):
        return values.values if isinstance(values.dtype, np.dtype) else values.array
    if type(values) in (float, int, bool):
        return np.array([values])
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    if isinstance(values, np.ndarray):
        return np.atleast_1d(values)
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if type(values).__module__.startswith(("polars", "pyarrow")):
        return _foreign_column(values)
    cells = list(values) if pd.api.types.is_list_like(values) else [values]
    plain = set(map(type, cells)) in ({int}, {float}, {int, float}, {bool})
    return np.array(cells, dtype=None if plain else object)


def _foreign_column(values: Any) -> Any:
    if hasattr(values, "type"):  # pyarrow converts itself, dictionaries included
        array = as_array(values.to_pandas(integer_object_nulls=False))
        if isinstance(array, pd.Categorical) and not array.ordered:
            # A dictionary is in the order of the rows, which nobody chose.
            return array.reorder_categories(array.categories.sort_values())
        return array
    import narwhals as nw

    series = nw.from_native(values, series_only=True)
    if series.dtype == nw.Enum:
        return pd.Categorical(series.to_numpy(), series.dtype.categories, ordered=True)
    if series.dtype == nw.Categorical:
        return pd.Categorical(series.to_numpy())
    return series.to_numpy()


class Table:
    """A frame, a dict or one patient's row, read by column name and row position."""

    def __init__(self, data: Any, needed: Collection[str] = ()) -> None:
        """A Series is one patient, unless it is named as the one column `needed`."""
        self.foreign, self.used = False, set[str]()
        if isinstance(data, pd.Series):
            name = tidy(str(data.name))
            is_column = [name] == list(needed) and data.name not in data.index[:1000]
            data = data.to_frame() if is_column else data.to_frame().T
        elif isinstance(data, Mapping) and not any(
            isinstance(column, pd.Series) for column in data.values()
        ):
            data = _broadcast(data)
        elif _pandas_reads(data):
            data = pd.DataFrame(data)
        elif not isinstance(data, pd.DataFrame):
            data, self.foreign = _foreign_frame(data), True
        self.data = data
        self.n = _length(data)
        keys = data.columns.tolist() if isinstance(data, pd.DataFrame) else list(data)
        self.names = _tidied(keys)
        self.keys = dict(zip(self.names, keys, strict=True))

    @cached_property
    def index(self) -> pd.Index:
        is_pandas = isinstance(self.data, pd.DataFrame)
        return self.data.index if is_pandas else pd.RangeIndex(self.n)

    def snapshot(self) -> "Table":
        """Detach from later changes to the caller's data."""
        if isinstance(self.data, pd.DataFrame):
            self.data = self.data.copy(deep=not COPY_ON_WRITE)
        elif not self.foreign:
            self.data = {key: column.copy() for key, column in self.data.items()}
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has only the columns that the model reads."""
        keys = {name: key for name, key in self.keys.items() if name in self.used}
        wanted = [*keys.values()]
        data = (
            self.data[wanted].copy()
            if isinstance(self.data, pd.DataFrame)
            else {key: self.data[key] for key in wanted}
        )
        return vars(self) | {"data": data, "keys": keys, "names": [*keys]}

    def check_unique(self, names: Collection[str]) -> None:
        """Refuse a frame in which one of `names` stands twice."""
        if len(self.keys) < len(self.names):
            counts = Counter(self.names)
            if twice := [
                repr(name) for name in counts if counts[name] > 1 and name in names
            ]:
                raise BlogitError(
                    f"The data have duplicate column names: {listing(twice)}. "
                    "Rename or remove the copies."
                )

    def array(self, name: str) -> Any:
        """One column, as it is stored."""
        if name not in self.keys:
            raise unknown_column(name, self.names)
        return as_array(self.data[self.keys[name]])

    def read(
        self,
        names: Collection[str],
        exact: Collection[str],
        computed: Collection[str] = (),
    ) -> dict[str, Column]:
        """The named columns, normalised."""
        self.check_unique(names)
        self.used.update(names)
        ready = self._wide_block(names)
        return {
            name: ready[name]
            if name in ready and name not in exact and name not in computed
            else read(name, self.array(name), name in exact, name in computed)
            for name in names
        }

    def _wide_block(self, names: Collection[str]) -> dict[str, Floats]:
        """Short numeric columns in one call: pandas takes longer to hand out each."""
        frame = self.data
        short = isinstance(frame, pd.DataFrame) and self.n <= 2000
        if not short or len(names) < max(25, len(self.names) // 20):
            return {}
        numeric = [
            place
            for place, dtype in enumerate(frame.dtypes.tolist())
            if dtype.kind in "biuf" and isinstance(dtype, np.dtype)
        ]
        if len(numeric) < len(self.names):
            frame = frame.take(numeric, axis=1)
        block = frame.to_numpy(np.float64).T
        return dict(zip([self.names[place] for place in numeric], block, strict=True))

    def beside(self, argument: str, values: Any) -> Any:
        """An array that the caller gives for the rows of this table."""
        if isinstance(self.data, pd.DataFrame):
            check_aligned(argument, values, self.data)
        return vector(argument, values, self.n)

    def grouping(self, source: Any) -> NDArray[Any]:
        """A named column or an array that puts rows in groups, with text tidied."""
        named = isinstance(source, str)
        values = self.array(tidy(source)) if named else self.beside("groups", source)
        if values.dtype.kind != "O":
            return np.asarray(values)
        codes, found = pd.factorize(_unwrapped(values))
        cells = [
            tidy(cell) or None if isinstance(cell, str) else cell for cell in found
        ]
        return np.fromiter([*cells, None], dtype=object)[codes]


def vector(argument: str, values: Any, n: int | None) -> Any:
    """One value for each of `n` rows."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    array = as_array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or n not in (None, len(array)):
        raise BlogitError(
            f"{argument} has shape {array.shape}, but the data have {n} rows. "
            "Give one value for each row."
        )
    return array


def check_aligned(argument: str, values: Any, frame: pd.DataFrame) -> None:
    """Refuse a Series that has the frame's row labels in another order."""
    if not isinstance(values, pd.Series) or values.index.equals(frame.index):
        return
    if len(values) == len(frame) and values.index.isin(frame.index).all():
        raise BlogitError(
            f"{argument} has the same index as the data, in another order. Match the "
            "rows by label with .loc[data.index], or by position with .to_numpy()."
        )


def unknown_column(name: str, names: Collection[str]) -> BlogitError:
    """The error for an absent column, with the likeliest reason."""
    folded = {other.casefold(): other for other in names}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    message = f"The data have no column {name!r}."
    if close and name.casefold() == close[0]:
        hint = f"Did you mean {folded[close[0]]!r}? Names are case-sensitive."
    elif len(names) <= 2 and any(re.search(r"[;,|=]|( .*){2}", v) for v in names):
        hint = "The table was misread: check the reader's sep=, header= or sheet_name=."
    elif sum(other.startswith("Unnamed:") for other in names) > len(names) / 2:
        hint = "The header is not the file's first row: read it with header=."
    elif close:
        hint = f"Did you mean {folded[close[0]]!r}?"
    else:
        hint = "Check its spelling, or add it to the data."
    columns = listing([repr(other[:60]) for other in names], 8)
    return BlogitError(f"{message} {hint} The columns are {columns or 'none'}.")


def _broadcast(data: Mapping[Any, Any]) -> dict[Any, Any]:
    """A dict's columns, with a single value repeated as pandas would repeat it."""
    arrays = {key: as_array(column) for key, column in data.items()}
    if (n := max(map(len, arrays.values()), default=0)) > 1:
        singles = [key for key in data if pd.api.types.is_scalar(data[key])]
        arrays |= {key: arrays[key].repeat(n) for key in singles}
    return arrays


def _pandas_reads(data: Any) -> bool:
    if isinstance(data, list):
        return all(isinstance(row, Mapping) for row in data)
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, Mapping)


def _foreign_frame(data: Any) -> dict[str, Any]:
    import narwhals as nw

    if hasattr(type(data), "to_delayed"):
        raise BlogitError(
            "Only blogit() and predict() take a Dask frame. Pass data.compute(), or a "
            "sample of it that fits in memory."
        )
    try:
        frame = nw.from_native(data, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise BlogitError(f"The data have duplicate column names. {error}") from error
    except TypeError as error:
        raise BlogitError(
            "The data must be a pandas, polars or pyarrow frame, or a dict of columns, "
            f"not {type(data).__name__}. Collect a lazy frame first, and read a file "
            "with pandas."
        ) from error
    return {column.name: column.to_native() for column in frame.iter_columns()}


def _length(data: Any) -> int:
    if isinstance(data, pd.DataFrame):
        return len(data)
    lengths = {len(column): key for key, column in data.items()}
    if len(lengths) > 1:
        found = listing([f"{key!r} has {n}" for n, key in lengths.items()])
        raise BlogitError(f"The columns differ in length: {found}. Make them equal.")
    return next(iter(lengths), 0)
