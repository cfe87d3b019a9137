"""The compiled loops behind the measures. Rows of weight zero are skipped."""

import math

from ..matrices import Floats
from ..matrices.logistic import row_loss
from ..runtime import kernel


@kernel
def mean_errors(link: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """The Brier score and the log-loss."""
    total = squares = loss = 0.0
    for i in range(len(y)):
        if weights[i] > 0:
            own, miss, _ = row_loss(link[i] if y[i] else -link[i])
            total += weights[i]
            squares += weights[i] * miss * miss
            loss += weights[i] * own
    return squares / total, loss / total


@kernel
def _spread(link: Floats, y: Floats, weights: Floats) -> tuple[float, float, float]:
    """The mean and SD of the link, and how far the ranges of the classes overlap."""
    total = first = second = 0.0
    low0 = low1 = math.inf
    high0 = high1 = -math.inf
    for i in range(len(y)):
        total += weights[i]
        first += weights[i] * link[i]
        if weights[i] > 0 and y[i]:
            low1, high1 = min(low1, link[i]), max(high1, link[i])
        elif weights[i] > 0:
            low0, high0 = min(low0, link[i]), max(high0, link[i])
    mean = first / total
    for i in range(len(y)):
        second += weights[i] * (link[i] - mean) ** 2
    return mean, math.sqrt(second / total), min(high0 - low1, high1 - low0)


@kernel
def _derivatives(
    link: Floats, y: Floats, weights: Floats, mean: float, a: float, b: float
) -> tuple[float, float, float, float, float]:
    """The score and the information of logit(risk) = a + b·(link − mean)."""
    ga = gb = haa = hab = hbb = 0.0
    for i in range(len(y)):
        if weights[i] > 0:
            x = link[i] - mean
            sign = 2 * y[i] - 1
            _, miss, curvature = row_loss(sign * (a + b * x))
            residual, variance = weights[i] * sign * miss, weights[i] * curvature
            ga += residual
            gb += residual * x
            haa += variance
            hab += variance * x
            hbb += variance * x * x
    return ga, gb, haa, hab, hbb


@kernel
def recalibrate(
    link: Floats, y: Floats, weights: Floats, slope: bool
) -> tuple[float, float]:
    """The calibration slope, or the intercept at slope 1, with its variance.

    Both are NaN where the likelihood has no maximum: with one class and, for the slope,
    when the link is constant or separates the classes.
    """
    mean, sd, overlap = _spread(link, y, weights)
    if overlap == -math.inf or (slope and overlap <= 1e-12 * (1 + abs(mean) + sd)):
        return math.nan, math.nan
    # Far from 0 the likelihood is flat, so an extreme link starts shrunken.
    a, b = (0.0, 1 / sd) if slope and abs(mean) + sd > 8 else (mean, 1.0)
    ga, gb, haa, hab, hbb = _derivatives(link, y, weights, mean, a, b)
    reach, rounding = 2.0, 1e-15 * weights.sum()
    for _ in range(500):
        if slope:
            variance = 1 / (hbb - hab * hab / haa)
            db = (gb - ga * hab / haa) * variance
            da = (ga - hab * db) / haa
        else:
            variance, db, da = 1 / haa, 0.0, (abs(ga) > rounding) * ga / (haa + 1e-300)
        length = abs(da) + abs(db) * sd
        if length < 1e-5:
            a += da - mean
            # A fit's own intercept is 0, and 1e-11 would put exponents in every table.
            return (b + db if slope else a if abs(a) > 1e-6 else 0.0), variance
        if length > reach:
            da, db, length = da * reach / length, db * reach / length, reach
        new = _derivatives(link, y, weights, mean, a + da, b + db)
        if new[0] * da + new[1] * db < -0.5 * (ga * da + gb * db):  # overshot
            reach = length / 2
        else:
            a, b, reach = a + da, b + db, max(reach, 2 * length)
            ga, gb, haa, hab, hbb = new
        if reach < 1e-9:  # a kink: the likelihood is flat on both sides of it
            return (b if slope else a - mean), variance
    return math.nan, math.nan
