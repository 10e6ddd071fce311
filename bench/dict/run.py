#!/usr/bin/env python3
"""Time pyxc's Dict (--release) beside std::unordered_map (g++ -O2).

Both fill an empty table, look up each key, look up as many absent ones, loop over the values, and delete each key.
They take turns and must agree on a checksum. A cell is the median nanoseconds for a key, as `Dict / unordered_map`.
The last column is how many times faster Dict does the insertion, the lookup and the deletion together.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from common import option_parser, sh

PATTERNS = "sequential,strided,random,numbered-text,random-text"
PHASES = ["Insert", "Look up", "Miss", "Loop", "Delete"]
COUNTED = ["Insert", "Look up", "Delete"]
LEAST_KEYS_IN_A_RUN = 2_000_000


def build(folder: Path, pyxc: str) -> list[Path]:
    sh([pyxc, "build", "--release"], folder, {"PYXC_CACHE_DIR": str(folder / "cache")})
    sh(["g++", "-O2", "twin.cpp", "-o", "twin"], folder)
    return [folder / "build/release/dict", folder / "twin"]


def compare(programs: list[Path], pattern: str, count: int, repeats: int) -> list[dict[str, float]]:
    arguments = [pattern, str(count), str(max(1, LEAST_KEYS_IN_A_RUN // count))]
    turns = [[sh([str(program), *arguments], HERE).split() for program in programs] for _ in range(repeats)]
    if len({run[-1] for turn in turns for run in turn}) != 1:
        sys.exit(f"the checksums differ for {count} {pattern} keys")
    return [
        {phase: statistics.median(float(run[at]) for run in runs) for at, phase in enumerate(PHASES)}
        for runs in zip(*turns, strict=True)
    ]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--patterns", default=PATTERNS)
    parser.add_argument("--counts", default="1000,10000000")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        programs = build(shutil.copytree(HERE, Path(scratch) / "project"), args.pyxc)
        print(f"| Keys | Count | {' | '.join(PHASES)} | Faster |\n{'|---' * (len(PHASES) + 3)}|")
        for count in map(int, args.counts.split(",")):
            for pattern in args.patterns.split(","):
                ours, theirs = compare(programs, pattern, count, args.repeats)
                cells = " | ".join(f"{ours[phase]:.1f} / {theirs[phase]:.1f}" for phase in PHASES)
                ratio = sum(theirs[phase] for phase in COUNTED) / sum(ours[phase] for phase in COUNTED)
                print(f"| {pattern} | {count:,} | {cells} | {ratio:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
