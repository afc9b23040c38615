"""Figures with sliders that need no kernel: every frame is stored in a Vega-Lite chart."""

import base64
import itertools
import json
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lossnotes._utils.extras import require
from lossnotes._utils.palette import PALETTE, colour
from lossnotes.book._marks import Area, Bars, HLine, Line, Points, Readout, Shape, VLine
from lossnotes.book._style import GRID, INK

SLIDER_MIME = "application/vnd.vegalite.v5+json"
MAX_FRAMES, MAX_BYTES = 500, 400_000
WIDTH = 660  # fixed, because JupyterLab gives a chart no container to fill
Spec = dict[str, Any]


@dataclass(frozen=True)
class Control:
    """A slider over `values` (numbers or words), which begins at `start` or else at the first."""

    label: str
    values: Collection[Any]
    start: float | str | None = None

    def describe(self) -> Spec:
        """Return the label, the text of each value and the index of the first one shown."""
        texts = [_text(value) for value in self.values]
        if len(texts) < 2:
            raise ValueError(f"The control {self.label!r} needs at least two values.")
        start = texts[0] if self.start is None else _text(self.start)
        if start not in texts:
            raise ValueError(f"start={start} is not among the values of {self.label!r}: {texts}.")
        return {"label": self.label, "values": texts, "start": texts.index(start)}


def _text(value: float | str) -> str:
    if isinstance(value, str):
        return value
    number = float(f"{round(value, 12):.10g}") + 0.0
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


@dataclass(frozen=True)
class _Axis:
    title: str
    limits: tuple[float, float]
    log: bool

    def __post_init__(self) -> None:
        if not (0 if self.log else -math.inf) < self.limits[0] < self.limits[1] < math.inf:
            raise ValueError(
                f"The limits of {self.title!r} must be finite and increasing, and positive on a "
                f"log axis; got {self.limits}."
            )

    def encoding(self, field: str) -> Spec:
        scale = {"domain": [float(limit) for limit in self.limits], "nice": False}
        scale |= {"type": "log"} if self.log else {"zero": False}
        return {"field": field, "type": "quantitative", "title": self.title, "scale": scale}

    def pack(self, values: ArrayLike) -> str:
        """Join the values, rounded to under a pixel; one that can't be drawn is left blank."""
        low, high = self.limits
        span = high - low
        decimals = 3 - math.floor(math.log10(span))

        def rounded(value: float) -> str:
            if not math.isfinite(value) or (self.log and value <= 0):
                return ""
            # Rounding to ten digits first keeps a last-bit difference from tipping a tie.
            value = float(f"{value:.10g}")
            if self.log:
                return f"{value:.4g}"
            value = min(max(value, low - 100 * span), high + 100 * span)
            return f"{round(value, decimals) + 0.0:.12g}"

        return ",".join(map(rounded, np.ravel(values).tolist()))


def _columns(mark: Shape, floor: float) -> Spec:
    """Return a mark's coordinates, by Vega-Lite channel."""
    columns = {name: np.asarray(getattr(mark, name), float) for name in "xy" if hasattr(mark, name)}
    if isinstance(mark, Area):
        columns["y2"] = np.maximum(np.asarray(mark.base, float), floor)
    if isinstance(mark, Bars):
        centre, half = columns["x"], np.asarray(mark.width, float) / 2
        columns |= {"x": centre - half, "x2": centre + half, "y2": max(floor, 0.0)}
    return dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))


def _look(mark: Shape, position: int) -> Spec:
    kind, opacity = {
        Line: ("line", 1), Points: ("circle", 1), Area: ("area", 0.25), Bars: ("rect", 0.7),
        VLine: ("rule", 1), HLine: ("rule", 1),
    }[type(mark)]  # fmt: skip
    default = colour("baseline") if kind == "rule" else PALETTE[position % len(PALETTE)]
    look = {"type": kind, "color": mark.colour or default, "clip": True, "aria": False}
    look["opacity"] = opacity if mark.opacity is None else mark.opacity
    if kind in ("line", "rule"):
        look["strokeWidth"] = 2.5 if kind == "line" else 1.5
        look["strokeDash"] = [6, 4] if mark.dashed else [1, 0]
    if isinstance(mark, Line):
        look["order"] = False
    if isinstance(mark, Points):
        look["size"] = mark.size
    return look


def _layer(frames: Sequence[Shape], position: int, axes: dict[str, _Axis]) -> Spec:
    """Return the layer that draws one mark in whichever frame is chosen."""
    columns = [_columns(mark, axes["y"].limits[0]) for mark in frames]
    names = list(columns[0])
    data = {}
    for name in names:
        packed = [axes[name[0]].pack(column[name]) for column in columns]
        data[name] = packed if len(set(packed)) > 1 else packed[:1]
    split = "split(datum.{0}[frame % length(datum.{0})], ',')"
    return {
        "data": {"values": [{f"all_{name}": packed for name, packed in data.items()}]},
        "transform": [
            *({"calculate": split.format(f"all_{name}"), "as": f"text_{name}"} for name in names),
            {"flatten": [f"text_{name}" for name in names]},
            *({"calculate": f"toNumber(datum.text_{name})", "as": name} for name in names),
            {"filter": " && ".join(f"isValid(datum.{name})" for name in names)},
        ],
        "mark": _look(frames[0], position),
        "encoding": {
            name: axes[name].encoding(name) if name in axes else {"field": name} for name in names
        },
    }


def _legend(looks: dict[str, Spec]) -> Spec:
    """Return an invisible layer whose legend shows each label's colour, dash and shape."""

    def each(choose: Callable[[Spec], Any]) -> Spec:
        choices = json.dumps([choose(look) for look in looks.values()])
        return {"expr": f"{choices}[datum.index]"}

    dot, square = "M-.4,0A.4,.4 0 1 1 .4,0A.4,.4 0 1 1 -.4,0Z", "M-.5,-.5h1v1h-1Z"
    symbols = {"line": "stroke", "rule": "stroke", "circle": dot}
    columns = f"max(1, floor((outerWidth - 80) / {45 + 7 * max(map(len, looks))}))"
    legend = {
        "title": None, "orient": "bottom", "columns": {"expr": columns}, "labelLimit": 280,
        "labelFontSize": 13, "columnPadding": 16, "symbolStrokeWidth": 2.5,
        "symbolType": each(lambda look: symbols.get(look["type"], square)),
        "symbolSize": 450,
        "symbolDash": each(lambda look: look.get("strokeDash", [1, 0])),
        "symbolFillColor": each(lambda look: look["color"]),
        "symbolOpacity": each(lambda look: look["opacity"]),
    }  # fmt: skip
    scale = {"domain": list(looks), "range": [look["color"] for look in looks.values()]}
    return {
        "data": {"values": []},
        "mark": {"type": "rule", "aria": False},
        "encoding": {"stroke": {"field": "a", "type": "nominal", "scale": scale, "legend": legend}},
    }


def _chart(frames: list[list[Any]], controls: list[Spec], axes: dict[str, _Axis]) -> Spec:
    """Return the chart's layers, and the parameters and title that follow the controls."""
    kinds = [
        [(m.label, _look(m, 0)) if isinstance(m, Shape) else type(m) for m in f] for f in frames
    ]
    if any(kind != kinds[0] for kind in kinds):
        raise ValueError(
            "draw must return the same marks, with the same labels, looks and order, for "
            "every value. Give a mark empty arrays to hide it; put changing text in a Readout."
        )
    tracks = list(zip(*frames, strict=True))
    shapes = [track for track in tracks if not isinstance(track[0], Readout)]
    layers = [_layer(track, position, axes) for position, track in enumerate(shapes)]
    looks = {t[0].label: a["mark"] for t, a in zip(shapes, layers, strict=True) if t[0].label}
    params, frame, settings = [], "0", []
    for number, control in enumerate(controls):
        name, size = f"control{number}", len(control["values"])
        bind = {"input": "range", "min": 0, "max": size - 1, "step": 1}
        bind["name"] = f"{control['label']}, step "
        params.append({"name": name, "value": control["start"], "bind": bind})
        frame = f"({frame}) * {size} + {name}"
        texts = [f"{control['label']} = {value}" for value in control["values"]]
        settings.append(f"{json.dumps(texts)}[{name}]")
    title = {"text": {"expr": " + ',  ' + ".join(settings)}}
    readouts = [[mark.text for mark in t] for t in tracks if isinstance(t[0], Readout)]
    if readouts:
        title["subtitle"] = {"expr": f"[{', '.join(f'{json.dumps(r)}[frame]' for r in readouts)}]"}
    return {
        "params": [
            *params,
            {"name": "frame", "expr": frame},
            {"name": "outerWidth", "value": WIDTH},
        ],
        "title": title,
        "layer": [*layers, _legend(looks)] if looks else layers,
    }


def slider(
    draw: Callable[..., Sequence[Shape | Readout]],
    controls: Control | Sequence[Control],
    *,
    xlabel: str,
    ylabel: str,
    xlim: tuple[float, float],
    ylim: tuple[float, float],
    alt: str,
    prompt: str,
    xlog: bool = False,
    ylog: bool = False,
    height: int = 300,
) -> None:
    """Show a figure that the reader changes with one or two sliders.

    Parameters
    ----------
    draw : callable
        Takes one value per control and returns a list of marks, the same kinds every time.
    controls : Control or list of Control
        `draw` is called once for every combination of their values.
    xlabel, ylabel : str
        Axis titles, as plain text.
    xlim, ylim : pair of float
        Axis limits, which stay fixed while the sliders move.
    alt : str
        What the figure shows, for a reader who can't see it.
    prompt : str
        What to try and what to look for, in Markdown. It is the figure's caption.
    xlog, ylog : bool
        Whether an axis is logarithmic.
    height : int
        The plot's height in pixels. In the book, its width follows the page.
    """
    controls = [controls] if isinstance(controls, Control) else controls
    if len(controls) not in (1, 2):
        raise ValueError(f"A slider figure takes one or two controls, not {len(controls)}.")
    if not (alt.strip() and prompt.strip()):
        raise ValueError("A slider figure needs both alt text and a prompt.")
    described = [control.describe() for control in controls]
    if math.prod(len(control["values"]) for control in described) > MAX_FRAMES:
        raise ValueError(f"Every frame is stored: use at most {MAX_FRAMES} combinations of values.")
    axes = {"x": _Axis(xlabel, xlim, xlog), "y": _Axis(ylabel, ylim, ylog)}
    settings = itertools.product(*(control.values for control in controls))
    spec = {
        "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
        "description": alt,
        "usermeta": {"controls": described},
        "width": WIDTH, "height": height, "padding": 10, "background": "white",
        "autosize": {"type": "fit-x", "contains": "padding", "resize": True},
        "config": {
            "view": {"stroke": None},
            "axis": {"gridColor": GRID, "labelFontSize": 12, "titleFontSize": 13, "tickCount": 6,
                     "titleFontWeight": "normal", "titleColor": INK},
            "title": {"anchor": "start", "fontSize": 14, "subtitleFontSize": 13, "color": INK},
        },
        **_chart([list(draw(*setting)) for setting in settings], described, axes),
    }  # fmt: skip
    if (size := len(json.dumps(spec))) > MAX_BYTES:
        raise ValueError(
            f"The frames take {size:,} bytes, over {MAX_BYTES:,}: use fewer points or values."
        )
    still = require("vl_convert", "book").vegalite_to_png(spec, "5.21", scale=1.5)
    display = require("IPython.display", "book").display
    png = base64.b64encode(still).decode()
    display({SLIDER_MIME: spec, "image/png": png, "text/plain": alt}, raw=True)
    display({"text/markdown": f"**Try it.** {prompt}", "text/plain": prompt}, raw=True)
