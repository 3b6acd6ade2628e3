"""The durations that CUPTI records for SiLU cases, against which every tool's times are judged."""

import itertools
import math
import statistics

import torch
from harness import Case
from silu_launch import buffers, launcher

LAUNCHES = 100


def profiled_microseconds(cases: list[Case], is_cold: bool) -> list[float]:
    """Each case's median. Cold launches rotate over buffers that total three times the L2; warm ones share theirs."""
    medians: list[float] = []
    for shape, alike in itertools.groupby(cases, key=lambda case: case["shape"]):
        cold_bytes = 3 * torch.cuda.get_device_properties(0).L2_cache_size
        copies = [
            buffers(shape) for _ in range(math.ceil(cold_bytes / (6 * shape["B"] * shape["H"])) if is_cold else 1)
        ]
        rotation = itertools.cycle(copies)
        launches = [launcher(case, next(rotation)) for case in alike for _ in range(LAUNCHES)]
        # The first pass brings the clocks up.
        for launch in launches:
            launch()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for launch in launches:
                launch()
            torch.cuda.synchronize()
        events = [event for event in profile.profiler.kineto_results.events() if event.name() == "silu"]
        durations = [event.duration_ns() / 1e3 for event in sorted(events, key=lambda event: event.start_ns())]
        durations = durations[-len(launches) :]
        if len(durations) < len(launches):
            raise RuntimeError(f"the profiler saw {len(durations)} of {len(launches)} launches")
        medians += [statistics.median(durations[at : at + LAUNCHES]) for at in range(0, len(launches), LAUNCHES)]
    return medians
