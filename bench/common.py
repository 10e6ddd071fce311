"""What the benchmark scripts share."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LLVM = next((version for version in (22, 21, 20, 19) if shutil.which(f"clang-{version}")), 22)
CLANG, LLD = f"clang-{LLVM}", f"ld.lld-{LLVM}"


def sh(command: list[str], cwd: Path, env: dict[str, str] | None = None) -> str:
    """What a command prints. A failure ends the benchmark."""
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(command[:4])} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout + done.stderr


def program_path(name: str) -> str:
    return os.path.abspath(shutil.which(name) or name)


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pyxc", default="pyxc", type=program_path)
    return parser
