"""Each job at its usual size and at ten times that. Time and memory should grow no faster than the job."""

import shutil

from bench import Bench, generated
from programs import Terminal
from server import ANSWER, Run

PARAGRAPH = """## Totals

The **cart** adds up each `line`, then rounds once, as [the rules](https://example.invalid) ask.

- first point
- second point

```rust
fn total(lines: &[Line]) -> Cents { lines.iter().map(|line| line.price * line.count).sum() }
```

"""


def steps(bench: Bench) -> None:
    for count in (200, 2_000):
        aish, folder = bench.program(), bench.repositories["small"]
        bench.model.play(lambda number: Run(f"echo {number} | tee step.txt") if number < count else ANSWER)
        seconds, peak = aish.measure(folder, "-y", "--max-steps", "9999", "hi")
        with Terminal(aish, folder, "-r") as terminal:
            resumed = terminal.wait_for(ANSWER) - terminal.started
        bench.report(f"{count:,} steps", "aish", {"ms": seconds * 1e3, "peak MiB": peak, "-r ms": resumed * 1e3})


def reply(bench: Bench) -> None:
    for size in (100_000, 1_000_000):
        bench.model.play(lambda _: PARAGRAPH * (size // len(PARAGRAPH)) + ANSWER)
        with Terminal(bench.program(), bench.repositories["small"]) as terminal:
            terminal.enter("hi", "Totals")
            seconds = terminal.wait_for(ANSWER) - bench.model.exchanges[0].ended
            bench.report(
                f"reply of {size:,} bytes, rendered", "aish", {"ms": seconds * 1e3, "peak MiB": terminal.peak()}
            )


def change(bench: Bench) -> None:
    for count in (500, 5_000):
        shutil.rmtree(bench.scratch / "changed", ignore_errors=True)
        aish, folder = bench.program(), generated(bench.scratch / "changed", count)
        command = "find . -name '*.js' -exec sed -i s/cart/basket/ {} +"
        bench.model.play(lambda number: ANSWER if number else Run(command))
        figures: dict[str, float] = {}
        for name, arguments in (
            ("turn", ["-y", "hi"]),
            ("/diff", ["/diff"]),
            ("MERGE", ["MERGE"]),
            ("/undo", ["/undo"]),
        ):
            seconds, peak = aish.measure(folder, *arguments)
            figures |= {f"{name} ms": seconds * 1e3, "peak MiB": max(peak, figures.pop("peak MiB", 0.0))}
        bench.report(f"change to {count:,} files", "aish", figures)


def output(bench: Bench) -> None:
    for gigabytes in (1, 10):
        aish = bench.program()
        bench.model.play(lambda number: ANSWER if number else Run(f"yes a line of output | head -c {gigabytes}GB"))
        seconds, peak = aish.measure(bench.repositories["small"], "-y", "hi")
        disk = sum(path.lstat().st_size for path in aish.home.rglob("*")) / 2**20
        bench.report(f"{gigabytes} GB of output", "aish", {"ms": seconds * 1e3, "peak MiB": peak, "disk MiB": disk})
