#!/usr/bin/env python3
"""Time the programs that pyxc builds beside their C twins.

A program is a project with its twin in `c/`. The release build meets clang -O2 with ThinLTO, and the development
build meets clang -O0. They take turns and must print the same. Figures are median wall seconds.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from common import CLANG, ROOT, option_parser, sh

PYXC_OPTIONS = {"release": ["--release"], "dev": []}
CLANG_OPTIONS = {"release": ["-O2", "-flto=thin", "-fuse-ld=lld"], "dev": ["-O0"]}


def build(folder: Path, profile: str, pyxc: str) -> dict[str, Path]:
    name = tomllib.loads((folder / "pyxc.toml").read_text())["project"]["name"]
    sh([pyxc, "build", *PYXC_OPTIONS[profile]], folder, {"PYXC_CACHE_DIR": str(folder / "cache")})
    sources = sorted(str(path) for path in folder.glob("c/*.c"))
    sh([CLANG, *CLANG_OPTIONS[profile], *sources, "-lm", "-o", "twin"], folder)
    return {"pyxc": folder / "build" / profile / name, "clang": folder / "twin"}


def compare(programs: dict[str, Path], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {tool: [] for tool in programs}
    outputs = set()
    for _ in range(rounds):
        for tool, program in programs.items():
            start = time.perf_counter()
            outputs.add(sh([str(program)], program.parent))
            times[tool].append(time.perf_counter() - start)
    if len(outputs) != 1:
        sys.exit(f"{programs['pyxc'].name} and its twin disagree: {outputs}")
    return {tool: statistics.median(runs) for tool, runs in times.items()}


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", type=Path, help="also write the medians here")
    args = parser.parse_args()

    medians = {}
    for twin in sorted(path for group in ("programs", "benchmarks") for path in ROOT.glob(f"fixtures/{group}/*/c")):
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(twin.parent, Path(scratch) / "project")
            for profile in PYXC_OPTIONS:
                label = f"{twin.parent.name}, {profile}"
                times = medians[label] = compare(build(folder, profile, args.pyxc), args.rounds)
                print(f"{label:24} pyxc {times['pyxc']:7.3f}   clang {times['clang']:7.3f}", flush=True)
    if args.json:
        args.json.write_text(json.dumps(medians, indent=1))


if __name__ == "__main__":
    main()
