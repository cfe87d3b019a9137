"""The largest design that is accepted, checked before anything is allocated."""

from ..errors import BlogitError

MAX_COLUMNS = 1_000_000
MAX_VALUES = 1_000_000_000  # 8 GB as float64; a sparse design counts only its nonzeros
MAX_PARTITIONED = 4_000  # columns: a Hessian of 128 MB for each partition in hand


def check_size(columns: int, values: int) -> None:
    """Refuse a design of at least this many columns and stored values."""
    if columns > MAX_COLUMNS or values > MAX_VALUES:
        columns, values = min(columns, 10**15), min(values, 10**18)
        raise BlogitError(
            f"The design is too large: at least {columns:,} columns and {values:,} "
            f"values ({values * 8e-9:,.1f} GB). The limit is {MAX_COLUMNS:,} columns "
            f"and {MAX_VALUES:,} values. Use fewer terms or interactions or, for many "
            "rows, a Dask frame."
        )


def check_partitioned(columns: int) -> None:
    """Refuse a Dask frame whose Hessian, which every pass brings, is too large."""
    if columns > MAX_PARTITIONED:
        raise BlogitError(
            f"The design has {columns:,} columns, and the limit for a Dask frame is "
            f"{MAX_PARTITIONED:,}: every partition would send a {columns:,} × "
            f"{columns:,} matrix ({columns**2 * 8e-9:,.1f} GB) on each pass. Use fewer "
            "terms or levels, or fit data.compute(), where factors stay sparse."
        )
