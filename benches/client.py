"""The release binary on a scratch config, and clients that cost little beside the servers they measure."""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TOKEN = "benchmark-token-0123456789abcdef0123456789"


class ToolError(Exception):
    pass


def message(method: str, params: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


class Client:
    """One kept HTTP connection."""

    def __init__(self, port: int, pid: int) -> None:
        self.port, self.pid, self.token = port, pid, TOKEN
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")

    def another(self) -> "Client":
        return Client(self.port, self.pid)

    def close(self) -> None:
        self.reader.close()
        self.socket.close()

    @staticmethod
    def request(line: str, body: bytes = b"", header: str = "Content-Type: application/json") -> bytes:
        return f"{line} HTTP/1.1\r\nHost: localhost\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    def tool_request(self, tool: str, **arguments: object) -> bytes:
        return self.request(f"POST /mcp/{self.token}", message("tools/call", {"name": tool, "arguments": arguments}))

    def receive(self) -> tuple[bytes, bytes]:
        """The head and the body."""
        head = b"".join(iter(lambda: self.reader.readline() or self.fail(), b"\r\n"))
        return head, self.reader.read(int(head.partition(b"content-length: ")[2].split()[0]))

    def fail(self) -> bytes:
        raise ConnectionError("the server closed the connection")

    def exchange(self, request: bytes) -> tuple[bytes, bytes]:
        self.socket.sendall(request)
        return self.receive()

    def call(self, tool: str, **arguments: object) -> Json:
        result: Json = json.loads(self.exchange(self.tool_request(tool, **arguments))[1])["result"]["structuredContent"]
        if "error" in result:
            raise ToolError(result["error"]["code"], result["error"]["message"])
        return result


def status(pid: int, key: str) -> int:
    """A number from Linux's account of a process."""
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"\n{key}:")[2].split()[0])


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def serve_in(home: Path, roots: Sequence[Path], program: str = "", **settings: object) -> Iterator[Client]:
    """The config, the history and the log are in `home`."""
    config = home / "config.json"
    config.write_text(json.dumps({"roots": [str(root) for root in roots], "port": 0, "token": TOKEN, **settings}))
    command = [program or os.environ["ONPUTER"], "--config", str(config), "--no-prompt"]
    with (home / "log").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as server:
        try:
            ready = next(line for line in server.stdout or [] if b"ready at" in line)
            yield Client(int(ready.split(b":")[2].split(b"/")[0]), server.pid)
        finally:
            server.terminate()


@contextmanager
def serve(roots: Sequence[Path], **settings: object) -> Iterator[Client]:
    with scratch() as home, serve_in(home, roots, "", **settings) as client:
        yield client


def onputer(home: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """Runs a subcommand on the config that `serve_in` wrote."""
    command = [os.environ["ONPUTER"], "--config", str(home / "config.json"), *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
