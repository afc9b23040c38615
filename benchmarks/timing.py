"""Time rival calls against each other."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

# The code was tuned at the sizes that its targets name. These two were chosen afterwards.
UNTUNED = 47_000, 2_900_000


@dataclass(frozen=True)
class Result:
    """One job's time here and in a peer, in seconds, and the speed-up that we aim for."""

    job: str
    rows: int
    peer: str
    ours: float
    theirs: float
    target: float


def side_by_side(
    calls: Mapping[str, Callable[[], object]],
    rounds: int = 7,
    seconds: float = 0.05,
    warm: bool = True,
) -> dict[str, float]:
    """Return each call's median time, taking turns so that drift affects all alike.

    With `warm`, an untimed call first fills the caches. Quick calls are repeated to fill `seconds`.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values() if warm else ():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            start, repeats = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - start) < seconds or not repeats:
                call()
                repeats += 1
            times[name].append(elapsed / repeats)
    return {name: median(values) for name, values in times.items()}
