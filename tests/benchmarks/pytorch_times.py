#!/usr/bin/env python3
"""Times PyTorch, eager and compiled, on the problems that `tiletune list --format json` prints.

usage: tiletune list headline --format json | pytorch_times.py cuda > times.json

The method is tiletune's own: operands have the problem's strides and rotate so that they are not in the last-level
cache, f32 is not TF32, and a GPU replays a graph of a millisecond or more. Packed images are timed in both layouts, and
the faster counts. On a GPU, torch.compile leaves a convolution to cuDNN, so only the eager one is timed.
"""

import json
import math
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

Problem = dict[str, Any]

TYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ROTATED_BYTES = 200e6
MOST_COPIES = 1024
SAMPLE_US = 1000
WARM_UP_US = 25e3
SAMPLES = 9


@dataclass
class Call:
    function: Callable[..., Any]
    # The shapes of its arguments by operand, in tiletune's axis order.
    shapes: dict[str, list[int]]
    takes_images: bool = False


def matmul(problem: Problem) -> Call:
    batch, m, n, k = (problem[extent] for extent in ("batch", "m", "n", "k"))
    shapes = {"a": [batch, m, k], "b": [batch, k, n]}
    if problem["bias"]:
        fused = (
            (lambda a, b, bias: torch.addmm(bias, a[0], b[0]))
            if batch == 1
            else (lambda a, b, bias: torch.baddbmm(bias, a, b))
        )
        return Call(fused, shapes | {"bias": [n]})
    return Call((lambda a, b: a[0] @ b[0]) if batch == 1 else torch.bmm, shapes)


def conv(problem: Problem) -> Call:
    if any(before != after for before, after in problem["padding"]):
        raise NotImplementedError("padding that differs on the two sides")
    padding = [before for before, _ in problem["padding"]]
    axes = zip(problem["input"], problem["kernel"], problem["stride"], problem["dilation"], padding, strict=True)
    output = [(size + 2 * pad - gap * (taps - 1) - 1) // step + 1 for size, taps, step, gap, pad in axes]
    geometry = (problem["stride"], padding, problem["dilation"], False, [0] * len(padding), problem["groups"])
    shapes = {
        "x": [problem["batch"], *problem["input"], problem["in_channels"]],
        "w": [problem["out_channels"], *problem["kernel"], problem["in_channels"] // problem["groups"]],
    }
    if problem["pass"] == "fwd":
        shapes |= {"bias": [problem["out_channels"]]} if problem["bias"] else {}
        return Call(lambda x, w, bias=None: torch.convolution(x, w, bias, *geometry), shapes, takes_images=True)
    wanted = [problem["pass"] == "dgrad", problem["pass"] == "wgrad", False]
    shapes["y"] = [problem["batch"], *output, problem["out_channels"]]
    return Call(
        lambda x, w, y: torch.ops.aten.convolution_backward(y, x, w, None, *geometry, wanted), shapes, takes_images=True
    )


def reduce(problem: Problem) -> Call:
    name, axis = problem["fn"], problem["axis"]
    shapes = {"x": problem["shape"]}
    if name.endswith("topk"):
        return Call(lambda x: torch.topk(x, problem["k"], axis), shapes)
    if name == "max_abs":
        return Call(lambda x: torch.linalg.vector_norm(x, math.inf, axis), shapes)
    function = getattr(torch, f"a{name}" if name in ("min", "max") and not problem["with_indices"] else name)
    return Call(lambda x: function(x, axis), shapes)


def interpolate(problem: Problem) -> Call:
    mode = problem["mode"]
    if mode == "lanczos3":
        raise NotImplementedError(mode)
    corners = [] if mode.startswith("nearest") else [problem["align_corners"]]
    batch, channels, output = problem["batch"], problem["channels"], problem["output"]
    if problem["pass"] == "fwd":
        shapes = {"x": [batch, *problem["input"], channels]}
        return Call(
            lambda x: functional.interpolate(x, output, None, mode.replace("_", "-"), *corners),
            shapes,
            takes_images=True,
        )
    backward = getattr(torch.ops.aten, f"{'_' if mode == 'nearest_exact' else ''}upsample_{mode}2d_backward")
    source = [batch, channels, *problem["input"]]
    return Call(lambda y: backward(y, output, source, *corners), {"y": [batch, *output, channels]}, takes_images=True)


def make_arguments(problem: Problem, call: Call, device: str, *, other_layout: bool) -> list[torch.Tensor]:
    arguments = []
    for name, shape in call.shapes.items():
        strides = problem["strides"][name]
        span = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
        memory = torch.empty(span, dtype=TYPES[problem["dtype"]], device=device).uniform_(-1, 1)
        tensor = memory.as_strided(shape, strides)
        if call.takes_images and other_layout:
            was_last = problem["layout"] == "channels_last"
            tensor = (
                tensor.movedim(-1, 1 % len(shape)).contiguous()
                if was_last
                else tensor.contiguous().movedim(-1, 1 % len(shape))
            )
        elif call.takes_images:
            tensor = tensor.movedim(-1, 1 % len(shape))
        arguments.append(tensor)
    return arguments


def cpu_microseconds(function: Callable[..., Any], copies: list[list[torch.Tensor]]) -> float:
    def go_round() -> float:
        began = time.perf_counter()
        # Keeping the outputs would make each a fresh allocation, and time the system's page faults.
        for arguments in copies:
            function(*arguments)
        return (time.perf_counter() - began) * 1e6

    go_round()
    return statistics.median(go_round() for _ in range(SAMPLES)) / len(copies)


def gpu_microseconds(function: Callable[..., Any], copies: list[list[torch.Tensor]]) -> float:
    def capture(rounds: int) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(rounds):
                outputs = [function(*arguments) for arguments in copies]  # Kept, so that they rotate too.
                del outputs
        return graph

    def replay(graph: torch.cuda.CUDAGraph, *, evict: bool = False) -> float:
        if evict:
            torch.empty(int(ROTATED_BYTES) // 4, device="cuda").sum()
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) * 1e3

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        function(*copies[0])
        torch.cuda.synchronize()
    single = capture(1)
    once = min(replay(single), replay(single))
    # Where even the most copies fit the cache, it is emptied before each round.
    fits_cache = len(copies) == MOST_COPIES
    rounds = 1 if fits_cache else math.ceil(SAMPLE_US / once)
    graph = capture(rounds) if rounds > 1 else single
    for _ in range(math.ceil(WARM_UP_US / (rounds * once))):
        replay(graph)
    return statistics.median(replay(graph, evict=fits_cache) for _ in range(SAMPLES)) / (rounds * len(copies))


def time_problem(entry: dict[str, Any], device: str) -> dict[str, float]:
    problem = entry["problem"]
    if problem["out_dtype"] != problem["dtype"]:
        raise NotImplementedError("another type for the output")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = problem["dtype"] == "tf32"
    call = {"matmul": matmul, "conv": conv, "reduce": reduce, "interpolate": interpolate}[problem["op"]](problem)
    is_packed = "strides." not in entry["line"] and problem["row_align"] == 1
    count = min(math.ceil(ROTATED_BYTES / entry["bytes"]) + 1, MOST_COPIES)
    microseconds = gpu_microseconds if device == "cuda" else cpu_microseconds
    times: dict[str, list[float]] = defaultdict(list)
    for other_layout in [False, True] if call.takes_images and is_packed else [False]:
        copies = [make_arguments(problem, call, device, other_layout=other_layout) for _ in range(count)]
        times["eager_us"].append(microseconds(call.function, copies))
        if device == "cpu" or problem["op"] != "conv":
            torch.compiler.reset()
            times["compiled_us"].append(microseconds(torch.compile(call.function, dynamic=False), copies))
    return {mode: min(layouts) for mode, layouts in times.items()}


def main() -> None:
    if sys.argv[1:] not in (["cpu"], ["cuda"]):
        sys.exit(__doc__)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.benchmark_limit = 0
    times = {}
    for entry in json.load(sys.stdin)["problems"]:
        try:
            times[entry["line"]] = time_problem(entry, sys.argv[1])
        except NotImplementedError as missing:
            print(f"{entry['name']}: PyTorch lacks {missing}", file=sys.stderr)
    json.dump({"version": torch.__version__, "times": times}, sys.stdout, indent=1)


if __name__ == "__main__":
    main()
