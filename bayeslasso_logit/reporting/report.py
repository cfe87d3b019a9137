"""The report: what a journal asks of a prediction model, in one file."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO

from ..analysis.statistics import rows_used
from ..errors import BlogitError
from ..matrices import Sample
from ..model import Model
from ..runtime import require
from ..validation import LABELS, Validation
from .equation import equation, variables
from .files import as_path, write_atomically
from .formats import html
from .formats.document import Document
from .formats.elements import (
    Block,
    Bullets,
    Code,
    Facts,
    Heading,
    Paragraph,
    Picture,
    Row,
    Table,
    printable,
)
from .labels import label
from .methods import methods
from .notes import notes
from .numbers import count, counted, percent
from .odds_table import odds_table, zeroed
from .participants import characteristics, missing_data
from .prior import prior_of
from .summary import diagnostics

Labels = Mapping[str, str]
MOST_TERMS = 30  # in the table of selection frequencies
MOST_CURVES = 6
DOTS_AN_INCH = 200


def write_report(model: Model, path: object, labels: Labels, title: str | None) -> None:
    """Write HTML or Word, as the file's name says."""
    target = as_path(path)
    suffix = target.suffix.lower()
    if suffix not in (".html", ".htm", ".docx"):
        raise BlogitError(
            f"The report's name, {target.name!r}, does not say its format. End it in "
            '".html" or ".docx".'
        )
    require("matplotlib", "report")
    page = html.page
    if suffix == ".docx":
        require("docx", "report")
        from .formats import word

        page = word.page
    write_atomically(target, page(report(model, _checked(model, labels), title)))


def report(model: Model, labels: Labels, title: str | None) -> Document:
    """The sections, with their tables and figures numbered."""
    outcome = labels.get(model.design.outcome, model.design.outcome)
    blocks: list[Block] = [Heading("Methods"), *map(Paragraph, methods(model, labels))]
    blocks += [Heading("Participants"), *_participants(model, labels)]
    blocks += [Heading("Model"), *_model(model, labels)]
    blocks += [Heading("Performance"), *_performance(model, labels)]
    blocks += [Heading("Prior and diagnostics")]
    blocks += [Facts([*prior_of(model).facts(), *diagnostics(model)])]
    blocks += [Heading("Risk equation"), *_equation(model, labels)]
    numbers = {"Table": 0, "Figure": 0}
    for place, block in enumerate(blocks):
        if isinstance(block, Table | Picture):
            kind = "Table" if isinstance(block, Table) else "Figure"
            numbers[kind] += 1
            caption = f"{kind} {numbers[kind]}. {block.caption}"
            blocks[place] = replace(block, caption=caption)
    return Document(str(title or f"Prediction model: {outcome}"), blocks)


def _checked(model: Model, labels: Labels) -> Labels:
    """Labels as text. One mapping may serve many models, so it may have spare names."""
    if not hasattr(labels, "items"):
        raise BlogitError(
            f"labels= is a {type(labels).__name__}. Give a mapping from variables to "
            'their labels, such as {"age": "Age, years"}.'
        )
    return {str(name): printable(str(text)) for name, text in labels.items()}


def _participants(model: Model, labels: Labels) -> Iterator[Block]:
    attrition, scaling = model.attrition, model.solution.scaling
    used = rows_used(model)
    text = f"Of {counted(attrition.given, 'row')}, {used:,} were analysed"
    if used == attrition.given:
        text = f"All {counted(used, 'row')} were analysed"
    if attrition.weighted:
        text += f", standing for {count(scaling.nobs)} observations"
    text += (
        f". The event occurred in {count(scaling.events)} "
        f"({percent(scaling.events / scaling.nobs)})."
    )
    if model.training is not None and isinstance(model.training.data, Sample):
        yield Paragraph(text)
        table = characteristics(model, model.training, labels)
        yield replace(table, caption="Characteristics of the participants")
    else:
        yield Paragraph(
            f"{text} The rows were not at hand when this report was written, so it "
            "lacks the table and the figures that are drawn from them."
        )
    if attrition.missing or attrition.imputed:
        yield replace(missing_data(model, labels), caption="Missing data")
    if model.stack is not None and attrition.imputed:
        caption = "Observed and imputed values"
        yield from _picture(model, labels, "imputation", caption)


def _model(model: Model, labels: Labels) -> Iterator[Block]:
    coef, terms = model.solution.coef.tolist(), model.design.terms
    kept = [term for term in terms if any(coef[column] for column in term.columns)]
    text = f"The model kept {len(kept):,} of {counted(len(terms), 'candidate term')}."
    if names := zeroed(model, labels, 400):
        text += f" Set to zero: {'; '.join(names)}."
    yield Paragraph(text)
    if (table := odds_table(model, labels=labels)).rows:
        yield replace(table, caption="Coefficients and odds ratios")
    if remarks := notes(model):
        yield Bullets(remarks)
    if kept:
        yield from _picture(
            model, labels, "forest", "Odds ratios of the selected terms"
        )
    curves = [term for term in kept if term.kind == "basis"]
    for term in curves[:MOST_CURVES]:
        caption = f"Predicted risk against {label(term, labels)}"
        yield from _picture(model, labels, "effect", caption, term=term.name)


def _performance(model: Model, labels: Labels) -> Iterator[Block]:
    validation = model.validation
    if validation is None:
        auc, brier = model.apparent
        yield Paragraph(
            f"The apparent AUC was {auc:.3f}, and the Brier score {brier:.3f}. They "
            "were measured on the rows that were fitted, and overstate how well "
            "the model will do in new patients. The model has not been validated."
        )
    else:
        table = validation.table
        rows = [
            Row(LABELS[name], ["–" if math.isnan(x) else f"{x:z.3f}" for x in values])
            for name, values in zip(table.index, table.to_numpy(float), strict=True)
        ]
        refits = (
            f"Of {counted(validation.n, 'refit')}, {validation.n_failed:,} failed and "
            f"{validation.n_empty:,} selected no predictor."
        )
        auc = table.loc["auc"]
        yield Paragraph(
            f"The AUC was {auc['apparent']:.3f} on the rows that were fitted, and "
            f"{auc['corrected']:.3f} after internal validation. The corrected figures "
            "estimate performance in new patients from the same population."
        )
        header = ["Measure", *(name.capitalize() for name in table.columns)]
        yield Table(header, rows, [refits, *validation.notes], "Internal validation")
        yield from _selection(model, validation, labels)
    for kind, caption in (
        ("roc", "Receiver operating characteristic curve (apparent)"),
        ("calibration", "Observed against predicted risk (apparent)"),
        ("decision", "Decision curve (apparent)"),
    ):
        yield from _picture(model, labels, kind, caption)
    if validation is not None:
        caption = "Stability of the model over the refits"
        yield from _picture(model, labels, "stability", caption)


def _selection(model: Model, validation: Validation, labels: Labels) -> Iterator[Block]:
    terms, coef = {term.name: term for term in model.design.terms}, model.solution.coef
    rows = [
        Row(
            label(terms[name], labels),
            [f"{share:.0%}", "yes" if coef[list(terms[name].columns)].any() else "no"],
        )
        for name, share in validation.selection.head(MOST_TERMS).items()
    ]
    rest = len(validation.selection) - len(rows)
    footnotes = [f"No other term of the {rest:,} was selected more often."] * bool(rest)
    if rows:
        header = ["Term", "Share of refits", "In the model"]
        yield Table(header, rows, footnotes, "How often each term was selected")


def _equation(model: Model, labels: Labels) -> Iterator[Block]:
    design = model.design
    yield Paragraph(
        f"The risk is the probability that {design.outcome} = {design.event}. A "
        "comparison such as (x == 'a') is 1 when true and 0 otherwise, * multiplies, "
        "** raises to a power, and log is the natural logarithm."
    )
    yield Code(equation(model, error=1e-3).split("\n"))
    if key := [
        f"{name} is {labels[name]}" for name in variables(model) if name in labels
    ]:
        yield Paragraph(f"In the equation, {'; '.join(key)}.")


def _picture(
    model: Model, labels: Labels, kind: str, caption: str, **options: str
) -> Iterator[Block]:
    from .plots import figure

    try:
        page = figure(kind, model, labels=labels, **options)
    except BlogitError:  # this model has no such figure
        return
    stream = BytesIO()
    page.savefig(stream, format="png", dpi=DOTS_AN_INCH)
    yield Picture(stream.getvalue(), page.get_figwidth(), caption)
