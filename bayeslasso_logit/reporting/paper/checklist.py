"""Where a report answers each item of TRIPOD+AI, and what is left to its authors."""

from collections.abc import Sequence

from ..formats.elements import Row, Table

AUTHORS = "Authors"
# An item, its topic, the headings or captions that answer it, and what they leave open.
ITEMS: tuple[tuple[str, str, tuple[str, ...], str], ...] = (
    ("1, 2", "Title and abstract", (), ""),
    ("3, 4", "Background, intended use and aims", (), ""),
    ("5", "Where and when the data arose", (), ""),
    ("6", "Setting, eligibility and treatments", (), ""),
    ("7", "How the data were cleaned", (), ""),
    (
        "8",
        "The outcome",
        ("Outcome and predictors",),
        "its definition, timing and assessment",
    ),
    (
        "9",
        "The predictors",
        ("Outcome and predictors",),
        "their choice, timing and measurement",
    ),
    ("10", "Size of the study", ("Sample size",), "how it was decided"),
    ("11", "Handling of gaps", ("Missing data",), "why values were missing"),
    (
        "12a–c",
        "Building and internally validating the model",
        ("Model development", "Model performance"),
        "",
    ),
    ("12d, 23b", "Differences between centres", (), ""),
    ("12e", "Measures of performance", ("Model performance",), ""),
    ("12f, 24", "Updating the model", ("Recalibration",), ""),
    (
        "12g, 22",
        "The model in full, to compute a risk",
        ("Risk equation", "Coefficients"),
        "",
    ),
    ("13", "Unequal classes", ("Model performance",), ""),
    ("14", "Fairness", ("Performance by subgroup",), "what was done to address it"),
    (
        "15",
        "What the model gives",
        ("Model performance",),
        "any threshold for a decision",
    ),
    (
        "16",
        "How the evaluation data differ",
        ("Development and external",),
        "setting, eligibility and definitions",
    ),
    ("17", "Ethical approval and consent", (), ""),
    ("18", "Funding, interests, protocol, data and code", (), ""),
    ("19", "Involvement of patients and the public", (), ""),
    (
        "20a",
        "Flow of participants",
        ("Flow of participants",),
        "exclusions before these data",
    ),
    (
        "20b",
        "Who the participants were",
        ("Characteristics",),
        "key dates and follow-up",
    ),
    ("20c", "Participants of the evaluation", ("Development and external",), ""),
    ("21", "Patients and events analysed", ("Flow of participants",), ""),
    (
        "23a",
        "Performance, with intervals",
        ("Internal validation", "External validation", "Performance by subgroup"),
        "",
    ),
    ("25–27", "Interpretation, limitations and use in practice", (), ""),
)
IF_DONE = ("12d, 23b", "12f, 24", "16", "20c")


def checklist(places: Sequence[tuple[str, str]]) -> Table:
    """`places` pairs each heading and caption with how to refer to it."""
    rows = []
    for item, topic, wanted, left in ITEMS:
        found = list(
            dict.fromkeys(place for title, place in places if title.startswith(wanted))
        )
        rest = (
            f"{AUTHORS}: {left}" * bool(left)
            if found
            else AUTHORS + ", if it applies" * (item in IF_DONE)
        )
        rows.append(Row(item, [topic, "; ".join(found) or "–", rest or "–"]))
    note = (
        "The topics are paraphrased. Submit the journal's own form (Collins et al., "
        "2024)."
    )
    header = ["Item", "Topic", "In this report", "Still to write"]
    return Table(header, rows, [note], "Items of TRIPOD+AI", prose=True)
