"""A scripted model on loopback that notes when each request arrives and each reply ends."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
ANSWER = "BENCH_ANSWER"


@dataclass
class Run:
    """A shell command, which each program is asked for in its own way."""

    command: str


@dataclass
class Exchange:
    arrived: float
    size: int
    ended: float = 0.0


# From the number of a request to its reply: text as it is, or a command to run.
Script = Callable[[int], str | Run]


class Model(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.play()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, script: Script = lambda _: ANSWER, delay: float = 0.0) -> None:
        self.script, self.delay = script, delay
        self.exchanges: list[Exchange] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Programs hang up when they exit."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        exchange = Exchange(time.monotonic(), int(self.headers["Content-Length"]))
        body = self.rfile.read(exchange.size)
        with self.server.lock:
            reply = self.server.script(len(self.server.exchanges))
            self.server.exchanges.append(exchange)
        time.sleep(self.server.delay)
        kind, payload = "text/event-stream", ""
        if self.path.endswith("/responses"):
            payload = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in responses(reply))
        elif b'"stream":true' in body.replace(b": ", b":"):
            payload = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chat_chunks(reply)) + "data: [DONE]\n\n"
        else:
            kind, payload = "application/json", json.dumps(tool_call(reply))
        data = payload.encode()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(data)}\r\n\r\n"
        exchange.ended = time.monotonic()
        self.wfile.write(head.encode() + data)


def chat_chunks(reply: str | Run) -> Iterator[Json]:
    """For aish and aichat: text, in pieces of a few words."""
    text = f"```sh\n{reply.command}\n```" if isinstance(reply, Run) else reply
    for start in range(0, len(text), 24):
        yield {"choices": [{"index": 0, "delta": {"content": text[start : start + 24]}}]}
    usage = {"prompt_tokens": 1, "completion_tokens": 1}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}


def tool_call(reply: str | Run) -> Json:
    """For mini-swe-agent, which does not stream, and ends only on a command."""
    command = reply.command if isinstance(reply, Run) else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    call = {"id": f"call{time.monotonic_ns()}", "type": "function", "function": function}
    message = {"role": "assistant", "content": "", "tool_calls": [call]}
    return {"model": "bench", "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}]}


def responses(reply: str | Run) -> Iterator[Json]:
    """For Codex, whose default model reaches its shell through a JavaScript tool."""
    name = str(time.monotonic_ns())
    item: Json
    if isinstance(reply, Run):
        code = f"text(await tools.exec_command({json.dumps({'cmd': reply.command})}))"
        item = {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": code}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": name}}
