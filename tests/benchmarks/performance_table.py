#!/usr/bin/env python3
"""Tunes a suite afresh, times PyTorch on it, and rewrites that suite's table in docs/performance.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

Json = dict[str, Any]


@dataclass
class Row:
    name: str
    winner: str
    ours: float
    floor: float
    # Any of the vendor library, eager PyTorch and compiled PyTorch may lack the operation.
    peers: tuple[float | None, float | None, float | None]

    def speed_ups(self) -> list[float | None]:
        """Against each peer, and against the fastest."""
        ratios = [peer and peer / self.ours for peer in self.peers]
        return [*ratios, min(filter(None, ratios), default=None)]


def output_of(*command: str | Path, given: str | None = None) -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def family_of(problem: Json) -> str:
    if problem["op"] == "conv" and problem["groups"] == problem["in_channels"] > 1:
        return "depthwise"
    return "top-k" if problem.get("fn", "").endswith("topk") else str(problem["op"])


def row_of(entry: Json, pytorch: dict[str, float]) -> Row:
    gradient = entry["problem"].get("pass", "fwd")
    return Row(
        name=entry["name"] + ("" if gradient == "fwd" else f", {gradient}"),
        winner=entry["best"]["strategy"],
        ours=entry["best"]["time_us"],
        floor=entry["floor_us"],
        peers=(entry["vendor"] and entry["vendor"]["time_us"], pytorch.get("eager_us"), pytorch.get("compiled_us")),
    )


def line_of(cells: list[str], ratios: list[float | None]) -> str:
    shown = ["" if ratio is None else f"{ratio:.2f}×" + (" (loss)" if round(ratio, 2) < 1 else "") for ratio in ratios]
    return "| " + " | ".join(cells + shown) + " |"


def means_of(name: str, rows: list[Row]) -> str:
    columns = [[ratio for ratio in column if ratio] for column in zip(*(row.speed_ups() for row in rows), strict=True)]
    share = statistics.geometric_mean(row.floor / row.ours for row in rows)
    return line_of(
        [f"**{name}**", "", "", f"{share:.0%}"],
        [statistics.geometric_mean(column) if column else None for column in columns],
    )


def table_of(families: dict[str, list[Row]]) -> list[str]:
    lines = [
        "| Problem | Winner | µs | Of floor | Vendor | Eager | Compiled | Fastest peer |",
        "|---|---|" + "--:|" * 6,
    ]
    for family, rows in families.items():
        lines += [
            line_of([row.name, f"`{row.winner}`", f"{row.ours:,.1f}", f"{row.floor / row.ours:.0%}"], row.speed_ups())
            for row in rows
        ]
        lines.append(means_of(family, rows))
    return [*lines, means_of("all", [row for rows in families.values() for row in rows])]


def publish(suite: str, kind: str, results: Json, pytorch: Json, machine: Json) -> None:
    """Takes the JSON of `tiletune run`, of pytorch_times.py and of `tiletune devices`."""
    families = defaultdict(list)
    for entry in results["problems"]:
        families[family_of(entry["problem"])].append(row_of(entry, pytorch["times"].get(entry["line"], {})))

    device = next(one for one in machine["devices"] if one["device"].startswith(kind))
    libraries = [one["details"] for one in machine["libraries"] if (one["library"] == "onednn") == (kind == "cpu")]
    software = ", ".join([device["compiler"], *libraries, f"PyTorch {pytorch['version']}"])
    setting = f"`{suite}` on {device['details']}; {software}."

    start, end = f"<!-- {suite} on {kind} -->", "<!-- end -->"
    section = "\n".join([start, setting, "", *table_of(families), end])
    page = ROOT / "docs/performance.md"
    text, found = re.subn(f"{re.escape(start)}.*?{end}", lambda _: section, page.read_text(), flags=re.DOTALL)
    page.write_text(text if found else f"{text}\n{section}\n")
    print(section)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--tiletune", type=Path, default=ROOT / "build/tiletune")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        selection = [options.suite, "--device", options.device]
        results = output_of(options.tiletune, "run", *selection, "--db", f"{folder}/store", "--format", "json")
    pytorch = output_of(sys.executable, HERE / "pytorch_times.py", options.device, given=results)
    machine = output_of(options.tiletune, "devices", "--format", "json")
    publish(options.suite, options.device, json.loads(results), json.loads(pytorch), json.loads(machine))


if __name__ == "__main__":
    main()
