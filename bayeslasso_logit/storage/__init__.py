"""Models as files: the format, its migrations, and what a file may hold."""

from .files import read, write

__all__ = ["read", "write"]
