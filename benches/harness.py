"""What the GPU benchmarks share: running sweeps, and measuring the card's own ceiling."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

REPOSITORY = Path(__file__).resolve().parent.parent

Case = dict[str, Any]


@dataclass
class Sweep:
    seconds: float
    cases: list[Case]

    def passed(self) -> list[Case]:
        return [case for case in self.cases if case["status"] == "pass" and case["checked"]]

    def winners(self) -> list[Case]:
        return [case for case in self.cases if case["best"]]


class Coordinator:
    """Runs the binary named on the command line, on the first GPU."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("coordinator", nargs="?", default=REPOSITORY / "target/release/coordinator")
        self.binary = str(parser.parse_args().coordinator)

    def sweep(self, *arguments: str) -> Sweep:
        """From start to exit, with hipsweep's cache and NVRTC's own both empty."""
        with tempfile.TemporaryDirectory() as state:
            environment = {**os.environ, "HIPSWEEP_CACHE_DIR": f"{state}/cache", "CUDA_CACHE_PATH": f"{state}/nv"}
            command = [self.binary, "sweep", *arguments, "--state", state, "--format", "json"]
            command += ["--runtime", "cuda", "--device", "0"]
            started = time.perf_counter()
            ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            seconds = time.perf_counter() - started
        if ran.returncode not in (0, 1):
            raise RuntimeError(ran.stderr)
        return Sweep(seconds, json.loads(ran.stdout)["cases"])


def copy_bandwidth() -> float:
    """GB/s, read plus written, of a 1 GiB device-to-device copy."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    events = [torch.cuda.Event(enable_timing=True) for _ in range(60)]
    for event in events:
        target.copy_(source)
        event.record()
    torch.cuda.synchronize()
    milliseconds: float = statistics.median(a.elapsed_time(b) for a, b in zip(events[10:], events[11:], strict=False))
    return 2 * (1 << 30) / milliseconds / 1e6


class Targets:
    """Prints each figure beside its target, and remembers whether any was missed."""

    def __init__(self) -> None:
        self.missed = 0
        print(torch.cuda.get_device_name())

    def check(self, met: bool, text: str) -> None:
        self.missed += not met
        print("met   " if met else "MISSED", text, flush=True)
