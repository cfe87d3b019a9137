import base64

import numpy as np
import pandas as pd
import pytest

from bayeslasso_logit import BlogitError, blogit, dataset, load
from bayeslasso_logit.reporting import report as reporting
from bayeslasso_logit.reporting.formats.elements import Picture, Table
from bayeslasso_logit.reporting.methods import methods
from bayeslasso_logit.reporting.participants import characteristics

from .models import HOSTILE, Page, clinic, hostile

docx = pytest.importorskip("docx")
pytest.importorskip("matplotlib")

LABELS = {"age": "Age, years", "cp": "Chest pain", "unused": "Spare"}


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(reporting, "_picture", lambda *args, **options: [])


@pytest.fixture(scope="module")
def study():
    formula = "disease ~ ns(age, 3) + sex + cp + chol + ca + thal"
    res = blogit(formula, dataset("heart"), force=["sex"])
    res.validate(n=5)
    return res, res.validate(n=10, seed=1)


def word_rows(path):
    tables = docx.Document(path).tables
    return [[cell.text for cell in row.cells] for table in tables for row in table.rows]


def test_three_calls_give_the_whole_report(study, tmp_path, monkeypatch):
    res, latest = study
    monkeypatch.setattr(reporting, "DOTS_AN_INCH", 30)
    document = reporting.report(res._model, LABELS, None)
    monkeypatch.setattr(reporting, "report", lambda *args: document)  # draw only once
    res.report(tmp_path / "r.html")
    res.report(tmp_path / "r.docx")
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    sources = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    assert len(sources) == len(docx.Document(tmp_path / "r.docx").inline_shapes) == 6
    for source in sources:
        assert base64.b64decode(source.partition("base64,")[2]).startswith(b"\x89PNG")

    rows = word_rows(tmp_path / "r.docx")
    for table in (block for block in document.blocks if isinstance(block, Table)):
        for name, cells, _ in table.rows:
            assert [name, *cells] in rows and {name, *cells} - {""} <= set(page.text)
    filled = [[cell for cell in row if cell] for row in rows]
    assert ["AUC", *(f"{x:.3f}" for x in latest.table.loc["auc"])] in filled
    assert ["asymptomatic", "reference"] in filled and ["Chest pain"] in filled
    assert ["ca", "4 (1.3%)"] in filled
    male = res.tidy(exponentiate=True).set_index("term").loc["sex[T.male]"]
    assert any(row[:1] == ["male"] and f"{male.estimate:.2f}" in row for row in filled)
    text = "".join(page.text)
    assert latest.description in text and "risk = 1 / (1 + exp(-link))" in text


def test_the_reports_rounded_equation_is_close_enough(study, tmp_path, without_figures):
    res, _ = study
    res.report(tmp_path / "r.docx")
    paragraphs = docx.Document(tmp_path / "r.docx").paragraphs
    (code,) = [p.text for p in paragraphs if p.style.name == "Equation"]
    frame = dataset("heart").dropna()[:20]
    for patient, link in zip(
        frame.to_dict("records"), res.predict(frame, kind="link"), strict=True
    ):
        exec(code, names := {"exp": np.exp, **patient})
        assert names["link"] == pytest.approx(link, abs=1e-3)


def test_a_loaded_model_reports_what_it_can(study, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "DOTS_AN_INCH", 30)
    res, latest = study
    res.save(tmp_path / "model.json")
    blocks = reporting.report(load(tmp_path / "model.json")._model, {}, None).blocks
    captions = " ".join(b.caption for b in blocks if isinstance(b, Table | Picture))
    assert "Odds ratios" in captions and "Internal validation" in captions
    assert "participants" not in captions and "Receiver" not in captions
    assert latest.description in str(blocks) and "not at hand" in str(blocks)


def test_names_stay_text(tmp_path, without_figures):
    title = "</title><script>x</script>\x00"
    for name in ("r.html", "r.DOCX"):
        hostile().report(tmp_path / name, labels={"group": "<u>Group"}, title=title)
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert not {"script", "b", "i", "u"} & {tag for tag, _ in page.tags}
    names = {*HOSTILE[:-1], "bell and break", "<u>Group", "<b>bold</b>", "]]>&amp;"}
    assert names <= set(page.text)
    assert names <= {row[0] for row in word_rows(tmp_path / "r.DOCX")}


def test_participants_are_counted_by_their_weights():
    frame = clinic(60).assign(
        n=np.tile([1, 2, 0, 4], 15), smoker=np.tile([0, 0, 1], 20)
    )
    model = blogit("y ~ age + stage + smoker", frame, weights="n")._model
    table = characteristics(model, model.training, {})
    cells = {row.name: row.cells for row in table.rows}
    everyone = frame.loc[frame.index.repeat(frame["n"])]
    for place, rows in enumerate(
        [everyone, *map(everyone.query, ("y == 1", "y == 0"))]
    ):
        age = np.quantile(
            rows["age"], [0.5, 0.25, 0.75], method="averaged_inverted_cdf"
        )
        assert cells["age"][place] == "{:g} ({:g} to {:g})".format(*age)
        for name, has in (("III", rows["stage"] == "III"), ("smoker", rows["smoker"])):
            assert cells[name][place] == f"{has.sum()} ({has.mean():.1%})"


def test_wide_data_describe_only_the_selected_variables():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 60))).add_prefix("g")
    res = blogit("y ~ .", frame.assign(y=frame["g7"] > 0))
    table = characteristics(res._model, res._model.training, {})
    assert [row.name for row in table.rows] == ["Number", *res.selected]


@pytest.mark.parametrize(
    "options, said, unsaid",
    [
        (
            {},
            "complete-case.*no penalty was tuned.*not validated",
            "Forced|offset|often",
        ),
        ({"lam": 3}, "fixed at λ = 3", "Jeffreys"),
        ({"lam": 0}, "maximum likelihood", "Laplace"),
        ({"missing": "impute"}, "imputed 10 times", "complete-case|excluded"),
        ({"standardize": False}, "not standardised", "unit variance"),
        ({"force": ["age"]}, "without penalty: Age, years", "filled"),
        ({"weights": np.tile([0.5, 1.5], 200)}, "as often as", "filled"),
    ],
)
def test_the_methods_are_true_to_the_options(options, said, unsaid):
    frame = clinic()
    frame.loc[:1, "crp"] = np.nan
    model = blogit("y ~ age + crp", frame, **options)._model
    text = pd.Series([" ".join(methods(model, LABELS))])
    assert text.str.contains(said).item() and not text.str.contains(unsaid).item()


@pytest.mark.parametrize(
    "method, words",
    [("orthant", "with bounds"), ("blogreg", "Cawley"), ("adaptive", "Figueiredo")],
)
def test_the_methods_name_the_estimator(method, words):
    res = blogit("y ~ age + crp + sex", clinic(), method=method)
    assert words in methods(res._model, {})[1]
    assert "Method" in str(res.summary())


def test_bad_arguments_are_named(study, tmp_path):
    with pytest.raises(BlogitError, match=r"r\.pdf.*\.docx"):
        study[0].report(tmp_path / "r.pdf")
    with pytest.raises(BlogitError, match="labels= is a list"):
        study[0].report(tmp_path / "r.html", labels=["Age"])
    assert not list(tmp_path.iterdir())
