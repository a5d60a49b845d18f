"""Usage: xplane-csv.py FILE slices|points STAT...

Prints an XPlane's events as CSV, as JAX reads them. Fails if two events of a line overlap without nesting.
"""

import csv
import sys
from collections.abc import Iterator
from typing import Any

from jax.profiler import ProfileData

Row = list[object]


def slices(line: Any, wanted: list[str]) -> Iterator[Row]:
    around: list[tuple[int, Any]] = []
    for event in line.events:
        start, duration = round(event.start_ns), round(event.duration_ns)
        while around and around[-1][0] <= start and (around[-1][0] < start + duration or len(around) > 1):
            around.pop()
        if around and start + duration > around[-1][0]:
            sys.exit(f"{event.name} at {start} overlaps {around[-1][1].name} on {line.name}")
        around.append((start + duration, event))
        outer, stats = around[0][1], dict(event.stats)
        yield [line.name, dict(outer.stats).get("tid", "NA"), outer.name, len(around) - 1, event.name, start, duration] + [
            stats.get(name, "NA") for name in wanted
        ]


def points(line: Any) -> Iterator[Row]:
    for event in line.events:
        ((name, value),) = event.stats
        yield [name, round(event.start_ns), value]


def main(path: str, what: str, *wanted: str) -> None:
    data = ProfileData.from_file(path)
    environment = dict(data.find_plane_with_name("Task Environment").stats)
    if not 0 < environment["profile_start_time"] <= environment["profile_stop_time"]:
        sys.exit(f"bad times: {environment}")

    out = csv.writer(sys.stdout, lineterminator="\n")
    if what == "points":
        out.writerow(["track", "time", "value"])
    else:
        out.writerow(["track", "tid", "stay", "depth", "name", "start", "duration", *wanted])
    for line in data.find_plane_with_name("/host:CPU").lines:
        if (line.name == "_counters_") == (what == "points"):
            out.writerows(points(line) if what == "points" else slices(line, list(wanted)))


if __name__ == "__main__":
    main(*sys.argv[1:])
