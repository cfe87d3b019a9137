"""A document as HTML."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from .elements import Titled, printable

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
_TEMPLATES.filters["base64"] = lambda data: b64encode(data).decode()


def fragment(document: Titled) -> str:
    """For a notebook, whose fonts and colours it keeps."""
    return _TEMPLATES.get_template("fragment.html").render(document=document, rank=3)


def page(document: Titled) -> bytes:
    """A whole page that refers to no other file."""
    return (
        _TEMPLATES.get_template("page.html").render(document=document, rank=1).encode()
    )
