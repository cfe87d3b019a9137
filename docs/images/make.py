"""Redraw the pictures of figures.md and the README: python docs/images/make.py"""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from bayeslasso_logit import blogit, dataset

LABELS = {
    "age": "Age",
    "sex": "Sex",
    "cp": "Chest pain",
    "thalach": "Peak heart rate",
    "oldpeak": "ST depression",
    "ca": "Vessels seen",
}


def save(page: Figure, name: str) -> None:
    """Write a PNG with a small palette, which takes a third of the space."""
    stream = BytesIO()
    page.savefig(stream, dpi=110)
    picture = Image.open(stream).convert("RGB").quantize(64, dither=Image.Dither.NONE)
    picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


def main() -> None:
    """Fit the pages' models and draw them."""
    formula = "disease ~ ns(age, 3) + sex + cp + thalach + oldpeak + ca"
    res = blogit(formula, dataset("heart"))
    res.validate()
    for kind in ("forest", "path", "nomogram"):
        save(res.plot(kind, labels=LABELS).figure, kind)
    save(res.plot("effect", term="age", by="sex", labels=LABELS).figure, "effect")
    every = blogit("died ~ .", dataset("heart_failure"))
    save(every.plot("forest").figure, "readme")
    save(every.plot("stability").figure, "stability")
    page = Figure(figsize=(9, 4.6), layout="constrained")
    for kind, ax in zip(("roc", "calibration"), page.subplots(1, 2), strict=True):
        res.plot(kind, ax=ax)
    save(page, "performance")


if __name__ == "__main__":
    main()
