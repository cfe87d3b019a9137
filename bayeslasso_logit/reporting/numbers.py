"""Numbers as they are printed."""

import math


def significant(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, with an exponent only where it is short."""
    if value == 0:
        return "0"
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "-∞"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    if -4 <= exponent < 7:
        return f"{value:,.{max(digits - 1 - exponent, 0)}f}"
    return scientific


def exponentials(logs: list[float]) -> list[str]:
    """Odds ratios that stand together, with enough decimals to tell them from 1."""
    size = max((abs(log) for log in logs if math.isfinite(log)), default=0) or 1
    decimals = min(max(1 - math.floor(math.log10(size)), 2), 15)
    return [_exponential(log, decimals) for log in logs]


def _exponential(log: float, decimals: int) -> str:
    if log == 0:
        return "1"
    if abs(log) > math.log(1e99):
        return ">1e+99" if log > 0 else "<1e-99"
    value = math.exp(log)
    if 0.1 <= value < 10:
        return f"{value:.{decimals}f}"
    if value < 0.001 or value >= 1e5:
        return f"{value:.1e}"
    return significant(value, 2 if value < 1 else 3)


def count(value: float) -> str:
    """A count of rows, which weights can make fractional."""
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-9 else f"{value:,.2f}"


def counted(value: float, noun: str) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"{count(value)} {noun}{'' if value == 1 else 's'}"


def percent(share: float) -> str:
    """A share, which prints as 0% only when it is."""
    return f"{share:.1%}" if share >= 0.001 or share == 0 else f"{100 * share:.2g}%"


def level_name(level: float) -> str:
    """0.95 as "95%"."""
    return f"{100 * level:.10g}%"


def probability(value: float) -> str:
    """Two decimals, and never certainty."""
    return ">0.99" if value > 0.995 else "<0.01" if value < 0.005 else f"{value:.2f}"
