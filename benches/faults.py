"""How many faulty kernels are caught: by hipsweep on the CPU and the GPU, by compute-sanitizer, and by `allclose`."""

import csv
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from harness import FIRST_GPU, REPOSITORY, Coordinator, Targets, cached_in

CORPUS = REPOSITORY / "tests/fixtures/faults"
JUDGES = ["hipsweep cpu", "hipsweep GPU", "sanitizer", "allclose"]
SANITIZER_TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
FOUND = 86


def sweep_verdict(coordinator: Coordinator, row: dict[str, str], runtime: list[str]) -> str:
    """Alone in its sweep, a case is the winner, and gets the default audit."""
    with tempfile.TemporaryDirectory() as state:
        chosen = ["--set", f"fault={row['fault']}", "--shape", row["steps"], "--state", state, *runtime]
        (case,) = coordinator.timed([str(CORPUS / "kernel.toml"), *chosen], cached_in(state)).cases
    if case["status"] not in ("pass", "wrong", "crashed"):
        raise RuntimeError(case["reason"])
    return str(case["status"]) if case["status"] != "pass" else "warning" if case["warnings"] else ""


def plain_verdicts(command: list[str]) -> list[str]:
    def status(*before: str) -> int:
        return subprocess.run([*before, *command], capture_output=True, check=False).returncode

    sanitizer = ["compute-sanitizer", "--error-exitcode", str(FOUND), "--tool"]
    found = next((tool for tool in SANITIZER_TOOLS if status(*sanitizer, tool) == FOUND), "")
    return [found, "differs" if status() else ""]


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    rows = list(csv.DictReader((CORPUS / "faults.csv").read_text().splitlines()))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        plain, source = f"{folder}/plain", str(REPOSITORY / "benches/faults_plain.cpp")
        subprocess.run(["nvcc", "-x", "cu", "-std=c++17", "-arch=native", "-w", source, "-o", plain], check=True)
        peers = list(pool.map(plain_verdicts, ([plain, str(number), row["steps"]] for number, row in enumerate(rows))))
        on_cpu = list(pool.map(lambda row: sweep_verdict(coordinator, row, ["--runtime", "cpu"]), rows))
    verdicts = {
        row["fault"]: [cpu, sweep_verdict(coordinator, row, FIRST_GPU), *others]
        for row, cpu, others in zip(rows, on_cpu, peers, strict=True)
    }
    faulty = [found for name, found in verdicts.items() if not name.startswith("honest")]
    caught = [f"{sum(map(bool, column))} of {len(faulty)}" for column in zip(*faulty, strict=True)]
    for name, cells in {"": JUDGES, **verdicts, "caught": caught}.items():
        print(f"{name:36}" + "".join(f"{cell or '-':14}" for cell in cells))
    alarms = [name for name, found in verdicts.items() if name.startswith("honest") and any(found[:2])]
    targets.check(not alarms, f"false alarms: {alarms}")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
