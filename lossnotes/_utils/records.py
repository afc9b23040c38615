"""Immutable results that print well in a terminal and in a notebook."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from html import escape
from typing import Any, dataclass_transform

import numpy as np


def show(value: Any) -> str:
    """Write a value briefly: four significant digits, and only the ends of a long array."""
    if isinstance(value, np.ndarray):
        if len(value) <= 6:
            return f"[{', '.join(map(show, value))}]"
        return (
            f"[{show(value[0])}, {show(value[1])}, ..., {show(value[-1])}] ({len(value):,} values)"
        )
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def html_table(rows: Sequence[Sequence[str]], caption: str) -> str:
    """Lay out rows of text, each headed by its first cell. Text is never read as markup."""
    body = "".join(
        f'<tr><th scope="row" style="text-align:left">{escape(head)}</th>'
        + "".join(f"<td>{escape(cell)}</td>" for cell in cells)
        + "</tr>"
        for head, *cells in rows
    )
    # The classes stop MathJax from typesetting whatever lies between dollar signs.
    return (
        '<table class="dataframe tex2jax_ignore mathjax_ignore">'
        f"<caption>{escape(caption)}</caption><tbody>{body}</tbody></table>"
    )


@dataclass_transform(frozen_default=True)
class Record:
    """A subclass becomes a frozen dataclass, with read-only arrays, that prints as a table.

    Fields that are None, or declared with ``field(repr=False)``, are not printed.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False, eq=False)(cls)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = value = value.copy()  # it may be the caller's
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A field that was added after the record was pickled takes its default.
        declared = fields(self)  # type: ignore[arg-type]
        vars(self).update({f.name: f.default for f in declared if f.default is not MISSING} | state)
        Record.__post_init__(self)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    def _rows(self) -> list[tuple[str, str]]:
        names = [field.name for field in fields(self) if field.repr]  # type: ignore[arg-type]
        return [(name, show(vars(self)[name])) for name in names if vars(self)[name] is not None]

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(name) for name, _ in rows)
        return "\n".join([type(self).__name__, *(f"  {k:<{width}}  {v}" for k, v in rows)])

    def _repr_html_(self) -> str:
        return html_table(self._rows(), type(self).__name__)
