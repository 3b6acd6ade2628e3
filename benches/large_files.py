"""Peak memory with a 200 MiB data file and with a BLAS log of a gigabyte, and the space that `delete` gives back.

It needs no GPU. It exits 1 if a process's peak is as large as the data file.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
COORDINATOR, AGENT = (str(REPOSITORY / "target/release" / name) for name in ("coordinator", "agent"))
MIB = 1 << 20
DATA_MIB = 200
SWEEP = '[[bench]]\nname = "p"\nfiles = ["data"]\ncommand = ["echo", "Perf: 1 us/launch"]\nrepeats = 1\nwarmup = 0\n'


def start(folder: Path, *command: str) -> subprocess.Popen[bytes]:
    environment = {**os.environ, "HIPSWEEP_STATE": str(folder / "state"), "HIPSWEEP_LOG": "warn"}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)


def peak_mib(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process, which must succeed."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise RuntimeError(f"{process.args!r} exited with {process.returncode}")
    return usage.ru_maxrss / 1024


def stored_mib(folder: Path) -> float:
    return sum(file.stat().st_size for file in (folder / "state").glob("hipsweep.db*")) / MIB


def ship_a_data_file(folder: Path) -> dict[str, float]:
    with open(folder / "data", "wb") as data:
        data.writelines(os.urandom(MIB) for _ in range(DATA_MIB))
    (folder / "sweep.toml").write_text(SWEEP)
    serve = start(folder, COORDINATOR, "serve", "--listen", "127.0.0.1:0")
    agent = start(folder, AGENT, "--runtime", "cpu", "--device", "0")
    try:
        while serve.poll() is None and not (folder / "state/client.access").exists():
            time.sleep(0.1)
        client = peak_mib(start(folder, COORDINATOR, "sweep", "sweep.toml", "--label", "large"))
        time.sleep(1)
        before = stored_mib(folder)
        peak_mib(start(folder, COORDINATOR, "delete", "large"))
        print(f"the database and its log: {before:.1f} MiB, and {stored_mib(folder):.1f} MiB after delete")
    finally:
        agent.terminate()
        serve.terminate()
    return {"the client": client, "serve": peak_mib(serve)}


def read_a_log(folder: Path) -> float:
    sample = (REPOSITORY / "examples/dispatch/app.log").read_bytes()
    with open(folder / "app.log", "wb") as log:
        log.writelines(sample for _ in range(1024 * MIB // len(sample)))
    started = time.perf_counter()
    peak = peak_mib(start(folder, COORDINATOR, "plan", "gemm", "--shapes", "app.log"))
    print(f"a log of 1 GiB: {time.perf_counter() - started:.1f} s")
    return peak


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        peaks = {**ship_a_data_file(Path(folder)), "reading the log": read_a_log(Path(folder))}
    for name, peak in peaks.items():
        print(f"peak memory of {name}: {peak:.0f} MiB, against a target of under {DATA_MIB}")
    return int(max(peaks.values()) >= DATA_MIB)


if __name__ == "__main__":
    sys.exit(main())
