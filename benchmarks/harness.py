"""What every benchmark shares: arguments, timing, calling R, and publishing."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate
from threadpoolctl import threadpool_info

from .public_data import DEFAULT_FOLDER

HERE = Path(__file__).resolve().parent
PAGES = HERE.parent / "docs" / "benchmarks"


def parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="data folder")
    parser.add_argument("--publish", action="store_true", help="rewrite the docs page")
    return parser


def seconds(call: Callable[[], object], budget: float = 0.3) -> float:
    """The median time of a call after one warm-up; one timed call if it is slow."""
    call()
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rscript(script: str, *args: object, limit: float = 600, threads: int = 1) -> Any:
    """Run an R script of this folder and return the JSON that it prints."""
    count = {"OPENBLAS_NUM_THREADS": str(threads), "OMP_NUM_THREADS": str(threads)}
    command = ["Rscript", str(HERE / script), *map(str, args)]
    done = subprocess.run(
        command, capture_output=True, timeout=limit, check=True, env=os.environ | count
    )
    return json.loads(done.stdout)


def hardware() -> str:
    """One sentence on the machine of this run."""
    kernels = {str(pool.get("architecture")) for pool in threadpool_info()} - {"None"}
    return (
        f"Measured on {os.cpu_count()} {platform.machine()} cores, with OpenBLAS's "
        f"{', '.join(sorted(kernels))} kernel and Python {platform.python_version()}."
    )


def table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A Markdown table of ready-made cells, all but the first column right-aligned."""
    align = ["left", *["right"] * (len(headers) - 1)]
    return tabulate(rows, headers, "pipe", colalign=align, disable_numparse=True)


def show(options: argparse.Namespace, page: str, block: str, text: str) -> None:
    """Print a result and, with --publish, put it between the page's two markers."""
    print(text, end="\n\n", flush=True)
    if options.publish:
        path = PAGES / f"{page}.md"
        pattern = rf"(<!-- {block} -->\n).*?(<!-- end -->)"
        old = path.read_text(encoding="utf-8")
        new, found = re.subn(
            pattern, lambda m: f"{m[1]}\n{text}\n\n{m[2]}", old, count=1, flags=re.S
        )
        if not found:
            raise SystemExit(f"{path} has no marker <!-- {block} -->")
        path.write_text(new, encoding="utf-8")
