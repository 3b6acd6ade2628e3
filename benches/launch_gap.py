"""Sets the launch gap that an agent measures beside CUPTI's record of the same launches."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile

from harness import FIRST_GPU, Coordinator, Targets
from kernel_trace import Launch, read_trace, tracing


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as folder:

        def gap(variables: dict[str, str]) -> float:
            command = [coordinator.binary, "devices", "--state", folder, "--format", "json", *FIRST_GPU]
            listed = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, check=True)
            return float(json.loads(listed.stdout)["devices"][0]["launch_gap_us"])

        plain = [gap({}) for _ in range(5)]
        traced = gap(tracing(folder))
        stamps: list[Launch] = [launch for launch in read_trace(folder) if launch.name == "hipsweep_stamp"]

    between = statistics.median((later.start - earlier.end) / 1e3 for earlier, later in itertools.pairwise(stamps))
    print(f"launch gap {statistics.median(plain):.3f} us, from {min(plain):.3f} to {max(plain):.3f} in five starts")
    targets.check(between <= traced, f"under CUPTI it is {traced:.3f} us, and bounds CUPTI's own {between:.3f} us")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
