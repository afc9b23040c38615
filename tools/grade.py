"""Score capstone submissions: `python -m tools.grade key.csv SUBMISSION... > marks.csv`.

A bad file gets a row that names its fault, and the rest are still scored.
"""

import argparse
import csv
import io
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

import lossnotes as ln

COLUMNS = [
    "file",
    "log_loss",
    "brier",
    "share_of_attainable",
    "behind_truth",
    "low",
    "high",
    "problem",
]
LARGEST_FILE = 50_000_000  # bytes
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)", re.IGNORECASE)


def _rows(path: Path, wanted: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and its cells in the `wanted` columns."""
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"the file is over {LARGEST_FILE // 10**6} MB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("this is a workbook or UTF-16 text; save it as CSV UTF-8")
    # The header, perhaps below a title, shows which separator the file uses.
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for row in reader:
            header = [cell.strip().lower() for cell in row]
            if not set(wanted) <= set(header):
                continue
            if any(header.count(name) > 1 for name in wanted):
                raise ValueError(
                    f"line {reader.line_num}: the header repeats {' or '.join(wanted)}"
                )
            while not header[-1]:
                header.pop()
            for cells in ([cell.strip() for cell in each] for each in reader):
                if any(cells[len(header) :]):
                    raise ValueError(
                        f"line {reader.line_num} has more cells than the header; "
                        "is there an unquoted decimal comma?"
                    )
                if any(cells):
                    cells += [""] * len(header)
                    yield reader.line_num, [cells[header.index(name)] for name in wanted]
            return
    raise ValueError(f"no header row names the columns {' and '.join(wanted)}")


def _probability(cell: str, line: int) -> float:
    if not cell:
        raise ValueError(f"line {line}: the probability is missing")
    if not (match := _NUMBER.fullmatch(cell)):
        raise ValueError(f"line {line}: {cell[:30]!r} is not a number")
    value = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
    if not 0 <= value <= 1:
        cause = "a logit" if value < 0 else "a percentage without its sign"
        raise ValueError(f"line {line}: {cell} is not between 0 and 1; is it {cause}?")
    return value


def read(path: Path, column: str, ids: Collection[str] = ()) -> dict[str, float]:
    """Return a column of probabilities by id. Given `ids`, the file must have just those."""
    values: dict[str, float] = {}
    for line, (name, cell) in _rows(path, ["id", column]):
        if name.upper() in values:
            raise ValueError(f"line {line}: id {name!r} appears twice")
        if ids and name.upper() not in ids:
            raise ValueError(f"line {line}: id {name[:30]!r} is not in the test set")
        values[name.upper()] = _probability(cell, line)
    if missing := set(ids) - values.keys():
        raise ValueError(f"{len(missing):,} id(s) are missing, such as {min(missing)!r}")
    return values


def grade(path: Path, labels: dict[str, float], truth: dict[str, float]) -> dict[str, object]:
    """Return one submission's row of marks."""
    try:
        given = read(path, "p", labels)
    except (OSError, ValueError, csv.Error) as error:
        return {"problem": str(error)}
    y, p, eta = (np.array([column[name] for name in labels]) for column in (labels, given, truth))
    result = ln.compare(y, p, eta)
    marks: dict[str, object] = {
        "log_loss": f"{result.score_a:.5f}",
        "brier": f"{ln.score(y, p, ln.Brier()):.5f}",
    }
    if result.infinite_a:
        return marks | {
            "problem": f"{result.infinite_a:,} forecast(s) of exactly 0 or 1 were wrong"
        }
    constant = ln.LogLoss().entropy(y.mean())
    return marks | {
        "share_of_attainable": f"{(constant - result.score_a) / (constant - result.score_b):.3f}",
        "behind_truth": f"{result.difference:.5f}",
        "low": f"{result.low:.5f}",
        "high": f"{result.high:.5f}",
    }


def _as_text(cell: str) -> str:
    """Put an apostrophe wherever a spreadsheet could find the start of a formula.

    That is after any separator too: one that splits on semicolons ignores our quotes.
    """
    return re.sub(r"""(^|[,;|\t\r\n])(?=[\s"]*[=+\-@])""", r"\1'", cell)


def main(arguments: list[str] | None = None) -> None:
    """Print a CSV table with a row for each submission."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", type=Path)
    parser.add_argument("submissions", type=Path, nargs="+", help="CSV files, or folders of them")
    options = parser.parse_args(arguments)
    try:
        labels, truth = read(options.key, "y"), read(options.key, "eta")
    except (OSError, ValueError) as error:
        parser.error(f"{options.key} is not a key: {error}")
    writer = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n")
    writer.writeheader()
    for given in options.submissions:
        for path in sorted(filter(Path.is_file, given.rglob("*"))) if given.is_dir() else [given]:
            row = {"file": str(path), **grade(path, labels, truth)}
            texts = {name: _as_text(str(row[name])) for name in ("file", "problem") if name in row}
            writer.writerow(row | texts)


if __name__ == "__main__":
    main()
