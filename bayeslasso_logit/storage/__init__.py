"""Models as files: the format, its migrations, and what a file may hold."""

from .files import read, without_rows, write

__all__ = ["read", "without_rows", "write"]
