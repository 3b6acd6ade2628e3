"""Layer normalisation. Reads each input from NAME.bin in the current folder, and writes each output likewise."""

import sys

import numpy as np


def main(columns: int) -> None:
    x = np.fromfile("x.bin", np.float16).astype(np.float64).reshape(-1, columns)
    gain = np.fromfile("gain.bin", np.float32)
    means = x.mean(axis=1, keepdims=True)
    out = (x - means) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gain
    out.astype(np.float16).tofile("out.bin")
    means.astype(np.float32).tofile("means.bin")


if __name__ == "__main__":
    main(int(sys.argv[1]))
