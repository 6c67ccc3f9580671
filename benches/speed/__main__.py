"""Times aish against a scripted model, beside any peers on PATH. Needs Linux and GNU time."""

import argparse
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

import beside_peers
import features
import growth
from bench import Bench, generated
from programs import PEERS
from server import Model

ROOT = Path(__file__).resolve().parents[2]
CASES = {
    case.__name__: case
    for case in (
        *(beside_peers.start, beside_peers.prompt, beside_peers.step),
        *(features.worktree, features.find, features.editor, features.gen, features.conversations),
        *(growth.steps, growth.reply, growth.change, growth.output),
    )
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 benches/speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), help="the cases to run")
    parser.add_argument("--repo", action="append", type=Path, default=[], help="also use a copy of this repository")
    parser.add_argument("--runs", type=int, default=5, help="how many runs each median is taken from")
    parser.add_argument("--aish", help="a binary to time, in place of a new release build")
    parser.add_argument("--scratch", type=Path, default=ROOT / "target/speed", help="where to work")
    return parser.parse_args()


def leave_the_network() -> None:
    """Peers call home by default. So run again with only loopback, and end whatever they leave running."""
    if os.getpid() != 1:
        user = ["--map-root-user"] if os.geteuid() else []
        namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvp("unshare", ["unshare", *user, *namespaces, sys.executable, *sys.argv])
    set_flags, up = 0x8914, 0x1
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    options = arguments()
    if not options.aish:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
        sys.argv += ["--aish", str(ROOT / "target/release/aish")]
        options = arguments()
    leave_the_network()
    scratch = options.scratch.resolve()
    repositories = {"small": generated(scratch / "small", 50), "large": generated(scratch / "large", 50_000)}
    for original in map(Path.resolve, options.repo):
        copy = repositories[original.name] = scratch / "copies" / original.name
        if not copy.exists():
            shutil.copytree(original, copy, symlinks=True)
    paths = {"aish": os.path.abspath(options.aish)} | {name: path for name in PEERS if (path := shutil.which(name))}
    bench = Bench(scratch, Model(), paths, repositories, options.runs)
    bench.report("binary", "aish", {"MiB": os.path.getsize(options.aish) / 2**20})
    for name in options.only:
        CASES[name](bench)


if __name__ == "__main__":
    main()
