"""How aish and each peer is pointed at the scripted model, and how a program is run and watched."""

import fcntl
import json
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import termios
import time
from dataclasses import dataclass, field
from pathlib import Path

PEERS = ("codex", "aichat", "mini")


@dataclass
class Program:
    name: str
    path: str
    home: Path
    env: dict[str, str]
    # The arguments that run a message with no questions, that open the prompt, and what shows that it is open.
    unattended: list[str] = field(default_factory=list)
    interactive: list[str] = field(default_factory=list)
    prompt: str = ""

    def run(self, folder: Path, *arguments: str, before: tuple[str, ...] = ()) -> float:
        """Returns the seconds that it took."""
        command = [*before, self.path, *arguments]
        with open(self.home / "output", "wb") as output:
            start = time.monotonic()
            status = subprocess.call(
                command,
                cwd=folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            seconds = time.monotonic() - start
        if status:
            raise RuntimeError(f"{command} exited {status}: {self.output()[-800:]}")
        return seconds

    def measure(self, folder: Path, *arguments: str) -> tuple[float, float]:
        """Seconds, and the peak MiB of its largest process. A child of Python would inherit Python's peak."""
        peak = self.home / "peak"
        seconds = self.run(folder, *arguments, before=("/usr/bin/time", "-f", "%M", "-o", str(peak)))
        return seconds, int(peak.read_text()) / 1024

    def output(self) -> str:
        return (self.home / "output").read_text(errors="replace")


def set_up(name: str, path: str, home: Path, url: str, folders: list[Path]) -> Program:
    """Starts from an empty home."""
    shutil.rmtree(home, ignore_errors=True)
    (home / "tmp").mkdir(parents=True)
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home / "tmp")}
    env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
    env |= {"OPENAI_API_KEY": "bench", "OPENAI_BASE_URL": url}
    if name == "aish":
        return Program(name, path, home, env | {"AISH_MODEL": "openai:bench"}, ["-y"], [], "❯")
    if name == "aichat":
        client = {"type": "openai-compatible", "name": "bench", "api_base": url, "models": [{"name": "bench"}]}
        write(home / ".config/aichat/config.yaml", json.dumps({"model": "bench:bench", "clients": [client]}))
        return Program(name, path, home, env, [], [], ">")
    if name == "mini":
        env |= {"MSWEA_CONFIGURED": "1", "MSWEA_COST_TRACKING": "ignore_errors", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        model = ["-m", "openai/gpt-4o"]
        return Program(name, path, home, env, [*model, "-y", "--exit-immediately", "-t"], model, "What do you want")
    settings = [
        'model_provider = "bench"',
        f'model_providers.bench = {{ name = "bench", base_url = "{url}", wire_api = "responses" }}',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features = { plugins = false, remote_plugin = false, apps = false, daemon_updates = false }",
        *(f'projects."{folder}".trust_level = "trusted"' for folder in folders),
    ]
    write(home / ".codex/config.toml", "\n".join(settings))
    sandbox = ["-s", "workspace-write"]
    return Program(name, path, home, env, ["exec", *sandbox], sandbox, "›")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Terminal:
    """A program on a pseudo-terminal of 80 by 40, which answers the questions that programs put to terminals."""

    ANSWERS = {
        b"\x1b[6n": b"\x1b[1;1R",
        b"\x1b[c": b"\x1b[?62c",
        b"\x1b]10;?": b"\x1b]10;rgb:ff/ff/ff\x07",
        b"\x1b]11;?": b"\x1b]11;rgb:00/00/00\x07",
    }

    def __init__(self, program: Program, folder: Path, *arguments: str) -> None:
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 80, 0, 0))
        self.unread = b""
        self.started = time.monotonic()
        self.child = subprocess.Popen(
            ["setsid", "--ctty", program.path, *arguments],
            cwd=folder,
            env=program.env,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        os.close(self.master)

    def type(self, keys: str) -> float:
        now = time.monotonic()
        os.write(self.master, keys.encode())
        return now

    def wait_for(self, text: str) -> float:
        """Returns when it appeared."""
        while text.encode() not in self.unread:
            if not select.select([self.master], [], [], 120)[0]:
                raise RuntimeError(f"{text!r} never came after {self.unread[-800:]!r}")
            chunk = os.read(self.master, 1 << 16)
            self.unread = self.unread[-800:] + chunk
            for question in re.findall(b"|".join(map(re.escape, self.ANSWERS)), chunk):
                os.write(self.master, self.ANSWERS[question])
        self.unread = self.unread.partition(text.encode())[2]
        return time.monotonic()

    def enter(self, line: str, until: str) -> float:
        """Types a line at aish's prompt, and returns the seconds from Enter until the text appears."""
        self.wait_for("❯")
        self.type(line)
        self.wait_for(line[-1])
        start = self.type("\r")
        return self.wait_for(until) - start

    def peak(self) -> float:
        """MiB, so far."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
