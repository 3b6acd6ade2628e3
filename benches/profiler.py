"""The durations that CUPTI records for SiLU cases, against which every tool's times are judged."""

import itertools
import math
import statistics
from typing import Literal

import torch
from harness import Case, recorded_microseconds
from silu_launch import buffers, launcher

LAUNCHES = 60

# What a launch finds in the L2: none of its buffers, as they rotate through three times its size; all that fits of
# them, from the launch before; or the end of 256 MB that have just been zeroed.
Cache = Literal["rotating", "warm", "zeroed"]


def profiled_microseconds(cases: list[Case], cache: Cache) -> list[float]:
    """Each case's median."""
    medians: list[float] = []
    scrubber = torch.empty(256 << 20, dtype=torch.int8, device="cuda")
    for shape, alike in itertools.groupby(cases, key=lambda case: case["shape"]):
        cold_copies = math.ceil(3 * torch.cuda.get_device_properties(0).L2_cache_size / (6 * shape["B"] * shape["H"]))
        rotation = itertools.cycle([buffers(shape) for _ in range(cold_copies if cache == "rotating" else 1)])
        launches = [launcher(case, next(rotation)) for case in alike for _ in range(LAUNCHES)]
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            # The last few go first as well, to bring the clocks up.
            for launch in (5 * launches)[-5 * LAUNCHES :] + launches:
                if cache == "zeroed":
                    scrubber.zero_()
                launch()
            torch.cuda.synchronize()
        durations = recorded_microseconds(profile, "silu")[-len(launches) :]
        if len(durations) < len(launches):
            raise RuntimeError(f"the profiler saw {len(durations)} of {len(launches)} launches")
        medians += [statistics.median(durations[at : at + LAUNCHES]) for at in range(0, len(launches), LAUNCHES)]
    return medians
