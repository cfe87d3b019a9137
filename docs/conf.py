"""The Sphinx site. Pages hold no directives, so they read well on a git host too."""

import os
import re
from importlib.metadata import version as installed
from typing import Any

project = html_title = "bayeslasso_logit"
release = installed("bayeslasso-logit")

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "**/sg_execution_times.rst", "vignettes/index.rst"]
html_theme = "furo"
html_show_copyright = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]

default_role = "code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_rtype = False

os.environ["TQDM_DISABLE"] = "1"  # the gallery would print progress bars as output
sphinx_gallery_conf = {
    "examples_dirs": "../vignettes",
    "gallery_dirs": "vignettes",
    "filename_pattern": r"\.py$",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),
    "show_signature": False,
}

API = """
```{eval-rst}
Functions
---------

.. autofunction:: bayeslasso_logit.blogit
.. autofunction:: bayeslasso_logit.fit_matrix
.. autofunction:: bayeslasso_logit.load
.. autofunction:: bayeslasso_logit.dataset

Results
-------

.. autoclass:: bayeslasso_logit.BlogitResults()
   :members:
   :inherited-members:
.. autoclass:: bayeslasso_logit.score.Score()
   :members: predict, validate, evaluate
.. autoclass:: bayeslasso_logit.reporting.summary.Summary()
   :members: as_text, as_html, as_latex
.. autoclass:: bayeslasso_logit.reporting.prior.Prior()
   :members: lam, logpdf
.. autoclass:: bayeslasso_logit.reporting.participants.Description()
.. autoclass:: bayeslasso_logit.reporting.comparison.Comparison()
.. autoclass:: bayeslasso_logit.validation.Validation()
   :members: stability

scikit-learn
------------

.. autoclass:: bayeslasso_logit.sklearn.BlogitClassifier
   :members: fit, predict, predict_proba, decision_function

Errors
------

.. autoexception:: bayeslasso_logit.BlogitError
.. autoexception:: bayeslasso_logit.BlogitWarning
```
"""


def add_directives(app: Any, name: str, source: list[str]) -> None:
    """Point links to vignettes at their pages, and add navigation and docstrings."""
    text = re.sub(r"\(\.\./(vignettes/\w+)\.py\)", r"(\1.rst)", source[0])
    if name.endswith("index"):
        # The pages that lead a table's rows, under each heading, form the sidebar.
        for section in text.split("\n## ")[1:]:
            if pages := re.findall(r"^\| \[.*?\]\((.*?)\)", section, re.MULTILINE):
                options = [":hidden:", f":caption: {section.splitlines()[0]}"]
                text += "\n".join(["\n```{toctree}", *options, "", *pages, "```\n"])
    source[0] = text + API if name == "api" else text


def setup(app: Any) -> None:
    app.connect("source-read", add_directives)
