#!/usr/bin/env python3
"""Time cold builds of extreme programs at two sizes, to show that the cost is linear."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import option_parser

Files = dict[str, str]


def in_main(body: str) -> Files:
    return {"main": f"def main(argc: int32, argv: ptr[ptr[int8]]):\n    var n = int(argc)\n{body}    print(n)\n"}


def module(size: int) -> Files:
    step = "    n = (n * {0}) ^ (n >> 3)\n    if n > {0}: n -= {0}\n"
    functions = (f"export def f{at}(n: int) -> int:\n{step.format(at) * 4}    return n\n" for at in range(size // 10))
    return {"main": "".join(functions) + "def main(): print(f0(1))\n"}


def imports(size: int, last: str) -> Files:
    files = {f"m{at}": f"import m{at + 1}\nexport def f{at}() -> int: return last()\n" for at in range(size)}
    return files | {f"m{size}": f"{last}export def last() -> int: return 1\n", "main": "import m0\ndef main(): f0()\n"}


def elifs(size: int) -> Files:
    return in_main("    if n == 0: pass\n" + "".join(f"    elif n == {at}: print({at})\n" for at in range(1, size)))


SHAPES: list[tuple[str, int, Callable[[int], Files]]] = [
    ("lines in a module", 100_000, module),
    ("lines in a function", 50_000, lambda size: in_main("".join(f"    n = n * {at} + 1\n" for at in range(size)))),
    ("`elif`s", 5_000, elifs),
    ("terms in a sum", 10_000, lambda size: in_main(f"    n = n{' + n' * size}\n")),
    ("imports in a chain", 10_000, lambda size: imports(size, "")),
    ("imports in a cycle", 10_000, lambda size: imports(size, "import m0\n")),
    ("errors in a file", 10_000, lambda size: in_main("".join(f"    n = unknown{at}\n" for at in range(size)))),
]


def cold_build(pyxc: str, files: Files, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        (root / "src").mkdir()
        (root / "pyxc.toml").write_text('[project]\nname = "app"\n')
        for name, text in files.items():
            (root / "src" / f"{name}.pyxc").write_text(text)
        environment = {**os.environ, "PYXC_CACHE_DIR": str(root / "cache")}
        start = time.perf_counter()
        done = subprocess.run([pyxc, "build", *options], cwd=root, env=environment, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != ("unknown0" in files["main"]):
            sys.exit(done.stderr[-2000:].decode())
        return seconds


def main() -> None:
    args = option_parser(__doc__).parse_args()
    print("| Cold build of | A tenth | All | A tenth, release | All, release |\n| --- | --: | --: | --: | --: |")
    for name, size, make in SHAPES:
        times = [cold_build(args.pyxc, make(n), options) for options in ([], ["--release"]) for n in (size // 10, size)]
        print(f"| {size:,} {name} | {' | '.join(f'{seconds:.2f} s' for seconds in times)} |", flush=True)


if __name__ == "__main__":
    main()
