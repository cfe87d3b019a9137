"""A document as plain blocks, and its text, HTML, LaTeX and Word forms.

Blocks hold text and never markup, so each format does its own escaping.
"""
