"""The report: what a journal asks of a prediction model, in one file."""

from .report import write_report

__all__ = ["write_report"]
