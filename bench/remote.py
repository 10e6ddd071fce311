#!/usr/bin/env python3
"""Time release builds of a fresh checkout with an empty local cache, against buildbox-casd on this machine."""

import asyncio
import contextlib
import json
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import genproject
from common import ROOT, option_parser, sh
from report import duration

ROUND_TRIP = 0.05


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    """Each piece is late by `delay`, and none waits for the one before it, as on a long wire."""
    loop = asyncio.get_running_loop()
    with contextlib.suppress(ConnectionError):
        while piece := await reader.read(1 << 20):
            loop.call_later(delay, writer.write, piece)
    loop.call_later(delay, writer.close)


def proxy(server: Path, round_trip: float) -> str:
    """The address of a new way to `server`."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, questions = await asyncio.open_unix_connection(server)
        await asyncio.gather(relay(reader, questions, round_trip / 2), relay(answers, writer, round_trip / 2))

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    return address(listener)


def address(listener: socket.socket) -> str:
    return f"grpc://127.0.0.1:{listener.getsockname()[1]}"


def main() -> None:
    parser = option_parser(__doc__)
    genproject.add_options(parser)
    args = parser.parse_args()
    casd = Path(sh(["scripts/fetch-buildbox"], ROOT).splitlines()[0]) / "buildbox-casd"

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        project, server = Path(scratch) / "project", Path(scratch) / "socket"
        genproject.Pyxc().write(project, genproject.plan(args.modules, args.functions, args.seed, args.shape))
        command = [casd, f"--bind=unix:{server}", "--reserved=0", f"{scratch}/store"]
        stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).terminate)
        while not server.exists():
            time.sleep(0.01)
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def show(title: str, rounds: int, options: list[str], url: str = "", upload: str = "0") -> None:
            environment = {"PYXC_CACHE_DIR": str(project / "cache"), "PYXC_REMOTE_CACHE": url}
            build, times = [args.pyxc, "build", "--message-format=json", "-q", *options], []
            for _ in range(rounds):
                sh(["rm", "-rf", "build", "cache"], project)
                start = time.perf_counter()
                messages = sh(build, project, environment | {"PYXC_REMOTE_UPLOAD": upload})
                times.append(time.perf_counter() - start)
            compiled = json.loads(messages.splitlines()[-1])["compiled"]
            print(f"| {title} | {compiled:,} | {duration(statistics.median(times))} |", flush=True)

        print("| Build | Compiled | Wall time |\n| --- | --: | --: |")
        show("Release, no server", 1, ["--release"])
        show("Release, uploading", 1, ["--release"], proxy(server, 0), upload="1")
        show("Release, fetching", 3, ["--release"], proxy(server, 0))
        show("Release, fetching with 50 ms added to each round trip", 3, ["--release"], proxy(server, ROUND_TRIP))
        show("Development, no server", 3, [])
        show("Development, a server that accepts the connection and stays silent", 3, [], address(silent))


if __name__ == "__main__":
    main()
