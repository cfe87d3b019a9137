"""Other lasso solvers, each timed in a process of its own, at a λ handed to it.

Each starts from the raw matrix, and keeps its own default tolerance. This file is
also that process's script, and must run where only NumPy, SciPy and the peer exist.
"""

import os
import statistics
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse


def scaled(X: Any, order: str) -> Any:
    """Unit-variance columns in the peer's preferred order; centred unless sparse."""
    if sparse.issparse(X):
        mean = np.asarray(X.mean(0)).ravel()
        sd = np.sqrt(np.asarray(X.power(2).mean(0)).ravel() - mean**2)
        data = X.data / np.repeat(np.where(sd > 0, sd, 1), np.diff(X.indptr))
        return sparse.csc_matrix((data, X.indices, X.indptr), X.shape)
    Z = np.subtract(X, X.mean(0), order=order)
    sd = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    Z /= np.where(sd > 0, sd, 1)
    return Z


def adelie(X: Any, y: np.ndarray, lam: float, threads: int) -> None:
    import adelie as ad

    path = np.array([lam / len(y)])
    options = {"progress_bar": False, "early_exit": False, "n_threads": threads}
    state = ad.grpnet(scaled(X, "F"), ad.glm.binomial(y), lmda_path=path, **options)
    if not len(state.lmdas):
        raise RuntimeError("no convergence")


def skglm(X: Any, y: np.ndarray, lam: float, threads: int) -> None:
    from skglm import SparseLogisticRegression

    SparseLogisticRegression(alpha=lam / len(y)).fit(scaled(X, "F"), y)


def glum(X: Any, y: np.ndarray, lam: float, threads: int) -> None:
    from glum import GeneralizedLinearRegressor

    GeneralizedLinearRegressor(
        family="binomial", alpha=lam / len(y), l1_ratio=1, scale_predictors=True
    ).fit(X, y)


def liblinear(X: Any, y: np.ndarray, lam: float, threads: int) -> None:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=1 / lam, l1_ratio=1, solver="liblinear", random_state=0
    )
    model.fit(scaled(X, "C"), y)


PYTHON = {peer.__name__: peer for peer in (adelie, skglm, glum, liblinear)}
DENSE = ("glmnet", *PYTHON)
SPARSE = ("glmnet", "skglm", "liblinear")


def write(folder: Path, X: Any, y: np.ndarray) -> None:
    """Store the arrays as raw bytes, in column order, for Python and R alike."""
    y.astype(float).tofile(folder / "y")
    if sparse.issparse(X):
        X = X.tocsc()
        X.data.tofile(folder / "data")
        X.indices.astype(np.int32).tofile(folder / "indices")
        X.indptr.astype(np.int32).tofile(folder / "indptr")
    else:
        np.ascontiguousarray(X.T).tofile(folder / "data")


def read(folder: Path) -> tuple[Any, np.ndarray]:
    """The arrays that `write` stored."""
    y, data = np.fromfile(folder / "y"), np.fromfile(folder / "data")
    if not (folder / "indptr").exists():
        return np.ascontiguousarray(data.reshape(-1, len(y)).T), y
    indices, starts = (np.fromfile(folder / n, np.int32) for n in ("indices", "indptr"))
    return sparse.csc_matrix((data, indices, starts), (len(y), len(starts) - 1)), y


class Peer:
    """A process that times one solver. It is started again after an overrun."""

    def __init__(self, name: str, python: str, threads: int) -> None:
        script = Path(__file__)
        program = (
            [python, script]
            if name in PYTHON
            else ["Rscript", script.with_suffix(".R")]
        )
        self.command = [*program, name, str(threads)]
        pools = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
        self.environment = os.environ | dict.fromkeys(pools, str(threads))
        self.process: Any = None

    def seconds(self, folder: Path, lam: float, limit: float) -> float | str:
        """The time of a fit to the arrays in `folder`, or why there is none."""
        if self.process is None and not self._start():
            return "absent"
        print(folder, repr(lam), sep="\t", file=self.process.stdin, flush=True)
        with ThreadPoolExecutor(1) as pool:
            try:
                return float(pool.submit(self.process.stdout.readline).result(limit))
            except TimeoutError:
                self.close()
                return f"> {limit * 1000:,.0f}"
            except ValueError:
                self.close()
                return "failed"

    def _start(self) -> bool:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        try:
            self.process = subprocess.Popen(
                self.command,
                stderr=subprocess.DEVNULL,
                text=True,
                env=self.environment,
                **pipes,
            )
        except FileNotFoundError:
            return False
        if self.process.stdout.readline().strip() != "ready":
            self.close()
        return self.process is not None

    def close(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None


def main(peer: str, threads: str) -> None:
    warnings.simplefilter("ignore")
    fit, rng = PYTHON[peer], np.random.default_rng(0)
    X, y = rng.random((100, 5)), np.arange(100.0) % 2
    fit(X, y, 1.0, int(threads))  # imports and compiling are not timed
    if peer in SPARSE:
        fit(sparse.csc_matrix(X), y, 1.0, int(threads))
    print("ready", flush=True)
    for line in sys.stdin:
        folder, lam = line.split("\t")
        X, y = read(Path(folder))
        times: list[float] = []
        while sum(times) < 0.3:
            start = time.perf_counter()
            fit(X, y, float(lam), int(threads))
            times.append(time.perf_counter() - start)
        del X
        print(statistics.median(times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
