"""Fits that several tests read. None of them may change one."""

from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from bayeslasso_logit import blogit, dataset

HOSTILE = [
    "<script>alert(1)</script>",
    r"\input{x} 50% & $a_b$ #1 ~^",
    "[возраст] µg/ð 年齢",
    "{{ 7 * 7 }} \"q\" 'q' --",
    "bell\x07and\nbreak",
]


@cache
def heart():
    return blogit("disease ~ .", dataset("heart"), force=["age"])


def clinic(n=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.uniform(30, 85, n).round(),
            "crp": rng.lognormal(1, 0.8, n),
            "sex": rng.choice(["female", "male"], n),
            "stage": rng.choice(["I", "II", "III"], n),
            "noise": rng.normal(size=n),
            "base": rng.normal(0, 0.3, n),
        }
    )
    link = ((frame.age - 55) / 15) ** 2 + np.log(frame.crp) - 3.2 + frame.base
    link += 1.2 * (frame.sex == "male") + 1.5 * (frame.stage == "III")
    return frame.assign(y=(link + rng.logistic(size=n) > 0).astype(int))


@cache
def hostile():
    """Markup in every place where users' text can reach a document."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, len(HOSTILE))), columns=HOSTILE)
    link = frame.sum(axis=1)
    frame["group"] = rng.choice(["*a", "<b>bold</b>", "]]>&amp;"], 300)
    link += 2 * (frame["group"] != "*a")
    frame["y"] = np.where(link + rng.logistic(size=300) > 1, "<i>ill", "100% well")
    return blogit("y ~ .", frame, event="<i>ill")


def flat(document):
    """Printed text, whatever its line breaks."""
    return " ".join(str(document).split())


def line(document, start):
    """The words of the one line that starts so."""
    (found,) = [s for s in str(document).splitlines() if s.strip().startswith(start)]
    return found.strip().removeprefix(start).split()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)
