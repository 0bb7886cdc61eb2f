#!/usr/bin/env python3
"""Learns all that needs a card: the gate, the headline suite beside its peers, and compute-sanitizer on a sample.

Each part stops within its time, and leaves what it has in the results folder, from which the same command goes on.
The last part rewrites the GPU table of docs/performance.md.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from performance_table import HERE, ROOT, Json, output_of, publish

SUITE = "headline"
SANITIZERS = ["memcheck", "racecheck", "synccheck"]
PEER_PROBLEMS_AT_ONCE = 26
FAILURES = ["wrong", "crashed", "timeout", "compile_error"]


class OutOfTimeError(Exception):
    pass


@dataclass
class Run:
    tiletune: Path
    folder: Path
    deadline: float = 0

    def call(self, *command: str | Path, given: str | None = None) -> subprocess.CompletedProcess[str]:
        """Interrupts the command at the deadline, as Ctrl-C would."""
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            try:
                output, _ = process.communicate(given, timeout=self.deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)
                raise OutOfTimeError from None
        return subprocess.CompletedProcess(command, process.returncode, output)

    def kept(self, name: str, make: Callable[[], Json]) -> Json:
        """What an earlier call left under this name, or else what `make` returns."""
        path = self.folder / f"{name}.json"
        if not path.exists():
            path.write_text(json.dumps(make()))
        return dict(json.loads(path.read_text()))

    def verdicts(self, name: str, *arguments: str | Path) -> Json:
        def make() -> Json:
            done = self.call(self.tiletune, *arguments, "--device", "cuda", "--format", "json")
            if done.returncode not in (0, 1):
                sys.exit(done.returncode)
            return dict(json.loads(done.stdout))

        return self.kept(name, make)


def failures_in(results: Json) -> list[str]:
    return [
        f"{one['status']}: {one['strategy']} {one['tiling']} on {entry['name']}: {one['reason']}"
        for entry in results["problems"]
        for one in entry["candidates"]
        if one["status"] in FAILURES and not one["vendor"]
    ]


def gate_results(run: Run) -> Json:
    return run.verdicts("gate", "check")


def headline_results(run: Run) -> Json:
    run.kept("machine", lambda: json.loads(output_of(run.tiletune, "devices", "--format", "json")))
    return run.verdicts(SUITE, "run", SUITE, "--db", run.folder / f"{SUITE}.db")


def peer_times(run: Run) -> Json:
    problems = json.loads(output_of(run.tiletune, "list", SUITE, "--format", "json"))["problems"]

    def time_some(first: int) -> Json:
        given = json.dumps({"problems": problems[first : first + PEER_PROBLEMS_AT_ONCE]})
        done = run.call(sys.executable, HERE / "pytorch_times.py", "cuda", given=given)
        done.check_returncode()
        return dict(json.loads(done.stdout))

    shares = [
        run.kept(f"pytorch-{first}", partial(time_some, first))
        for first in range(0, len(problems), PEER_PROBLEMS_AT_ONCE)
    ]
    return {"version": shares[0]["version"], "times": {line: one for s in shares for line, one in s["times"].items()}}


def gate(run: Run) -> list[str]:
    return failures_in(gate_results(run))


def headline(run: Run) -> list[str]:
    return failures_in(headline_results(run))


def peers(run: Run) -> list[str]:
    peer_times(run)
    return []


def sanitize(run: Run) -> list[str]:
    """Replays each strategy under each tool, on the largest problem that it passed in the gate."""
    sample = {
        one["strategy"]: [entry["line"], "--strategy", one["strategy"], "--tiling", one["tiling"]]
        for entry in sorted(gate_results(run)["problems"], key=lambda entry: entry["bytes"])
        for one in entry["candidates"]
        if one["status"] == "passed" and not one["vendor"]
    }

    def finding(tool: str, strategy: str) -> str:
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", str(run.tiletune), "replay"]
        done = run.call(*command, *sample[strategy], "--device", "cuda", "--threads", "1")
        return "" if done.returncode == 0 else f"{tool}: {' '.join(sample[strategy])}\n{done.stdout[:2000]}"

    def findings(tool: str) -> dict[str, str]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(zip(sample, pool.map(partial(finding, tool), sample), strict=True))

    reports = [run.kept(tool, partial(findings, tool)) for tool in SANITIZERS]
    return [text for report in reports for text in report.values() if text]


def table(run: Run) -> list[str]:
    results = headline_results(run)
    publish(SUITE, "cuda", results, peer_times(run), json.loads((run.folder / "machine.json").read_text()))
    return []


PARTS = {part.__name__: part for part in (gate, headline, peers, sanitize, table)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}: all of them")
    parser.add_argument("--tiletune", type=Path, default=ROOT / "build/tiletune")
    parser.add_argument("--results", type=Path, default=ROOT / "build/gpu", help="remove it to measure afresh")
    parser.add_argument("--minutes", type=float, default=9, help="for each part: 9")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    run = Run(options.tiletune.resolve(), options.results)
    run.folder.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in options.parts or PARTS:
        start = time.monotonic()
        run.deadline = start + 60 * options.minutes
        try:
            failures = PARTS[name](run)
        except OutOfTimeError:
            print(f"{name}: out of time; the same command goes on from here")
            return 130
        print(*failures, f"{name}: {len(failures)} failures, in {time.monotonic() - start:.0f} s", sep="\n", flush=True)
        failed = failed or bool(failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
