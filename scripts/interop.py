"""Drives the binary that ONPUTER names with the official Python SDK, over stdio and both HTTP routes."""

import asyncio
import json
import os
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth
from mcp.types import TextContent

BINARY = os.environ["ONPUTER"]
# The first discovers the server in the latest revision, and the second makes the older handshake.
MODES = ("auto", "legacy")


async def do_job(client: Client, root: Path, is_json: bool) -> None:
    """Writes a script, runs it, and takes it back."""

    async def call(tool: str, arguments: dict[str, Any], is_error: bool = False) -> str:
        result = await client.call_tool(tool, arguments)
        content = result.content[0]
        assert isinstance(content, TextContent) and result.is_error == is_error, result
        assert (result.structured_content is not None) == is_json, result
        return content.text

    assert {"read_file", "run_command", "undo_changes"} <= {tool.name for tool in (await client.list_tools()).tools}
    began = datetime.now(UTC).isoformat()
    await call("write_file", {"path": "검사.sh", "content": "echo 결과\n"})
    assert "결과" in await call("run_command", {"command": "sh 검사.sh", "wait_seconds": 45})
    await call("undo_changes", {"since": began})
    assert not (root / "검사.sh").exists()
    assert "검사.sh" in await call("read_file", {"path": "검사.sh"}, is_error=True)


async def check(name: str, client: Client, root: Path, is_json: bool) -> None:
    async with client:
        await do_job(client, root, is_json)
        print(f"ok  {name}, revision {client.protocol_version}")


async def check_stdio(config: Path, root: Path, how: str) -> None:
    for mode in MODES:
        for flags in ([], ["--json"]):
            program = StdioServerParameters(command=BINARY, args=["--config", str(config), "stdio", *flags])
            await check(" ".join(["stdio", *flags, how]), Client(program, mode=mode), root, bool(flags))


async def main(home: Path) -> None:
    root, config, token = home / "작업 폴더", home / "config.json", os.urandom(32).hex()
    root.mkdir()
    config.write_text(json.dumps({"roots": [str(root)], "port": 0, "token": token}))
    with subprocess.Popen(
        [BINARY, "--config", config, "--no-prompt"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout is not None
            ready = next(line for line in server.stdout if "ready at" in line)
            origin = ready.split()[-1].removesuffix("/mcp")
            for mode in MODES:
                for route, is_json in (("/mcp", True), ("/compact/mcp", False)):
                    await check(route, Client(origin + route, auth=BearerAuth(token), mode=mode), root, is_json)
            await check_stdio(config, root, "through the running server")
        finally:
            server.terminate()
    await check_stdio(config, root, "with a server of its own")


if __name__ == "__main__":
    # The last server may still be ending.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        asyncio.run(main(Path(folder)))
