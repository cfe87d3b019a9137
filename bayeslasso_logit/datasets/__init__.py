"""Three small public medical data sets."""

from importlib.resources import files

import pandas as pd

from ..errors import check_choice


def dataset(name: str) -> pd.DataFrame:
    """Return a bundled data set, with its 0/1 outcome in the first column.

    All three are from the UCI Machine Learning Repository, under CC BY 4.0. Their
    columns were renamed and their codes replaced by labels.

    Parameters
    ----------
    name : {"heart", "mammographic", "heart_failure"}
        ``"heart"``: 303 patients of the Cleveland Clinic. ``disease`` is coronary
        narrowing over 50%. Janosi, Steinbrunn, Pfisterer and Detrano (1988).

        ``"mammographic"``: 961 breast masses. The outcome is ``malignant``. Elter,
        Schulz-Wendtland and Wittenberg (2007), doi:10.24432/C53K6Z.

        ``"heart_failure"``: 299 patients. ``died`` is death during follow-up, and
        ignores censoring. Ahmad et al. (2017); Chicco and Jurman (2020),
        doi:10.24432/C5Z89R.

    Examples
    --------
    >>> dataset("heart").shape
    (303, 14)
    """
    check_choice("name", name, ("heart", "mammographic", "heart_failure"))
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)
