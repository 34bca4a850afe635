"""The release binary on a scratch config, and a client for it."""

import http.client
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class Client:
    def __init__(self, address: str, token: str) -> None:
        self.connection = http.client.HTTPConnection(address)
        self.token = token

    def call(self, tool: str, **arguments: object) -> Json:
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        self.connection.request("POST", f"/mcp/{self.token}", json.dumps(message), {"Content-Type": "application/json"})
        result: Json = json.load(self.connection.getresponse())["result"]["structuredContent"]
        if "error" in result:
            raise RuntimeError(f"{tool} {arguments}: {result['error']}")
        return result


@contextmanager
def serve(roots: Sequence[Path]) -> Iterator[Client]:
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "config.json")
        command = [os.environ["ONPUTER"], "--config", str(config), "--port", "0", *(f"--root={root}" for root in roots)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                ready = next(line for line in server.stdout or [] if "ready at" in line)
                yield Client(ready.split("/")[2], json.loads(config.read_text())["token"])
            finally:
                server.terminate()
