"""What every case works with: the model, the programs, the repositories, and the table of results."""

import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import Program, set_up, write
from server import Model

Figures = dict[str, float]
GIT = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")


@dataclass
class Bench:
    scratch: Path
    model: Model
    paths: dict[str, str]
    repositories: dict[str, Path]
    runs: int

    def program(self, name: str = "aish") -> Program:
        """With a new, empty home."""
        folders = list(self.repositories.values())
        return set_up(name, self.paths[name], self.scratch / "homes" / name, self.model.url, folders)

    def sample(self, what: str, who: str, measure: Callable[[], Figures]) -> None:
        """Reports the medians, leaving out a first run that warms the caches."""
        samples = [measure() for _ in range(self.runs + 1)][1:]
        self.report(what, who, {name: statistics.median(sample[name] for sample in samples) for name in samples[0]})

    def report(self, what: str, who: str, figures: Figures) -> None:
        shown = " · ".join(f"{name} {value:,.{1 if value < 100 else 0}f}" for name, value in figures.items())
        print(f"{what:<32} {who:<8} {shown}", flush=True)


def generated(folder: Path, files: int) -> Path:
    """A committed repository of small source files, kept for the next run."""
    if not (folder / ".git/packed-refs").exists():
        for number in range(files):
            source = f"export function total{number}(cart) {{\n  return cart.price{number % 97} * {number};\n}}\n"
            write(folder / f"area{number // 2000}/part{number // 80}/item{number}.js", source)
        for command in ("init -q", "add -A", "commit -qm start --allow-empty", "gc -q"):
            subprocess.run([*GIT, *command.split()], cwd=folder, check=True)
    return folder


def milliseconds(folder: Path, *command: str) -> float:
    start = time.monotonic()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False)
    return (time.monotonic() - start) * 1e3
