"""Saved models of format version 1, with what they gave before they were saved.

The files stand for those that users keep, so never write them again. They came from
commit df450c0, by `python -m tests.storage.make_version_1`.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslasso_logit import BlogitError, blogit, fit_matrix

FOLDER = Path(__file__).with_name("version_1")


def damp(x, by=1, among=()):
    return np.log1p(x) / by + x.round().isin(among)


def band(x):
    return np.where(x > 60, "old", "young")


FUNCTIONS = {"damp": damp, "band": band, "np.tanh": np.tanh}
FORMULAS = {
    "arithmetic": "y ~ I(age^2 / 100 - crp * 2 + 1) + I(-age %/% 10 + age %% 7)"
    " + pmax(crp, 2) + pmin(age, 70) + clip(crp, 1, 5) + exp2(noise) + exp10(base)"
    " + floor(crp) + ceiling(noise) + sin(age) + cos(age) + sign(noise)"
    " + round(age / 2, 1) + round(crp) + log(crp, 3) + log2(age) + log10(crp + 1)"
    " + log1p(crp) + exp(base) + expm1(noise) + sqrt(age) + abs(noise) + I((-2)^flag)",
    "logic": "y ~ I(age < 40 | age >= 80) + I(crp <= 2 & !(noise > 0))"
    " + I(sex == 'male') + I(stage != 'II') + I(stage %in% c('I', 'III'))"
    " + I(grade %in% c(1, 3)) + I(grade == 2) + ifelse(age > 50, crp, 0)"
    " + ifelse(noise > 1, 'high', sex) + I(40 < age <= 60) + I(sex == partner)"
    " + I(crp < Inf & flag) + I(~flag * age) + crp.where(1, 0) + I(flag + (age > 60))",
    "statistics": "y ~ scale(age) + center(crp) + I(noise - mean(noise))"
    " + I(base / sd(base)) + I(age > median(age)) + I(crp > quantile(crp, 0.9))"
    " + I(scale(age)^2) + I((crp - min(crp))^2 / max(crp))",
    "categories": "y ~ factor(grade, levels=c(3, 2, 1), labels=c('c', 'b', 'a'))"
    " + relevel(stage, 'II') + C(flag) + C(sex, Treatment('male')) + factor(code)"
    " + cut(age, c(0, 50, 70, Inf)) + cut(noise, c(-Inf, 0, Inf), c('low', 'high'))"
    " + cut(crp, c(0, 3, 999), right=FALSE, include.lowest=TRUE) + spelt + text",
    "splines": "y ~ ns(age, 3) + rcs(crp, 4) + bs(noise, 5) + poly(base, 3)"
    " + poly(grade, 2, raw=TRUE) + bs(log(crp), degree=1, knots=1)",
    "interactions": "y ~ sex * stage + ns(age, 2):sex + crp:noise + stage:base"
    " + factor(grade):partner + sex:flag:crp",
    "no_intercept": "y ~ stage + sex + age + offset(base) + offset(log(crp) / 4) - 1",
    "names": "y ~ `heart rate` + log(`heart rate`):sex + µ + I(µ^2) + Intercept"
    " + I(`log` * `C`) + sqrt(low.bw)",
    "functions": "y ~ damp(crp, by=2, among=c(1, 2)) + band(age) + np.tanh(noise)"
    " + ns(damp(age), 2)",
    "counts": "cbind(grade, 4 - grade) ~ age + sex",
    "test_outcome": "I(crp > 3) ~ age + sex",
    "factor_outcome": "factor(status) ~ age + crp",
    "separated": "y ~ age + I(y2 * (noise > 1.5))",
    "rare_reference": "y ~ age + site",
    "empty": "y ~ noise",
}
OPTIONS = {
    "imputed": {"missing": "impute", "force": ["sex"]},
    "weighted": {"weights": "grade", "event": "dead"},
    "fixed_lambda": {"lam": 2.0, "standardize": False},
    "unpenalised": {"lam": 0},
    "adaptive": {"method": "adaptive"},
    "orthant": {"method": "orthant"},
    "blogreg": {"method": "blogreg"},
}


def patients(n, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 86, n) + rng.choice([0, 0.1, 0.5, 0.7], n),
            "crp": rng.lognormal(1, 0.8, n).round(2),
            "noise": rng.normal(size=n).round(3),
            "base": rng.normal(0, 0.3, n).round(3),
            "sex": rng.choice(["female", "male"], n),
            "partner": rng.choice(["female", "male"], n),
            "stage": rng.choice(["I", "II", "III"], n),
            "grade": rng.integers(1, 4, n),
            "flag": rng.random(n) < 0.3,
            "code": 10**17 + rng.integers(0, 3, n),
            "spelt": rng.choice(["No", "No", "no", "Yes"], n),
            "text": rng.normal(size=n).round(2).astype(str),
            "site": ["A", *rng.choice(["B", "C"], n - 1)],
        }
    )
    for name in "heart rate", "µ", "Intercept", "log", "C", "low.bw":
        frame[name] = rng.gamma(5, size=n).round(2)
    link = ((frame.age - 55) / 15) ** 2 + np.log(frame.crp) - 3.2 + frame.base
    link += 1.2 * (frame.sex == "male") + 1.5 * (frame.stage == "III")
    y = (link + rng.logistic(size=n) > 0).astype(int)
    return frame.assign(y=y, y2=y, status=np.where(y, "dead", "alive"))


def with_gaps(frame):
    frame = frame.astype({"grade": float})
    for step, name in enumerate(["age", "crp", "stage", "grade", "sex"]):
        frame.loc[step::17, name] = np.nan
    return frame


def fits():
    frame, new = patients(400, 0), with_gaps(patients(30, 1))
    new.loc[29, ["age", "noise", "base"]] = 120, 9, -3  # beyond every boundary knot
    for name, formula in FORMULAS.items():
        # A light penalty keeps every column, so that each one shows in the risks.
        light = {"lam": 1e-3} if formula.count("+") > 2 else {}
        yield name, blogit(formula, frame, **light), new
    for name, options in OPTIONS.items():
        left = "status" if "event" in options else "y"
        data = with_gaps(frame) if "missing" in options else frame
        formula = f"{left} ~ ns(age, 2) + log(crp) + sex + stage + C(grade) + noise"
        res = blogit(formula, data, **options)
        res.validate("cv" if name == "weighted" else "bootstrap", n=10)
        yield name, res, new
    genes = pd.DataFrame(np.random.default_rng(2).normal(size=(46, 210)).round(2))
    genes = genes.add_prefix("x").assign(y=lambda g: (3 * g.x0 + g.x1 > 0) * 1)
    yield "wide", blogit("y ~ .", genes[:40]), genes[40:]
    columns = ["age", "crp", "grade"]
    matrix = with_gaps(frame)[columns]
    options = {"offset": frame.base, "missing": "impute"}
    yield "matrix", fit_matrix(matrix, frame.y, **options), new.assign(offset=new.base)
    plain = new[["noise", "base", "y"]].set_axis(["x1", "x2", "y"], axis=1)
    X = frame[["noise", "base"]].to_numpy()
    yield "array", fit_matrix(X, frame.y.to_numpy(), lam=0.1), plain
    res = blogit("y ~ age + sex", frame)
    res._model.posterior = "The posterior is too large to compute."
    yield "no_posterior", res, new


def answers(res, new):
    """All that a loaded model must give again, as JSON values."""
    calls = {
        "columns": lambda: list(res.params.index),
        "params": lambda: res.params.tolist(),
        "selected": lambda: res.selected.terms,
        "event": lambda: str(res.event),
        "fit": lambda: [res.lam, res.n_hat, res.llf, res.llnull, res.nobs, res.n_iter],
        "risks": lambda: res.predict(new).tolist(),
        "risk_limits": lambda: res.predict(new, interval=True).to_numpy().tolist(),
        "limits": lambda: res.conf_int(0.1).to_numpy().tolist(),
        "bse": lambda: res.bse.tolist(),
        "positive": lambda: res.tidy(all=True).prob_positive.tolist(),
        "auc": lambda: float(res.evaluate(new).loc["auc", "estimate"]),
    }
    if (validation := res._model.validation) is not None:
        calls["validated"] = lambda: validation.table["corrected"].tolist()
    found = {}
    for name, call in calls.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                found[name] = call()
        except BlogitError:
            found[name] = "error"
    return found


if __name__ == "__main__":
    from bayeslasso_logit import load

    for name, res, new in fits():
        res.save(FOLDER / f"{name}.json")
        expected = answers(res, new)
        if name == "rare_reference":  # its covariances are withheld from the file
            expected = answers(load(FOLDER / f"{name}.json"), new)
        record = {"new": new.to_dict("list"), "expected": expected}
        (FOLDER / f"{name}.expected.json").write_text(json.dumps(record))
