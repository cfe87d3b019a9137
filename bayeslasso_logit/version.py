"""The package's version, which each fit records."""

__version__ = "0.2.0"
