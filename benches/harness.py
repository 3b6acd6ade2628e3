"""What the GPU benchmarks share: running sweeps, and measuring the card's own ceiling."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

REPOSITORY = Path(__file__).resolve().parent.parent
FIRST_GPU = ["--runtime", "cuda", "--device", "0"]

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

    def sweep(self, *arguments: str, caches: str | None = None, variables: dict[str, str] | None = None) -> Sweep:
        """The database and the build caches are in `caches`, or else are new."""
        with tempfile.TemporaryDirectory() as empty:
            state = caches or empty
            return self.timed([*arguments, "--state", state, *FIRST_GPU], {**cached_in(state), **(variables or {})})

    def timed(self, arguments: list[str], environment: dict[str, str] | None = None) -> Sweep:
        """From start to exit."""
        command = [self.binary, "sweep", *arguments, "--format", "json"]
        started = time.perf_counter()
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if ran.returncode not in (0, 1):
            raise RuntimeError(ran.stderr)
        return Sweep(seconds, json.loads(ran.stdout)["cases"])

    @contextmanager
    def serving(self, folder: str, agents: list[dict[str, str]]) -> Iterator[list[str]]:
        """Runs `serve`, and an agent in each environment. Gives a sweep's flags. All log to `log` in the folder."""
        state, agent = f"{folder}/served", str(Path(self.binary).with_name("agent"))
        os.makedirs(folder, exist_ok=True)
        with open(f"{folder}/log", "a") as log:
            processes = [
                subprocess.Popen([self.binary, "serve", "--listen", "127.0.0.1:0", "--state", state], stderr=log)
            ]
            try:
                command = [agent, "--state", state, *FIRST_GPU]
                processes += [subprocess.Popen(command, env=environment, stderr=log) for environment in agents]
                while Path(log.name).read_text().count("connected, with") < len(agents):
                    if any(process.poll() is not None for process in processes):
                        raise RuntimeError(Path(log.name).read_text())
                    time.sleep(0.05)
                yield ["--access", f"{state}/client.access"]
            finally:
                for process in reversed(processes):
                    process.terminate()
                    process.wait()


def cached_in(folder: str) -> dict[str, str]:
    """An environment in which every tool that caches builds, the driver included, does so in `folder`."""
    names = ["HIPSWEEP_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"]
    return {**os.environ, **{name: f"{folder}/{name.lower()}" for name in names}}


def recorded_microseconds(profile: Any, kernel: str) -> list[float]:
    """The duration of each of the kernel's launches under PyTorch's profiler, in the order in which they ran."""
    events = [event for event in profile.profiler.kineto_results.events() if event.name() == kernel]
    return [event.duration_ns() / 1e3 for event in sorted(events, key=lambda event: event.start_ns())]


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
