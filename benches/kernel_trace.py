"""Records every kernel that a process runs, through CUPTI. Needs g++ and CUDA's headers."""

import os
import subprocess
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from harness import REPOSITORY


class Launch(NamedTuple):
    """The times are in nanoseconds."""

    start: int
    end: int
    name: str


def build_tracer(folder: str) -> str:
    """Against the CUPTI that comes with PyTorch."""
    files = {file.name: Path(file.locate()) for file in metadata.files("nvidia-cuda-cupti") or []}
    library = next(path for name, path in files.items() if name.startswith("libcupti.so"))
    includes = [f"-I{files['cupti.h'].parent}", f"-I{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/include"]
    source, tracer = REPOSITORY / "benches/kernel_trace.cpp", f"{folder}/kernel_trace.so"
    link = [str(library), f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["g++", "-O2", "-shared", "-fPIC", *includes, source, *link, "-o", tracer], check=True)
    return tracer


def tracing(folder: str) -> dict[str, str]:
    """The variables under which a process leaves its trace in `folder`."""
    return {"CUDA_INJECTION64_PATH": build_tracer(folder), "KERNEL_TRACE": f"{folder}/trace"}


def read_trace(folder: str) -> list[Launch]:
    lines = (line.split(maxsplit=2) for line in Path(folder, "trace").read_text().splitlines())
    return sorted(Launch(int(start), int(end), name) for start, end, name in lines)
