"""Timing, memory and tables for the benchmarks."""

import time
import tracemalloc


def best(function, seconds=0.3):
    """The least time of one call, over at least three calls after a first that warms up."""
    times, end = [], None
    while len(times) < 4 or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        end = end or time.perf_counter() + seconds
    return min(times[1:])


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def extra_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.1f}"


def shown(seconds):
    return (
        f"{seconds:.3g} s"
        if seconds >= 1
        else f"{seconds * 1e3:.3g} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.3g} µs"
    )


def against(peer, ours):
    """Our time, and how many times quicker than the peer that is."""
    return f"{shown(ours)} ({peer / ours:.1f}×)"


def table(title, header, rows):
    """Print Markdown, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |", flush=True)
