"""The equal mixture of the posteriors of several imputations."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ..matrices import Floats
from .links import Normal, Sampled
from .marginals import SCORES, Marginals, quantiles, tabulated


class Pooled(NamedTuple):
    """`lost` is each coefficient's share of information that the gaps took."""

    marginals: Marginals
    joint: Normal | Sampled
    lost: Floats | None


def pool(posteriors: Iterable[tuple[Marginals, Normal | Sampled]]) -> Pooled:
    """Mix posteriors of one kind, holding only one covariance at a time."""
    each, joints, means, within = [], [], [], np.zeros(1)
    for marginals, joint in posteriors:
        each.append(marginals)
        if isinstance(joint, Normal):
            means.append(joint.mean)
            within = within + joint.covariance
        else:
            joints.append(joint.draws)
    if (m := len(each)) == 1:
        return Pooled(marginals, joint, None)
    # Rubin's variance between imputations, (1 + 1/m)·B, over that of the mixture.
    inflation = (m + 1) / (m - 1)
    if joints:
        joint = Sampled(sparse.vstack(joints, "csr"))
    else:
        mean = np.mean(means, axis=0)
        between = inflation * (means - mean).T @ (means - mean)
        joint = Normal(mean, (within + between) / m)
    marginals, lost = _mixed(each, inflation)
    return Pooled(marginals, joint, lost)


def _mixed(each: list[Marginals], inflation: float) -> tuple[Marginals, Floats]:
    """The mixture in the three components of a single posterior."""
    weights, means, sds = (
        np.array([getattr(one, name) for one in each])
        for name in ("weights", "means", "sds")
    )
    totals = weights.mean(axis=0)
    weights = (weights + 1e-300) / (weights + 1e-300).sum(axis=0)
    mean = (weights * means).sum(axis=0)
    gaps = inflation**0.5 * (means - mean)
    between = (weights * gaps**2).sum(axis=0)
    variance = (weights * sds**2).sum(axis=0) + between
    shapes = np.vstack([one.shapes for one in each])
    firsts = np.cumsum([0, *(len(one.shapes) for one in each[:-1])])
    shape = np.array([one.shape for one in each])
    tables: dict[int, Floats] = {}
    for side in 0, 1:
        places = np.flatnonzero(shape[:, side].any(axis=0) & (variance[side] > 0))
        own = weights, mean + gaps, sds, shape + firsts[:, None, None]
        w, mu, sd, row = (np.ascontiguousarray(part[:, side]) for part in own)
        found = [
            quantiles(w, mu, sd, row, shapes, places, share) for share in ndtr(SCORES)
        ]
        tables |= zip(side * mean.shape[1] + places, np.transpose(found), strict=True)
    atom = np.divide(totals[2], totals[1:].sum(axis=0) + 1e-300)
    moments = np.array([mean, np.sqrt(variance)])[:, :2]
    mixture = tabulated(totals[0], atom, moments, tables)
    return mixture, between[0] / (variance[0] + 1e-300)
