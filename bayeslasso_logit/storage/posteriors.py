"""A posterior as plain values. It holds sums over the patients, never their rows."""

from typing import Any

import numpy as np
from scipy import sparse

from ..matrices import Floats
from ..posterior import Posterior, SpikeAndSlab
from ..posterior.contrasts import Hierarchy
from ..posterior.links import Links, Normal, Sampled
from ..posterior.marginals import SCORES, Marginals
from .packing import pack, unpack
from .version_1_posterior import LaplacePosterior


def encode(posterior: Posterior) -> dict[str, Any]:
    """The record for a file."""
    if isinstance(posterior, LaplacePosterior):
        return posterior.to_dict()
    assert isinstance(posterior, SpikeAndSlab)
    marginals, links, hierarchy = (
        posterior.marginals,
        posterior.links,
        posterior.hierarchy,
    )
    return {
        "type": "spike and slab",
        "description": posterior.description,
        "sparse": posterior.sparse,
        "active": marginals.active.tolist(),
        "moments": pack(np.array([marginals.weights, marginals.means, marginals.sds])),
        "shape": pack(marginals.shape.astype(np.int32)),
        "shapes": pack(marginals.shapes),
        "lost": None if posterior.lost is None else pack(posterior.lost),
        "chances": None if posterior.chances is None else pack(posterior.chances),
        "columns": pack(links.columns.astype(np.int32)),
        "owners": pack(hierarchy.owners.astype(np.int32)),
        "mixed": [] if links.revealing else hierarchy.mixed.tolist(),
        "inverse": pack(hierarchy.inverse[: 0 if links.revealing else None]),
        "joint": None if links.revealing else _joint(links.joint),
    }


def _joint(joint: Normal | Sampled | None) -> dict[str, Any] | None:
    if isinstance(joint, Normal):
        half = joint.covariance[np.tril_indices(joint.mean.size)]
        return {"mean": pack(joint.mean), "covariance": pack(half)}
    if joint is None:
        return None
    places = (
        pack(v.astype(np.int32)) for v in (joint.draws.indices, joint.draws.indptr)
    )
    return dict(
        zip(
            ("values", "columns", "starts"),
            (pack(joint.draws.data), *places),
            strict=True,
        )
    )


def decode(record: dict[str, Any], solution: Any) -> Posterior:
    """The inverse of `encode`. A damaged record raises ValueError or KeyError."""
    if record["type"] == "laplace":
        return LaplacePosterior.from_dict(record)
    columns, scaling = unpack(record["columns"], -1).astype(np.intp), solution.scaling
    active = np.array(record["active"], bool)
    moments = unpack(record["moments"], 3, active.size, columns.size).astype(float)
    shape = unpack(record["shape"], active.size, columns.size).astype(np.intp)
    shapes = unpack(record["shapes"], -1, SCORES.size).astype(float)
    if shape.min() < 0 or shape.max() >= len(shapes):
        raise ValueError("the posterior refers to a shape that does not exist")
    joint = record["joint"] and _read_joint(record["joint"], columns.size)
    links = Links(
        columns, scaling.center[columns], scaling.scale[columns], joint, not joint
    )
    marginals = Marginals(active, moments[0], moments[1], moments[2], shape, shapes)
    description = str(record["description"])
    lost = record["lost"] and unpack(record["lost"], columns.size)
    chances = record["chances"] and unpack(record["chances"], solution.coef.size)
    mixed = np.array(record["mixed"], np.intp)
    inverse = unpack(record["inverse"], mixed.size, mixed.size)
    hierarchy = Hierarchy(unpack(record["owners"], columns.size), mixed, inverse)
    zeros = bool(record["sparse"])
    return SpikeAndSlab(
        marginals, links, solution.coef, zeros, description, hierarchy, lost, chances
    )


def _read_joint(record: dict[str, Any], size: int) -> Normal | Sampled:
    if "mean" in record:
        half = unpack(record["covariance"], size * (size + 1) // 2)
        covariance: Floats = np.empty((size, size))
        lower = np.tril_indices(size)
        covariance[lower] = covariance[lower[::-1]] = half
        return Normal(unpack(record["mean"], size), covariance)
    arrays = tuple(unpack(record[name], -1) for name in ("values", "columns", "starts"))
    draws = sparse.csr_array(arrays, (arrays[2].size - 1, size))
    draws.check_format()
    return Sampled(draws)
