"""Timing, and printing a figure beside its target."""

import statistics
import time
from collections.abc import Callable

MET, MISSED = "met", "MISSED"


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def report(
    name: str, figure: float, unit: str = "", *, at_most: float | None = None, at_least: float | None = None
) -> None:
    target = ""
    if at_most is not None:
        target = f"target: at most {at_most:g}, {MET if figure <= at_most else MISSED}"
    elif at_least is not None:
        target = f"target: at least {at_least:g}, {MET if figure >= at_least else MISSED}"
    shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
    print(f"{name:<72} {shown:>10} {unit:<8} {target}".rstrip(), flush=True)
