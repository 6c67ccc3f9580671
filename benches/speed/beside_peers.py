"""Cases that every program can run."""

import statistics
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from bench import Bench, Figures
from programs import Program, Terminal
from server import ANSWER, Run

STEPS = 20


def start(bench: Bench) -> None:
    def measure(program: Program, folder: Path) -> Figures:
        bench.model.play()
        started = time.monotonic()
        program.run(folder, *program.unattended, "hi")
        first = bench.model.exchanges[0]
        peak = program.measure(folder, *program.unattended, "hi")[1]
        return {"ms": (first.arrived - started) * 1e3, "peak MiB": peak, "request bytes": first.size}

    for label, folder in bench.repositories.items():
        for name in bench.paths:
            bench.sample(f"first request, {label}", name, partial(measure, bench.program(name), folder))


def prompt(bench: Bench) -> None:
    def measure(program: Program, folder: Path) -> Figures:
        with Terminal(program, folder, *program.interactive) as terminal:
            terminal.wait_for(program.prompt)
            terminal.type("¤")
            return {"ms": (terminal.wait_for("¤") - terminal.started) * 1e3}

    for label, folder in bench.repositories.items():
        for name in bench.paths:
            bench.sample(f"prompt takes typing, {label}", name, partial(measure, bench.program(name), folder))


def step(bench: Bench) -> None:
    def measure(program: Program, folder: Path, delay: float) -> Figures:
        proof = program.home / "tmp"
        bench.model.play(lambda number: Run(f"echo {proof} {number}") if number < STEPS else ANSWER, delay)
        peak = program.measure(folder, *program.unattended, "hi")[1]
        gaps = [(later.arrived - earlier.ended) * 1e3 for earlier, later in pairwise(bench.model.exchanges)]
        if len(gaps) != STEPS or f"{proof} {STEPS - 1}" not in program.output():
            raise RuntimeError(f"{program.name} did not run {STEPS} steps: {program.output()[-800:]}")
        return {"ms": statistics.median(gaps), "peak MiB": peak}

    for label, folder in bench.repositories.items():
        delay = 0.05 if label == "small" else 0.3
        for name in (name for name in bench.paths if name != "aichat"):
            bench.sample(f"step, {label}", name, partial(measure, bench.program(name), folder, delay))
