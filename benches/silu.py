"""The SiLU sweep on an NVIDIA GPU: its wall time, its error against the profiler, and its share of the bandwidth.

Needs PyTorch, CuPy and cuda-bindings.
"""

import math
import statistics
import sys
import tempfile
from typing import Any

import cupy
import numpy
import torch
from cuda.bindings import nvrtc
from harness import REPOSITORY, Case, Coordinator, Targets, copy_bandwidth

RUNS = 10
PROFILED_LAUNCHES = 300
FAULT_OUTCOMES = ["pass", "compile_error", *["wrong"] * 4, "crashed", "timeout", "wrong", "pass"]


def load_silu(params: dict[str, int]) -> Any:
    """Compiles the built-in kernel's source with NVRTC, as the agent does."""
    defines = "".join(f"#define {name} {value}\n" for name, value in params.items())
    source = f'#include <hipsweep/prelude.h>\n{defines}#include "{REPOSITORY}/kernels/builtin/silu/silu.hip"\n'
    headers = REPOSITORY / "agent/include"
    options = ["-std=c++17", "-default-device", "-DHIPSWEEP_CUDA", f"-I{headers}", f"-I{headers}/rtc"]
    options.append("--gpu-architecture=sm_{}{}".format(*torch.cuda.get_device_capability()))
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"silu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(status)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        return cupy.RawModule(path=file.name).get_function("silu")


def profiled_microseconds(case: Case) -> float:
    """The median duration that CUPTI records, over buffers that rotate through three times the L2."""
    rows, columns, params = case["shape"]["B"], case["shape"]["H"], case["params"]
    kernel = load_silu(params)
    copies = math.ceil(3 * torch.cuda.get_device_properties(0).L2_cache_size / (6 * rows * columns))
    inputs = [(6 * torch.rand(rows, 2 * columns, device="cuda") - 3).bfloat16() for _ in range(copies)]
    outputs = [torch.empty(rows, columns, device="cuda", dtype=torch.bfloat16) for _ in range(copies)]
    blocks = math.ceil(rows * math.ceil(columns / params["VEC"]) / (params["BLOCK"] * params["UNROLL"]))

    def launch_all() -> None:
        for launch in range(PROFILED_LAUNCHES):
            pointers = [numpy.uint64(buffers[launch % copies].data_ptr()) for buffers in (outputs, inputs)]
            kernel((blocks,), (params["BLOCK"],), (*pointers, numpy.int64(rows), numpy.int64(columns)))
        torch.cuda.synchronize()

    launch_all()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        launch_all()
    durations: list[float] = [event.device_time for event in profile.events() if event.name == "silu"]
    return statistics.median(durations)


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    sweeps = [coordinator.sweep("silu") for _ in range(RUNS)]
    seconds = [sweep.seconds for sweep in sweeps]
    passed = min(len(sweep.passed()) for sweep in sweeps)
    targets.check(passed == 300, f"{passed} of 300 cases checked and passing, in the worst of {RUNS} runs")
    spread = f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    targets.check(max(seconds) < 4, f"start to exit with empty caches: {spread} (under 4 s)")

    for winners in zip(*(sweep.winners() for sweep in sweeps), strict=True):
        case, times = winners[0], [winner["median_us"] for winner in winners]
        shape, reported, profiled = "{B}x{H}".format(**case["shape"]), times[0], profiled_microseconds(case)
        figures = f"{reported:.2f} us against the profiler's {profiled:.2f} ({reported / profiled - 1:+.1%})"
        is_close = abs(reported - profiled) <= max(0.05 * profiled, 0.3)
        targets.check(is_close, f"{shape} {case['variant']}: {figures} (within 5% or 0.3 us)")
        variation = statistics.stdev(times) / statistics.mean(times)
        targets.check(variation < 0.01, f"{shape}: the winner's time has a CV of {variation:.2%} (under 1%)")

    largest = next(case for case in sweeps[0].winners() if case["shape"] == {"B": 4096, "H": 6400})
    ceiling = copy_bandwidth()
    share = f"{largest['gbps']:.0f} GB/s, {largest['gbps'] / ceiling:.1%} of the copy's {ceiling:.0f}"
    targets.check(largest["gbps"] >= 0.95 * ceiling, f"4096x6400: {share} (95%)")

    faults = coordinator.sweep(str(REPOSITORY / "examples/faults/kernel.toml"), "--timeout", "3")
    outcomes = [case["status"] for case in faults.cases]
    targets.check(outcomes == FAULT_OUTCOMES, f"the faults example: {', '.join(outcomes)}")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
