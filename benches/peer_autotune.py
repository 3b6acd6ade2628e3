"""`triton.autotune` on the example matmul's shapes, which standard input lists. Prints each shape's pick and its time."""

import json
import sys

import torch
from matmul import inputs, kernel, matmul


def main() -> None:
    picks = []
    for shape in json.load(sys.stdin):
        with torch.device("cuda"):
            matmul(*inputs(**shape))
        milliseconds = kernel.configs_timings[kernel.best_config][0]
        picks.append((kernel.configs.index(kernel.best_config), 1e3 * milliseconds))
    print(json.dumps(picks))


if __name__ == "__main__":
    main()
