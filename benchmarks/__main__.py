"""Measure everything, and write the figures into the book's performance page.

`python -m benchmarks` does every part; name parts, such as `training`, to redo only those.
"""

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import lightgbm
import xgboost

from benchmarks import (
    calibration,
    coverage_bands,
    coverage_intervals,
    defaults,
    evaluation,
    scale,
    training,
)
from benchmarks.timing import Result

PAGE = Path(__file__).parent.parent / "book" / "reference" / "performance.md"
PEERS = "numpy scipy scikit-learn imbalance-xgboost scoringrules model-diagnostics"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def _time(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1000)
    return f"{float(f'{seconds * factor:.2g}'):g} {unit}"


def _versus(results: list[Result]) -> str:
    def row(result: Result) -> list[str]:
        ratio = result.theirs / result.ours
        if result.target > 1:
            found, target = f"{ratio:.1f}× as fast", f"{result.target:g}×"
        else:
            found, target = f"{1 / ratio:.2f}× the time", f"{1 / result.target:g}×"
        verdict = target if ratio >= result.target else f"**{target}, missed**"
        return [result.job, f"{result.rows:,}", _time(result.ours), result.peer, found, verdict]

    return _table(["Job", "Rows", "Time", "Peer", "Against it", "Target"], map(row, results))


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = [f"{package} {version(package)}" for package in PEERS.split()]
    versions += [f"{booster.__name__} {booster.__version__}" for booster in (lightgbm, xgboost)]
    return (
        f"Measured on {os.cpu_count()} cores ({name[1] if name else platform.processor()}), "
        f"{platform.system()}, Python {platform.python_version()}, with {', '.join(versions)}."
    )


def _defaults() -> str:
    outcomes = defaults.run()

    def summary(arm: str, library: str) -> list[str]:
        chosen = [each for each in outcomes if (each.arm, each.library) == (arm, library)]
        losses, means = [each.log_loss for each in chosen], [each.mean_forecast for each in chosen]
        spread = f"{min(means):.2f} to {max(means):.2f}"
        return [arm, library, f"{geometric_mean(losses):.3f}", f"{max(losses):.3f}", spread]

    def by_data(name: str) -> list[str]:
        found = {(each.library, each.arm): each.log_loss for each in outcomes if each.data == name}
        arms = [*defaults.LOSSES, defaults.PEERS[0]]
        cells = [[f"{found[library, arm]:.2f}" for library in defaults.BOOSTERS] for arm in arms]
        return [name, *map(" / ".join, cells)]

    arms = dict.fromkeys(each.arm for each in outcomes)
    rows = [summary(arm, library) for arm in arms for library in defaults.BOOSTERS]
    return (
        _table(["Way of fitting", "Booster", "Log-loss", "At worst", "Mean forecast"], rows)
        + "\n\nThe same log-loss for each data set, with LightGBM / XGBoost:\n\n"
        + _table(["Data", *defaults.LOSSES, "scikit-learn"], map(by_data, defaults.LOADERS))
    )


def _scale() -> str:
    rows = [
        [
            f"`{name}`",
            *(f"{_time(a)} / {_time(b)}" for a, b in zip(times[::2], times[1::2], strict=True)),
        ]
        for name, times in scale.run().items()
    ]
    (seconds, gigabytes), imports = scale.whole_report(), scale.imports()
    return (
        _table(["Call", *(f"{size:,} rows" for size in scale.SIZES)], rows)
        + f"\n\nA weighted `report` of two models on 10 million rows, drawn and saved, takes "
        f"{_time(seconds)} and peaks at {gigabytes:.1f} GB, inputs included. A new process takes "
        f"{_time(imports['lossnotes'])} to `import lossnotes`, and "
        f"{_time(imports['sklearn.base'])} to import scikit-learn alone."
    )


def _coverage() -> str:
    rows = [*coverage_bands.run(), *coverage_intervals.run()]
    cells = ([what, setting, f"{share:.1%}", f"{runs:,}"] for what, setting, share, runs in rows)
    return _table(["What", "Setting", "Coverage", "Simulations"], cells)


PARTS = {
    "machine": _machine,
    "defaults": _defaults,
    "training": lambda: _versus(training.run()),
    "evaluation": lambda: _versus([*evaluation.run(), *calibration.run()]),
    "scale": _scale,
    "coverage": _coverage,
}

for part in sys.argv[1:] or PARTS:
    text, start, end = PARTS[part](), f"<!-- measured: {part} -->", "<!-- end -->"
    print(text, end="\n\n", flush=True)
    before, after = PAGE.read_text(encoding="utf-8").split(start)
    PAGE.write_text(f"{before}{start}\n\n{text}\n\n{after[after.index(end) :]}", encoding="utf-8")
