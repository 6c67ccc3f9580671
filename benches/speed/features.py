"""aish's own features, each beside the plainest tool that does the same amount of work."""

import json
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench, Figures, milliseconds
from programs import Program, Terminal, write
from server import ANSWER, Run

MARK = "bench-mark.txt"


def worktree(bench: Bench) -> None:
    """Each run merges a new file and takes the merge back, so the repository ends as it began."""

    def ready(aish: Program, folder: Path, command: str) -> float:
        bench.model.play(lambda number: ANSWER if number else Run(command))
        started = time.monotonic()
        aish.run(folder, "-y", "hi")
        return (bench.model.exchanges[1].arrived - started) * 1e3

    def measure(aish: Program, folder: Path) -> Figures:
        figures = {"git status ms": milliseconds(folder, "git", "status", "--porcelain")}
        figures["reused ms"] = ready(aish, folder, f"date > {MARK}")
        figures["MERGE ms"] = aish.run(folder, "MERGE") * 1e3
        with Terminal(aish, folder, "-r") as terminal:
            terminal.enter(":true", "exit 0")
            figures["/undo ms"] = terminal.enter("/undo", "❯") * 1e3
        aish.run(folder, "/discard")
        if (folder / MARK).exists():
            raise RuntimeError(f"/undo left {folder / MARK}")
        return figures

    for label, folder in bench.repositories.items():
        aish = bench.program()
        bench.report(f"first worktree, {label}", "aish", {"ms": ready(aish, folder, "true")})
        bench.sample(f"worktree, {label}", "aish", partial(measure, aish, folder))


def find(bench: Bench) -> None:
    def measure(aish: Program, folder: Path) -> Figures:
        bench.model.play(lambda number: "```find\ncart total price42\n```" if number < 2 else ANSWER, 0.3)
        aish.run(folder, "-y", "hi")
        _, asked, answered = bench.model.exchanges
        grep = milliseconds(folder, "git", "grep", "-l", "price42")
        return {"ms": (answered.arrived - asked.ended) * 1e3, "git grep ms": grep}

    for label, folder in bench.repositories.items():
        bench.sample(f"warm find, {label}", "aish", partial(measure, bench.program(), folder))


def editor(bench: Bench) -> None:
    def measure(aish: Program, folder: Path) -> Figures:
        bench.model.play(lambda number: ANSWER if number else Run("true"), 0.3)
        started = time.monotonic()
        pipe = subprocess.PIPE
        with subprocess.Popen([aish.path, "-y", "acp"], env=aish.env, cwd=folder, stdin=pipe, stdout=pipe) as child:

            def call(method: str, **params: Any) -> Any:
                assert child.stdin and child.stdout
                request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                child.stdin.write(json.dumps(request).encode() + b"\n")
                child.stdin.flush()
                return next(it for it in map(json.loads, child.stdout) if it.get("id") == method)["result"]

            call("initialize", protocolVersion=1)
            session = call("session/new", cwd=str(folder), mcpServers=[])["sessionId"]
            opened = time.monotonic()
            call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "hi"}])
        first, second = bench.model.exchanges
        times = {"session ms": opened - started, "to request ms": first.arrived - opened}
        return {name: seconds * 1e3 for name, seconds in (times | {"step ms": second.arrived - first.ended}).items()}

    for label, folder in bench.repositories.items():
        bench.sample(f"editor protocol, {label}", "aish", partial(measure, bench.program(), folder))


def gen(bench: Bench) -> None:
    aish, folder = bench.program(), bench.scratch / "prompts"

    def generate(prompts: int, limit: int, delay: float) -> Figures:
        shutil.rmtree(folder, ignore_errors=True)
        for number in range(prompts):
            write(folder / f"{number}.md", f"Describe the number {number}.\n")
        bench.model.play(delay=delay)
        seconds = aish.run(folder, "gen", "--isolated", "--yes", "--request-limit", str(limit))
        return {"ms": seconds * 1e3, "floor ms": prompts / limit * delay * 1e3}

    def nothing_to_do() -> Figures:
        bench.model.play()
        seconds = aish.run(folder, "gen", "--isolated", "--yes")
        if bench.model.exchanges:
            raise RuntimeError("gen made a reply again")
        return {"ms": seconds * 1e3, "cat ms": milliseconds(folder, "cat", *prompts)}

    for limit in (5, 50):
        bench.sample(f"gen, 200 prompts, {limit} at once", "aish", partial(generate, 200, limit, 0.05))
    generate(10_000, 20, 0)
    prompts = [f"{number}.md" for number in range(10_000)]
    bench.sample("gen, 10,000 prompts, all fresh", "aish", nothing_to_do)


def conversations(bench: Bench) -> None:
    aish, folder = bench.program(), bench.repositories["small"]

    def measure() -> Figures:
        with Terminal(aish, folder, "-r") as terminal:
            resumed = terminal.wait_for("❯ ") - terminal.started
        return {"-r ms": resumed * 1e3, "/thread-list ms": aish.run(folder, "/thread-list") * 1e3}

    bench.model.play()
    aish.run(folder, "hi")
    store = aish.home / ".local/share/aish/conversations"
    original = next(path for path in store.iterdir() if path.is_dir())
    for count in (10, 10_000):
        for number in range(1, count):
            shutil.copytree(original, store / f"{number:08x}", dirs_exist_ok=True)
        bench.sample(f"{count:,} conversations", "aish", measure)
