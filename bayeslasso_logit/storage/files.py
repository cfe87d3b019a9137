"""Models as files: versioned, strict JSON, with no patient's row and no code."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..derivation import Recalibration, Reduction
from ..design import Attrition
from ..diagnostics import Separation
from ..diagnostics.collinearity import Collinearity
from ..errors import BlogitError
from ..estimators import Settings, Solution
from ..landmarks import Landmark
from ..matrices import Scaling
from ..model import Model
from ..reporting.files import as_path, write_atomically
from ..solvers import Step
from ..validation import Validation
from . import designs, imputers, posteriors, version_1
from .packing import pack, unpack

FORMAT, VERSION = "bayeslasso_logit model", 2
MAX_BYTES = 2**30
_NOT_FINITE = "$float"  # JSON has no inf or NaN, so {"$float": "inf"} stands for one
_OPENING, _CLOSING = b'"model":', b"}\n"


def write(model: Model, path: object) -> None:
    """Save all that prediction and the summary need."""
    target, posterior, validation = as_path(path), model.posterior, model.validation
    body = _text(
        {
            "package_version": model.version,
            "design": designs.encode(model.design),
            "solution": _plain(_as_dict(model.solution)),
            "attrition": _plain(asdict(model.attrition)),
            "posterior": posterior
            if isinstance(posterior, str)
            else _plain(posteriors.encode(posterior)),
            "imputer": model.imputer and imputers.encode(model.imputer),
            "steps": pack(model.steps),
            "landmarks": _plain(model.landmarks),
            "reduction": _plain(model.reduction),
            "recalibration": _plain(model.recalibration),
            "separation": model.separation.to_dict(),
            "apparent": _plain(model.apparent),
            "collinearity": _plain(model.collinearity._asdict()),
            "validation": None if validation is None else _plain(validation.to_dict()),
        }
    )
    head = f'{{"format":"{FORMAT}","version":{VERSION},"sha256":"{_digest(body)}",'
    content = b"".join([head.encode(), _OPENING, body, _CLOSING])
    _check_size(target, len(content))
    write_atomically(target, content)


def read(path: object, functions: Mapping[str, Callable[..., Any]] | None) -> Model:
    """Load a saved model. Only `functions` can add code to it."""
    source = as_path(path)
    try:
        _check_size(source, source.stat().st_size)
        content = source.read_bytes()
    except OSError as error:
        raise BlogitError(
            f"Cannot read {source}: {error.strerror}. Name a file that save() wrote."
        ) from error
    try:
        return _model(_checked(source, content), functions)
    except BlogitError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        OverflowError,
    ) as error:
        raise BlogitError(
            f"{source} is damaged, or is not a saved model ({type(error).__name__}: "
            f"{error}). Use another copy, or fit the model and save it again."
        ) from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BlogitError(
            f"{path} has {size:,} bytes, and the limit for a saved model is "
            f"{MAX_BYTES:,}. Check the name, or fit a model with fewer columns."
        )


def _checked(source: Path, content: bytes) -> dict[str, Any]:
    """The contents of a file of our format and version that nothing has changed."""
    file = json.loads(content, object_hook=_float)
    if not isinstance(file, dict) or file.get("format") != FORMAT:
        raise BlogitError(
            f"{source} is JSON, but not a saved model. Name a file that save() wrote."
        )
    if file["version"] > VERSION:
        raise BlogitError(
            f"{source} has format version {file['version']}, which is newer than the "
            f"version {VERSION} that this bayeslasso_logit reads. Upgrade the package."
        )
    if file["version"] not in (1, VERSION):
        raise ValueError(f"there is no format version {file['version']}")
    # One changed digit would otherwise give wrong risks in silence.
    as_written = memoryview(content)[
        content.find(_OPENING) + len(_OPENING) : -len(_CLOSING)
    ]
    if file["sha256"] != _digest(as_written) and (
        file["sha256"] != _digest(_text(_plain(file["model"])))  # laid out afresh
    ):
        raise BlogitError(
            f"{source} is damaged or was edited: it does not match its checksum. Use "
            "another copy, or fit the model and save it again."
        )
    return version_1.upgraded(file["model"]) if file["version"] == 1 else file["model"]


def _model(saved: dict[str, Any], functions: Any) -> Model:
    design = designs.decode(saved["design"], functions or {})
    solution = _solution(saved["solution"], design.size)
    model = Model(design, solution, Attrition(**saved["attrition"]))
    posterior = saved["posterior"]
    model.posterior = (
        posterior
        if isinstance(posterior, str)
        else posteriors.decode(posterior, solution)
    )
    model.imputer = saved["imputer"] and imputers.decode(saved["imputer"], design)
    model.steps = unpack(saved["steps"], design.size)
    model.landmarks = msgspec.convert(saved["landmarks"], dict[str, Landmark])
    model.reduction = msgspec.convert(saved["reduction"], Reduction | None)
    model.recalibration = msgspec.convert(saved["recalibration"], Recalibration | None)
    model.version = str(saved["package_version"])
    model.separation = Separation.from_dict(saved["separation"])
    auc, brier = saved["apparent"]
    model.apparent = auc, brier
    model.collinearity = Collinearity(**saved["collinearity"])
    if saved["validation"] is not None:
        model.validation = Validation.from_dict(saved["validation"])
    return model


def _as_dict(solution: Solution) -> dict[str, Any]:
    def shallow(record: Any) -> dict[str, Any]:
        return {field.name: getattr(record, field.name) for field in fields(record)}

    # Printing a number is slow, so nothing is written out for a column set to zero.
    scaling = solution.scaling
    used = np.flatnonzero((solution.coef != 0) | (solution.coef_std != 0))
    saved = shallow(solution)
    for name in ("penalised", "weights", "recoding", "columns"):
        del saved[name]
    return saved | {
        "settings": shallow(solution.settings)
        | {"factors": (), "shapes": (), "weak": ()},
        "scaling": shallow(scaling)
        | {
            "center": pack(scaling.center),
            "scale": pack(scaling.scale),
            "constant": np.flatnonzero(scaling.constant),
            "copies": [*scaling.copies.items()],
        },
        "columns": used,
        "coef": solution.coef[used],
        "coef_std": solution.coef_std[used],
        "free": np.flatnonzero(solution.free),
        "unpenalised": np.flatnonzero(~solution.penalised),
    }


def _solution(saved: dict[str, Any], size: int) -> Solution:
    def spread(columns: list[int], values: Any, kind: type) -> Any:
        array: Any = np.zeros(size, kind)
        array[columns] = np.asarray_chkfinite(values, kind)
        return array

    scaling, solution = dict(saved["scaling"]), dict(saved)
    for name in ("center", "scale"):
        scaling[name] = np.asarray_chkfinite(unpack(scaling[name], size), float)
    scaling["constant"] = spread(scaling["constant"], True, bool)
    scaling["copies"] = dict(scaling["copies"])
    settings = saved["settings"] | {
        "forced": tuple(saved["settings"]["forced"]),
        "factors": (),
        "shapes": (),
        "weak": (),
    }
    used = solution.pop("columns")
    solution.update(
        coef=spread(used, saved["coef"], float),
        coef_std=spread(used, saved["coef_std"], float),
        free=spread(saved["free"], True, bool),
        penalised=~spread(solution.pop("unpenalised"), True, bool),
        settings=Settings(**settings),
        scaling=Scaling(**scaling),
        history=tuple(Step(*step) for step in saved["history"]),
        **{name: tuple(saved[name]) for name in ("notes", "gross", "weak", "extremes")},
    )
    return Solution(**solution)


def _text(value: Any) -> bytes:
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()


def _digest(text: bytes | memoryview) -> str:
    return hashlib.sha256(text).hexdigest()


def _plain(value: Any) -> Any:
    """The value in JSON's own types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else {_NOT_FINITE: str(float(value))}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    return value


def _float(mapping: dict[str, Any]) -> Any:
    if len(mapping) == 1 and mapping.get(_NOT_FINITE) in ("inf", "-inf", "nan"):
        return float(mapping[_NOT_FINITE])
    return mapping
