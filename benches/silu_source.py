"""The built-in SiLU kernel as other tools take it: the same source, behind the same headers."""

from harness import REPOSITORY

HEADERS = REPOSITORY / "agent/include"

SOURCE = f'#include <hipsweep/prelude.h>\n#include "{REPOSITORY}/kernels/builtin/silu/silu.hip"\n'
# The agent's options. With the last, NVRTC leaves out declarations that the kernel does not use.
OPTIONS = ["-std=c++17", "-default-device", "-DHIPSWEEP_CUDA", f"-I{HEADERS}", f"-I{HEADERS}/rtc", "--minimal"]
