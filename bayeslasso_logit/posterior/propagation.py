"""Expectation propagation (Seeger 2008) at each of a grid of prior scales b = 1/λ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..matrices import Floats
from .kernels import update_priors
from .sites import PATIENCE, RowSites
from .systems import Gaussian, System

TOLERANCE = 0.01  # in posterior standard deviations
DEPTH = 6.0  # the grid ends where the log density of log b is this far below its peak
MOST_SWEEPS = 300
MOST_NODES = 60  # on each side


class Unsettled(ArithmeticError):
    """The iteration did not reach its tolerance."""


@dataclass(frozen=True, slots=True)
class Node:
    """The approximate posterior given one value of b."""

    log_b: float
    priors: Floats  # rows τ, ν, and the cavity's m and v
    rows: RowSites
    anchor: Gaussian  # the Gaussian at which the rows' sites were last updated
    gaussian: Gaussian
    log_density: float = 0.0  # of log b, up to a constant
    slope: float = 0.0  # of log_density
    response: float = 1.0  # the share of a move that new row sites then add to it


def nodes(system: System) -> Iterator[Node]:
    """Equally spaced values of log b that cover its posterior, the middle one first."""
    first = _first(system)
    if system.basis.fixed is not None:
        yield _settle(system, first, first.log_b, TOLERANCE / 8)
        return
    middle, spacing = _peak(system, first)
    yield middle
    top = middle.log_density
    for move in (spacing, -spacing):
        node = middle
        for _ in range(MOST_NODES):
            # A node that will carry little weight needs little accuracy.
            drop = top - node.log_density - move * node.slope + 0.8
            tolerance = TOLERANCE * math.exp(min(max(drop, 0) / 2, 2))
            node = _settle(system, node, node.log_b + move, tolerance)
            yield node
            top = max(top, node.log_density)
            if node.log_density + min(move * node.slope, 0) < top - DEPTH:
                break
        else:
            raise Unsettled


def _first(system: System) -> Node:
    """Sites to start from: the expansion at the estimate, and the prior's variance."""
    basis = system.basis
    priors = np.zeros((4, basis.rate.size))
    priors[0] = np.maximum((basis.rate / basis.first_b) ** 2 / 2, system.flat)
    rows = system.begin()
    gaussian = system.solve(rows, priors[0], priors[1])
    # These sites ignore the spread of the posterior, so they count as out of date.
    anchor = Gaussian(basis.start, gaussian.variance / 4, 0.0, None)
    return Node(math.log(basis.first_b), priors, rows, anchor, gaussian)


def _peak(system: System, node: Node) -> tuple[Node, float]:
    """A node near the mode of log b, by secant steps, and a spacing for the grid."""
    node = _settle(system, node, node.log_b, 3 * TOLERANCE)
    # Each coefficient tells about b as far as the data, not the prior, determine it.
    informed = 1 - node.priors[0] * node.gaussian.variance
    curvature = 1 + float(np.sum(informed[system.basis.penalised] ** 2))
    for _ in range(MOST_NODES):
        size = min(max(abs(node.slope) / curvature, 1 / math.sqrt(curvature)), 1.0)
        move = math.copysign(size, node.slope)
        behind, node = node, _settle(system, node, node.log_b + move, 2 * TOLERANCE)
        curvature = max((behind.slope - node.slope) / move, curvature / 4, 1.0)
        if abs(node.slope) < 1.5 * math.sqrt(curvature):
            # The trapezoid rule is very accurate on a bell at 1.3 of its SD.
            spacing = min(1.3 / math.sqrt(curvature), 0.7)
            return _settle(system, node, node.log_b, TOLERANCE), spacing
    raise Unsettled


def _settle(system: System, node: Node, log_b: float, tolerance: float) -> Node:
    """Iterate from a neighbouring node to the fixed point at `log_b`.

    A pass over the rows is the dear part. It is made only while the Gaussian has moved
    so far from `anchor` that, at the response seen so far, the pass would matter.
    """
    lam = system.basis.rate * math.exp(-log_b)
    priors, rows, anchor = node.priors.copy(), node.rows, node.anchor
    former, response, step, before = rows, node.response, 1.0, math.inf
    update_priors(node.gaussian.mean, node.gaussian.variance, lam, priors, step)
    for sweep in range(MOST_SWEEPS):
        last = math.inf
        for turn in range(system.rounds):
            gaussian = system.solve(rows, priors[0], priors[1])
            if sweep and not turn:
                # Like a Newton step, an update can run away. Keep moves from growing.
                for _ in range(30):
                    if _distance(gaussian, anchor) < max(0.8 * before, 1):
                        break
                    rows = former.towards(rows, 0.5)
                    gaussian = system.solve(rows, priors[0], priors[1])
            error, evidence, slope = update_priors(
                gaussian.mean, gaussian.variance, lam, priors, step
            )
            if error < tolerance:
                break
            step, last = max(0.7 * step, 0.2) if error > last else step, error
        drift = _distance(gaussian, anchor)
        if not math.isfinite(drift + evidence):
            break
        if sweep:
            drift = max(drift, rows.error)
            response = min(max(drift / before, response / 2), 1.0)
        if max(error, drift * response) < tolerance:
            hyperprior = system.basis.hyperprior_rate * math.exp(log_b)
            density = gaussian.evidence + evidence + log_b - hyperprior
            slope += 1 - hyperprior
            return Node(log_b, priors, rows, anchor, gaussian, density, slope, response)
        if sweep % PATIENCE == PATIENCE - 1:
            step = max(0.7 * step, 0.2)
        former, anchor, before = rows, gaussian, drift
        rows = system.refresh(rows, gaussian, sweep)
    raise Unsettled


def _distance(new: Gaussian, old: Gaussian) -> float:
    """The largest change in a marginal's mean or SD, in units of the smaller SD."""
    sd, former = np.sqrt(new.variance), np.sqrt(old.variance)
    change = np.maximum(np.abs(new.mean - old.mean), np.abs(sd - former))
    return max(float((change / np.minimum(sd, former)).max()), 1e-12)
