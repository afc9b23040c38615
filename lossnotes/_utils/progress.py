"""Show how far a long loop has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 5.0  # seconds of silence before the first line


def track(items: Sequence[T], what: str, progress: bool = True) -> Iterator[T]:
    """Yield `items`, counting them on stderr once the loop has run for `PATIENCE` seconds."""
    due, shown = time.monotonic() + PATIENCE, False
    for done, item in enumerate(items):
        if progress and time.monotonic() >= due:
            print(f"\r{what}: {done:,} of {len(items):,}", end="", file=sys.stderr, flush=True)
            due, shown = time.monotonic() + 0.5, True
        yield item
    if shown:
        print(f"\r{what}: {len(items):,} of {len(items):,}", file=sys.stderr)
