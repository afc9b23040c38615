"""A report's numbers as a table, in text and in HTML."""

import textwrap
from html import escape

import numpy as np

from lossnotes._report._numbers import Numbers
from lossnotes._utils.forecasts import worse_than_chance
from lossnotes.evaluation import Comparison

WIDTH = 80
FEW = 50  # rows of a class, below which intervals were seen to cover too seldom


def _heading(report: Numbers) -> str:
    counts = f"{report.rows:,} rows, {report.events:,} events"
    return f"{report.loss!r} on {counts} (base rate {100 * report.base_rate:.3g}%)"


def _table(report: Numbers) -> list[list[str]]:
    """Return the rows of cells, headed by the names."""
    # A score has digits down to the second of its margin of error.
    errors = [(m.high or 0) - (m.low or 0) for m in report._models]
    digits = _decimals(
        min([e for e in errors if 0 < e < np.inf] or [report._models[0].uncertainty / 10])
    )
    level, columns = f"  {100 * report.level:g}% interval", []
    for name, model in zip(report.names, report._models, strict=True):
        cells = [
            ("", " ".join(str(name).splitlines())),
            ("Score (lower is better)", _number(model.score, digits)),
            (level, _span(model.low, model.high, digits)),
            ("Skill against base rate", _number(model.skill, 3)),
            ("Miscalibration", _number(model.miscalibration, digits)),
            ("Discrimination", _number(model.discrimination, digits)),
            ("Uncertainty", _number(model.uncertainty, digits)),
            ("Mean forecast", f"{100 * model.mean_forecast:.3g}%"),
            ("AUC", _number(model.auc, 3)),
            ("Average precision", _number(model.average_precision, 3)),
        ]
        if any(each.infinite for each in report._models):
            cells.insert(3, ("  rows with infinite loss", f"{model.infinite:,}"))
        if len(report.names) > 1:
            heads = "Difference from baseline", level, "  verdict"
            cells += zip(heads, _difference(model.comparison, digits), strict=True)
        columns.append([cell for _, cell in cells])
    return [list(row) for row in zip([head for head, _ in cells], *columns, strict=True)]


def _notes(report: Numbers) -> list[str]:
    """Return what a reader must know to read the table rightly."""
    notes = [
        f"Score = miscalibration - discrimination + uncertainty. Intervals cover {report.covers}."
    ]
    if report.clip is not None:
        notes.append(f"Forecasts were moved to at least {report.clip:g} from 0 and 1.")
    others = report.rows - report.events
    if min(report.events, others) < FEW:
        rarer = f"{others} row(s) without the event" if others < report.events else None
        notes.append(
            f"Caution: with only {rarer or f'{report.events} event(s)'}, the intervals may be too "
            "narrow, and the other numbers are rough."
        )
    for name, model in zip(report.names, report._models, strict=True):
        if model.infinite:
            notes.append(
                f"Caution: {name} forecast exactly 0 or 1 and was wrong in {model.infinite:,} "
                "row(s). That makes its score infinite, however good its other forecasts are. To "
                "judge those, pass clip=1e-6 or use Brier()."
            )
        if model.auc is not None and worse_than_chance(model.auc, report.events, others):
            notes.append(
                f"Caution: {name} ranks the rows far worse than chance. Is it the probability of "
                "the other class?"
            )
    return notes


def as_text(report: Numbers) -> str:
    """Lay the table out in 80 columns, in several parts if the models need more."""
    heads, *columns = zip(*_table(report), strict=True)
    margin = [head.ljust(max(map(len, heads))) for head in heads]
    room, tables = WIDTH - len(margin[0]) - 2, [margin]
    for column in columns:
        cells = [cell if len(cell) <= room else f"{cell[: room - 3]}..." for cell in column]
        width = max(map(len, cells)) + 2
        if len(tables[-1][0]) + width > WIDTH:
            tables.append(margin)
        tables[-1] = [a + b.rjust(width) for a, b in zip(tables[-1], cells, strict=True)]
    body = ["\n".join(line.rstrip() for line in table) for table in tables]
    heading, *notes = (textwrap.fill(text, WIDTH) for text in (_heading(report), *_notes(report)))
    return "\n\n".join([heading, *body, *notes])


def as_html(report: Numbers) -> str:
    """Lay the table out for a notebook. Names are never read as markup."""
    (_, *names), *rows = _table(report)
    cell = "padding:.2em .6em;text-align:right"
    top = "".join(f'<th scope="col" style="{cell}">{escape(name)}</th>' for name in names)
    body = ""
    for head, *cells in rows:
        indent = "1.6em;font-weight:normal" if head.startswith(" ") else ".6em"
        body += f'<tr><th scope="row" style="text-align:left;padding:.2em .6em .2em {indent}">'
        body += f"{head.strip()}</th>"
        body += "".join(f'<td style="{cell};white-space:nowrap">{x}</td>' for x in cells) + "</tr>"
    notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in _notes(report))
    # Colours are the page's own. The classes keep MathJax away from dollar signs in names.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(_heading(report))}</p>'
        '<div style="overflow-x:auto" tabindex="0"><table class="dataframe" '
        'style="table-layout:auto;font-variant-numeric:tabular-nums">'
        f"<thead><tr><td></td>{top}</tr></thead><tbody>{body}</tbody></table></div>"
        f"{notes}</div>"
    )


def _decimals(width: float) -> int:
    return int(np.clip(1 - np.floor(np.log10(width / 2)), 0, 12)) if width > 0 else 3


def _number(value: float | None, digits: int) -> str:
    if value is None:
        return "none"
    return f"{value:z.{digits}f}" if abs(value) < 1e6 else f"{value:.2g}"


def _span(low: float | None, high: float | None, digits: int) -> str:
    return "none" if low is None else f"{_number(low, digits)} to {_number(high, digits)}"


def _difference(result: Comparison | None, digits: int) -> list[str]:
    if result is None:
        return ["(baseline)", "", ""]
    width = (result.high or 0) - (result.low or 0)
    digits = _decimals(width) if 0 < width < np.inf else digits
    verdict = {"a is better": "better", "b is better": "worse"}.get(result.verdict, result.verdict)
    if result.infinite_a or result.infinite_b:
        verdict = "see the caution"
    return [_number(result.difference, digits), _span(result.low, result.high, digits), verdict]
