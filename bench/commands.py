#!/usr/bin/env python3
"""Time pyxc's other commands beside the nearest command of a peer, on a small and a large generated program."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import CLANG, LLVM, option_parser, sh

ZIG = "zig {} -lc --cache-dir .cache"
ZIG_CHECK = ZIG.format("build-exe") + " -fno-emit-bin main.zig"
FORGET = "rm -rf build .cache"


@dataclass
class Row:
    title: str
    ours: str
    language: str
    theirs: str
    # Runs before each timing. A row without it is timed warm.
    reset: str = ""
    fails: bool = False
    # Ends the names of the two folders.
    variant: str = ""


ROWS = [
    Row("`check`, cold", "pyxc check", "zig", ZIG_CHECK, FORGET),
    Row("`build -g`, cold", "pyxc build -g", "zig", ZIG.format("build-exe") + " main.zig", FORGET),
    Row("`run`, no change", "pyxc run", "go", "go run ."),
    Row("`test`, no change", "pyxc test", "go", "go test ."),
    Row("`graph`", "pyxc graph", "go", "go list -deps ."),
    Row("A file by the JIT, cold", "pyxc src/main.pyxc", "zig", ZIG.format("run") + " main.zig", FORGET),
    Row("A file by the JIT, again", "pyxc src/main.pyxc", "zig", ZIG.format("run") + " main.zig"),
    Row("A new project on a compiled dependency", "pyxc build", "go", "go build", "rm -rf build user", variant="-user"),
    Row("Lines piped to the REPL", "pyxc", "c", f"clang-repl-{LLVM}", FORGET, variant="-repl"),
    Row("An error in every function", "pyxc build", "zig", ZIG_CHECK, FORGET, fails=True),
]
SINGLE_FILES = [
    Row("Two headers, cold", "pyxc --emit exe a.pyxc -lsqlite3", "c", f"{CLANG} a.c -lsqlite3", FORGET),
    Row("200 collection types, cold", "pyxc --emit exe g.pyxc", "c", f"{CLANG} g.cpp -lstdc++ -lm", FORGET),
]
HEADER_PROGRAMS = {
    "pyxc/a.pyxc": 'import "stdio.h"\nimport "sqlite3.h"\ndef main(): puts(sqlite3_libversion())\n',
    "c/a.c": "#include <stdio.h>\n#include <sqlite3.h>\nint main() { puts(sqlite3_libversion()); }\n",
}


def generic_programs(count: int) -> dict[str, str]:
    ours = """struct S{0}:\n    n: int\ndef f{0}() -> int:\n    var xs = [S{0}(1)]\n    var d = {{1: xs[0]}}
    return d[1].n + len(xs)\nf{0}()\n"""
    theirs = """struct S{0} {{ long n; }};\nlong f{0}() {{ std::vector<S{0}> xs; xs.push_back({{1}});
    std::unordered_map<long, S{0}> d; d[1] = xs[0]; return d[1].n + xs.size(); }}\n"""
    includes = "#include <unordered_map>\n#include <vector>\n"
    return {
        "pyxc/g.pyxc": "".join(map(ours.format, range(count))) + "def main(): pass\n",
        "c/g.cpp": includes + "".join(map(theirs.format, range(count))) + "int main() {}\n",
    }


def seconds(command: str, folder: Path, reset: str, fails: bool, pyxc: str, rounds: int) -> float:
    environment = {
        **os.environ,
        "PYXC_CACHE_DIR": str(folder / ".cache"),
        "GOCACHE": str(folder.parent / ".go"),
        "CGO_ENABLED": "0",
    }
    words = [pyxc if word == "pyxc" else word for word in command.split()]
    typed = (folder / "typed").read_text() if (folder / "typed").exists() else ""
    times = []
    for _ in range(rounds if reset else rounds + 1):
        sh(["sh", "-c", reset], folder)
        start = time.perf_counter()
        done = subprocess.run(
            words, cwd=folder, env=environment, input=typed, capture_output=True, text=True, check=False
        )
        times.append(time.perf_counter() - start)
        if bool(done.returncode) != fails:
            sys.exit(f"{command} ended with {done.returncode}:\n{done.stderr[-2000:]}")
    return statistics.median(times[-rounds:])


def write_programs(root: Path, modules: int, seed: int) -> None:
    generator = Path(__file__).with_name("genproject.py").resolve()
    sh([str(generator), ".", f"--modules={modules}", f"--seed={seed}", "--languages=pyxc,zig,go"], root)
    calls = "".join(f"f{at}({at})\n" for at in range(modules))
    files = {
        "pyxc/src/checks.pyxc": "import main\ndef test_it(): assert all0(1) != 0\n",
        "go/main_test.go": 'package main\nimport "testing"\nfunc TestIt(t *testing.T) { main() }\n',
        "pyxc-user/pyxc.toml": '[project]\nname = "user"\n[dependencies]\napp = { path = "../pyxc" }\n',
        "pyxc-user/src/main.pyxc": (root / "pyxc/src/main.pyxc").read_text().replace("import ", "import app."),
        "go-user/go.mod": "module user\ngo 1.19\nrequire app v0.0.0\nreplace app => ../go\n",
        "go-user/main.go": (root / "go/main.go").read_text(),
        "pyxc-repl/typed": "".join(f"def f{at}(n: int) -> int: return n * {at}\n" for at in range(modules)) + calls,
        "c-repl/typed": "".join(f"long f{at}(long n) {{ return n * {at}; }}\n" for at in range(modules))
        + calls.replace("\n", ";\n"),
    }
    write(root, files)


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def spoil(root: Path) -> None:
    for path in [*root.glob("pyxc/**/*.pyxc"), *root.glob("zig/*.zig")]:
        path.write_text(re.sub(r"return a \+", "return missing +", path.read_text()))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--sizes", default="7,400", help="numbers of modules")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print("| Command | Modules | pyxc | Peer | Its command |\n| --- | --: | --: | --: | --- |")

    def show(row: Row, root: Path, modules: str) -> None:
        pair = [("pyxc" + row.variant, row.ours), (row.language + row.variant, row.theirs)]
        times = [seconds(command, root / name, row.reset, row.fails, args.pyxc, args.rounds) for name, command in pair]
        peer = row.theirs.replace(" --cache-dir .cache", "")
        print(
            f"| {row.title} | {modules} | {' | '.join(f'{it * 1000:.0f} ms' for it in times)} | `{peer}` |", flush=True
        )

    for modules in args.sizes.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            write_programs(root, int(modules), args.seed)
            for row in ROWS:
                if row.fails:
                    spoil(root)
                show(row, root, modules)

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write(root, HEADER_PROGRAMS | generic_programs(100))
        for row in SINGLE_FILES:
            show(row, root, "1")


if __name__ == "__main__":
    main()
