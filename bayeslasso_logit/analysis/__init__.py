"""The numbers derived from a fit, which tables and figures only render."""
