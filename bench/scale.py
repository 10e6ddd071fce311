#!/usr/bin/env python3
"""Print a Markdown table of pyxc's wall time and peak memory as the generated program grows. Figures are medians."""

import statistics
import tempfile
import time
from pathlib import Path

import genproject
from common import option_parser, sh
from race import Pyxc
from report import duration

SCENARIOS = ["cold", "no-op", "body", "grow"]


def measure(tool: Pyxc) -> tuple[float, int]:
    """The seconds and peak bytes of one build."""
    # A child's peak starts at its parent's size, so GNU time stands between this script and pyxc.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        sh(["time", "--format=%M", f"--output={peak.name}", *tool.command], tool.folder, tool.env)
        return time.perf_counter() - start, int(peak.read()) * 1024


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--sizes", default="1000,10000", help="numbers of modules")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    args.release = False

    print(f"| Modules | {' | '.join(SCENARIOS)} |\n|{' --: |' * (len(SCENARIOS) + 1)}")
    for size in map(int, args.sizes.split(",")):
        args.modules, cells = size, []
        with tempfile.TemporaryDirectory() as scratch:
            tool = Pyxc(Path(scratch) / "project", args)
            genproject.Pyxc().write(tool.folder, genproject.plan(size, functions=12, seed=1, shape="wide"))
            for scenario in SCENARIOS:
                runs = []
                for round_ in range(args.rounds):
                    tool.prepare(scenario, round_)
                    runs.append(measure(tool))
                seconds, peak = map(statistics.median, zip(*runs, strict=True))
                cells.append(f"{duration(seconds)}, {peak / 1e6:.0f} MB")
        print(f"| {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
