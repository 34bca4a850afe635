"""Timing two things in turn, and printing the outcome as a row of a table."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

# onputer reads a file anew until it is this many seconds old, since its time could hide a change.
SETTLING_SECONDS = 2


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """In milliseconds."""
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def times(work: Callable[[], object], rounds: int) -> list[float]:
    return [timed(work)[0] for _ in range(rounds)]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spread(samples: Sequence[float], unit: str = "ms") -> str:
    """The median, and the 99th percentile, which of fewer than 100 samples is the largest."""
    p99 = sorted(samples)[len(samples) * 99 // 100]
    return f"{number(statistics.median(samples))} {unit}" + (f" ({number(p99)})" if len(samples) > 1 else "")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|")


def compare(
    work: str, reference: str, pairs: Sequence[tuple[float, float]], most: float | None, unit: str = "ms"
) -> None:
    """Each pair is our figure and theirs. `most` is the highest ratio that meets the target, if any."""
    ours, theirs = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    ratio = statistics.median(ours) / statistics.median(theirs)
    verdict = "none" if most is None else f"{most:.3g}" + ("" if ratio <= most else ", **missed**")
    row(work, spread(ours, unit), f"{reference}, {spread(theirs, unit)}", f"{ratio:.3g}", verdict)


def alternate(ours: Callable[[], T], theirs: Callable[[], T], rounds: int) -> list[tuple[float, float]]:
    """The two must give the same answer. A first round warms both up, and is not counted."""
    pairs = []
    for _ in range(rounds + 1):
        (our_time, our_answer), (their_time, their_answer) = timed(ours), timed(theirs)
        assert our_answer == their_answer, f"{our_answer!r:.300} is not {their_answer!r:.300}"
        pairs.append((our_time, their_time))
    return pairs[1:]
