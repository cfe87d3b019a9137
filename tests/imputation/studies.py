"""Studies with gaps that depend on the outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit


def study(n=600, share=0.3, seed=0, link=lambda d: d.x + 0.3 * d.z):
    """A whole study, and the same with gaps in x, which is correlated 0.7 with w."""
    rng = np.random.default_rng(seed)
    x, noise, z = rng.normal(size=(3, n))
    whole = pd.DataFrame({"x": x, "w": 0.7 * x + 0.51**0.5 * noise, "z": z})
    whole["y"] = 1 * (rng.random(n) < expit(link(whole) - 0.5))
    lacking = rng.random(n) < share * (0.6 + whole.y)
    return whole, whole.assign(x=whole.x.mask(lacking))


def clinic(n=400, seed=0, share=0.15):
    """Each kind of variable, with gaps in all but age."""
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, n)
    frame = pd.DataFrame(
        {
            "age": age,
            "crp": np.exp(rng.normal(age / 30, 1)),
            "visits": rng.poisson(age / 40) * 1.0,
            "packs": np.where(rng.random(n) < 0.7, 0, rng.gamma(3, 8, n)),
            "flag": 1.0 * (rng.random(n) < 0.08),
            "stage": rng.choice(["I", "II", "III"], n, p=[0.5, 0.3, 0.2]),
            "grade": rng.choice([1.0, 2.0, 5.0], n),
        }
    )
    link = (age - 60) / 12 + 0.5 * np.log(frame.crp) + (frame.stage == "III") - 2
    gaps = (rng.random(frame.shape) < share) & (frame.columns != "age")
    return frame.mask(gaps).assign(y=1 * (rng.random(n) < expit(link)))
