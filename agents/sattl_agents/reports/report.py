"""Writes a study's report: one self-contained HTML page, Markdown, LaTeX tables, charts and CSV."""

import base64
import csv
import re
from pathlib import Path

import jinja2
import pandas as pd

from sattl.files import write_atomically
from sattl_agents.plots import FORMATS, encode
from sattl_agents.reports.results import frames_of
from sattl_agents.reports.sections import default_title, sections_of
from sattl_agents.studies.folder import StudyFolder

_PAGES = ("report.html", "report.md", "tables.tex")
# Text that a spreadsheet would evaluate, or turn into a number, a date or a truth value. An apostrophe is matched
# too, so that taking one off always gives the text back.
_NOT_PLAIN_TEXT = re.compile(r"\s*([(.$]?\d|[-+=@']|(true|false)\s*$)", re.IGNORECASE)
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "{}$&#_%"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "-": "-{}"}
)


def write_report(study: StudyFolder, title: str | None) -> list[Path]:
    """Write the report into the study's folder, from whatever has been scored so far.

    The title by default names the networks and the worlds. Returns the files written, but for the charts.
    """
    frames = frames_of(study)
    sections = list(sections_of(study, frames))
    charts = {
        name + suffix: encode(figure, Path(name + suffix))
        for name, figure in (section.chart for section in sections if section.chart)
        for suffix in FORMATS
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        trim_blocks=True,
    )
    templates.filters |= {"embedded": lambda name: base64.b64encode(charts[name]).decode(), "md": _md, "tex": _tex}
    content = {"title": title or default_title(study), "sections": sections}
    texts = {name: templates.get_template(f"{name}.jinja").render(content) for name in _PAGES}
    texts |= {f"{name}.csv": _csv(frame) for name, frame in frames._asdict().items()}
    for name, data in (charts | {name: text.encode() for name, text in texts.items()}).items():
        write_atomically(study.path / name, data)
    return [study.path / name for name in texts]


def _csv(frame: pd.DataFrame) -> str:
    """The frame as CSV in which text stays text in a spreadsheet, and numbers stay numbers.

    All text is quoted, since some spreadsheets also split a line at `;`.
    """

    def as_cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _NOT_PLAIN_TEXT.match(value) else value

    return frame.astype(object).map(as_cell).to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)


def _md(text: str) -> str:
    """Text on one line, escaped for Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def _tex(text: str) -> str:
    """Text on one line, escaped for LaTeX. A number's sign becomes a minus, and no two hyphens join into a dash."""
    escaped = " ".join(text.split()).translate(_LATEX)
    with_minus_signs = re.sub(r"(?<![^ (])-\{\}(?=\d)", "$-$", escaped)
    return re.sub(r"-\{\}(?!-)", "-", with_minus_signs)
