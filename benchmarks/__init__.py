"""Measurements behind the figures in docs/benchmarks/. Run each with `python -m`."""
