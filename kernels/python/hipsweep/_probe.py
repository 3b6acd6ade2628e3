"""Says what an interpreter is, without importing any large package."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import os
import platform
import sys
import sysconfig

PACKAGES = ("numpy", "torch", "triton")


def main() -> None:
    library = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    folders = [sysconfig.get_config_var("LIBDIR") or "", os.path.join(sys.base_prefix, "lib")]
    found = [path for folder in folders if os.path.isfile(path := os.path.join(folder, library))]
    versions = [f"Python {platform.python_version()}"]
    # ROCm's PyTorch brings Triton under another name.
    for name in (*PACKAGES, "pytorch-triton-rocm", "triton-rocm"):
        versions += [f"{name} {one.version}" for one in importlib.metadata.distributions(name=name)][:1]
    described = {"executable": sys.executable, "library": [*found, library][0], "versions": ", ".join(versions)}
    described["triton"] = getattr(importlib.util.find_spec("triton"), "origin", None) or ""
    print("\n" + json.dumps(described))
