"""A document, which prints as text and renders as HTML or LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...console import for_stdout
from . import latex, text
from .elements import Block


@dataclass(frozen=True, repr=False)
class Document:
    """A title and blocks. It prints as text, and renders in notebooks."""

    title: str
    blocks: Sequence[Block]

    def as_text(self) -> str:
        """Plain text, at most 88 characters wide."""
        return text.render(self)

    def as_html(self) -> str:
        """An HTML fragment with its own styles."""
        from .html import fragment  # Jinja is slow to load

        return fragment(self)

    def as_latex(self) -> str:
        """A LaTeX fragment that needs no package."""
        return latex.render(self)

    def __repr__(self) -> str:
        return for_stdout(self.as_text())

    def _repr_html_(self) -> str:
        return self.as_html()
