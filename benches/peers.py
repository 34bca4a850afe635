"""onputer beside its references."""

import json
import os
import pty
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from client import TOKEN, Client, Json, message, scratch, serve, serve_in, status
from measure import alternate, compare, table, timed

PEER = Path(__file__).parent.parent / "scripts/node/node_modules/.bin/mcp-server-filesystem"
TEXT = "".join(f"line {line:02} of a small source file, about two kilobytes\n" for line in range(40))
CLIENTS = 32
READS = 10_000


class Peer:
    """server-filesystem, over its standard input and output."""

    def __init__(self, pid: int, requests: IO[bytes], answers: IO[bytes]) -> None:
        self.pid, self.requests, self.answers = pid, requests, answers
        about = {"name": "benchmark", "version": "1"}
        self.send(message("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}))
        self.answers.readline()

    def send(self, line: bytes) -> None:
        self.requests.write(line + b"\n")
        self.requests.flush()

    @staticmethod
    def read_request(path: Path) -> bytes:
        return message("tools/call", {"name": "read_text_file", "arguments": {"path": str(path)}})

    def read(self, path: Path) -> str:
        self.send(self.read_request(path))
        return str(json.loads(self.answers.readline())["result"]["content"][0]["text"])


@contextmanager
def start_peer(root: Path) -> Iterator[Peer]:
    pipe = subprocess.PIPE
    with subprocess.Popen(["node", PEER, root], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        yield Peer(process.pid, process.stdin, process.stdout)


def read(client: Client) -> str:
    return "\n".join(line.partition(": ")[2] for line in client.call("read_file", path="a.txt")["content"].split("\n"))


def starts(root: Path) -> None:
    durations, sizes, private_sizes = [], [], []
    for _ in range(10):
        began = time.perf_counter()
        with serve([root]) as client:
            assert read(client) == TEXT
            ours, our_size = time.perf_counter() - began, status(client.pid, "VmRSS")
            our_private_size = status(client.pid, "RssAnon")
        began = time.perf_counter()
        with start_peer(root) as peer:
            assert peer.read(root / "a.txt") == TEXT
            durations.append((ours * 1000, (time.perf_counter() - began) * 1000))
            sizes.append((our_size / 1024, status(peer.pid, "VmRSS") / 1024))
            private_sizes.append((our_private_size / 1024, status(peer.pid, "RssAnon") / 1024))
    compare("Start to first result", "server-filesystem", durations, 0.04)
    compare("Idle memory (target: 20 MiB)", "server-filesystem", sizes, 20 / sizes[0][1], "MiB")
    compare("Of that, private", "server-filesystem", private_sizes, None, "MiB")


def reads(root: Path) -> None:
    with serve([root]) as client, start_peer(root) as peer:
        pairs = alternate(lambda: read(client), lambda: peer.read(root / "a.txt"), 2000)
        compare("Read a 2 KB file", "server-filesystem", pairs, 1 / 2)
        clients, request = [client.another() for _ in range(CLIENTS)], client.tool_request("read_file", path="a.txt")
        lines = [peer.read_request(root / "a.txt").replace(b'"id": 1', b'"id": %d' % id) for id in range(CLIENTS)]

        def ours(request: bytes = request, sign: bytes = b"line 39") -> int:
            right = 0
            for _ in range(READS // CLIENTS):
                for each in clients:
                    each.socket.sendall(request)
                right += sum(sign in each.receive()[1] for each in clients)
            return right

        def theirs() -> int:
            right = 0
            for _ in range(READS // CLIENTS):
                peer.send(b"\n".join(lines))
                right += sum(b"line 39" in peer.answers.readline() for _ in lines)
            return right

        compare(f"{READS:,} reads by {CLIENTS} clients", "server-filesystem", alternate(ours, theirs, 5), None)
        ping = client.request(f"POST /mcp/{TOKEN}", message("ping", {}))
        compare("The same", "as many pings", alternate(ours, lambda: ours(ping, b'"result"'), 5), 2)
        idle_tool = client.tool_request("list_workspaces")
        pairs = alternate(lambda: ours(idle_tool, b'"isError":false'), lambda: ours(ping, b'"result"'), 5)
        compare("As many calls of `list_workspaces`", "as many pings", pairs, None)

        names = [f"{number}.txt" for number in range(10)]
        for name in names:
            (root / name).write_text(TEXT)
        arguments = {"paths": [str(root / name) for name in names]}
        several = message("tools/call", {"name": "read_multiple_files", "arguments": arguments})

        def read_ten() -> int:
            return sum("line 39" in file["content"] for file in client.call("read_file", paths=names)["files"])

        def peer_reads_ten() -> int:
            peer.send(several)
            return str(json.loads(peer.answers.readline())["result"]["content"][0]["text"]).count("line 39")

        compare("Ten files in one call", "`read_multiple_files`", alternate(read_ten, peer_reads_ten, 500), 0.7)

        def read_as_a_chat(**arguments: object) -> int:
            call = message("tools/call", {"name": "read_file", "arguments": arguments})
            body = client.exchange(client.request(f"POST /compact/mcp/{TOKEN}", call))[1]
            return str(json.loads(body)["result"]["content"][0]["text"]).count("line 39")

        pairs = alternate(lambda: read_as_a_chat(paths=names), peer_reads_ten, 500)
        compare("The same on `/compact/mcp`", "`read_multiple_files`", pairs, None)
        pairs = alternate(
            lambda: read_as_a_chat(path="a.txt"), lambda: peer.read(root / "a.txt").count("line 39"), 2000
        )
        compare("One file on `/compact/mcp`", "server-filesystem", pairs, None)


def effects(root: Path) -> None:
    with serve([root]) as client:
        state: Json = {"words": ["line 07", "LINE 07"], "sha256": client.call("read_file", path="a.txt")["sha256"]}

        def edit() -> int:
            old, new = state["words"]
            result = client.call("edit_file", path="a.txt", old_text=old, new_text=new, expected_hash=state["sha256"])
            state.update(words=[new, old], sha256=result["sha256"])
            return int(result["bytes"])

        def replace() -> int:
            with (root / "bare.tmp").open("wb", buffering=0) as file:
                written = file.write(TEXT.encode())
                os.fsync(file.fileno())
            os.replace(root / "bare.tmp", root / "bare.txt")
            folder = os.open(root, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
            return written

        def run(command: str) -> tuple[int, int]:
            result = client.call("run_command", command=command, wait_seconds=45)
            return result["exit_code"], result["total_bytes" if "total_bytes" in result else "next_offset"]

        def spawn(command: str) -> tuple[int, int]:
            with subprocess.Popen(["/bin/sh", "-c", command], stdout=subprocess.PIPE) as shell:
                assert shell.stdout
                pipe = shell.stdout.fileno()
                count = sum(map(len, iter(lambda: os.read(pipe, 65536), b"")))
            return shell.returncode, count

        def run_in_terminal(command: str) -> tuple[int, str]:
            result = client.call("run_command", command=command, tty=True, wait_seconds=45)
            while result["state"] == "running":
                result = client.call("read_process", process_id=result["process_id"], wait_seconds=45)
            return result["exit_code"], result["tail"][-100:]

        def spawn_in_terminal(command: str) -> tuple[int, str]:
            ours, theirs = pty.openpty()
            end = b""
            with subprocess.Popen(["/bin/sh", "-c", command], stdin=theirs, stdout=theirs, stderr=theirs) as shell:
                os.close(theirs)
                # Linux ends a terminal's output with an error.
                with suppress(OSError):
                    while True:
                        end = end[-200:] + os.read(ours, 65536)
            os.close(ours)
            return shell.returncode, end.decode().replace("\r", "")[-100:]

        compare("Edit a 2 KB file, durable and recorded", "a bare synced replace", alternate(edit, replace, 500), 5)
        compare("`echo hi`", "a bare spawn", alternate(lambda: run("echo hi"), lambda: spawn("echo hi"), 500), 7)
        flood = "yes 'a line of build output, as a compiler prints it' | head -c 200000000"
        pairs = alternate(lambda: run(flood), lambda: spawn(flood), 5)
        compare(f"200 MB of output (peak {status(client.pid, 'VmHWM') // 1024} MiB)", "a bare pipe", pairs, 3)
        pairs = alternate(lambda: run_in_terminal(flood), lambda: spawn_in_terminal(flood), 5)
        compare(f"The same with `tty` (peak {status(client.pid, 'VmHWM') // 1024} MiB)", "a bare terminal", pairs, 3)


def ripgrep(corpus: Path, query: str) -> list[tuple[str, int]]:
    """As search_files does by default: any case, hidden files too, and .gitignore without a repository."""
    command = [
        "rg",
        "-Fin",
        "--hidden",
        "--no-require-git",
        "--no-ignore-parent",
        "--max-columns=1",
        "--null",
        query,
        ".",
    ]
    lines = subprocess.run(command, cwd=corpus, capture_output=True, text=True).stdout.splitlines()
    return sorted((path[2:], int(rest.partition(":")[0])) for path, _, rest in (line.partition("\0") for line in lines))


def searches(corpus: Path) -> None:
    rare = "class QuerySet("

    def scan() -> float:
        return timed(lambda: ripgrep(corpus, rare))[0]

    with serve([corpus]) as client:

        def search(query: str) -> list[tuple[str, int]]:
            return [(match["path"], match["line"]) for match in client.call("search_files", query=query)["matches"]]

        compare(
            "A rare literal, complete",
            "ripgrep",
            alternate(lambda: search(rare), lambda: ripgrep(corpus, rare), 20),
            0.86,
        )
        assert search("return") == ripgrep(corpus, "return")[:50]
        pairs = [(timed(lambda: search("return"))[0], scan()) for _ in range(20)]
        compare("First page of a common literal", "ripgrep's full scan", pairs, 1 / 3)

    def cold(name: str, path: str) -> float:
        with serve([corpus]) as client:
            duration, result = timed(lambda: client.call("search_code", query=name, limit=200))
            assert any(match["path"].endswith(path) for match in result["matches"])
            return duration

    for name, path in [
        ("QuerySet", "models/query.py"),
        ("WebGLRenderer", "WebGLRenderer.js"),
        ("Effect", "src/Effect.ts"),
        ("Vector3", "math/Vector3.js"),
    ]:
        compare(f"First lookup of `{name}`", "ripgrep", [(cold(name, path), scan()) for _ in range(7)], 4)


def inspection(corpus: Path) -> None:
    def tag() -> float:
        return timed(
            lambda: subprocess.run(
                ["ctags", "-R", "-f", "-", corpus], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )[0]

    def cold(client: Client) -> tuple[float, float]:
        duration, result = timed(lambda: client.call("inspect_project"))
        assert "Time ran short" not in str(result["coverage"]["warnings"])
        return duration, tag()

    with serve([corpus]) as first, serve([corpus]) as second, serve([corpus]) as client:
        pairs = [cold(each) for each in (first, second, client)]
        compare(f"First `inspect_project` (peak {status(client.pid, 'VmHWM') // 1024} MiB)", "ctags -R", pairs, 2)
        later: dict[str, Json] = {
            "inspect_project": {},
            "search_code": {"query": "Vector3", "kind": "references"},
            "analyze_changes": {"paths": ["django/django/db/models/query.py"]},
        }

        def warm(tool: str) -> tuple[float, float]:
            return (
                timed(lambda: client.call(tool, **later[tool]))[0],
                timed(lambda: ripgrep(corpus, "class QuerySet("))[0],
            )

        for tool in later:
            compare(f"A later `{tool}`", "ripgrep", [warm(tool) for _ in range(10)], 1.5)

    with scratch() as home:

        def after_a_start(tool: str) -> tuple[float, float]:
            with serve_in(home, [corpus]) as client:
                ours, _ = timed(lambda: client.call(tool, **later[tool]))
            return ours, timed(lambda: ripgrep(corpus, "class QuerySet("))[0]

        after_a_start("inspect_project")
        pairs = [after_a_start("inspect_project") for _ in range(7)]
        compare("First `inspect_project` after a restart", "ripgrep", pairs, 5)
        pairs = [after_a_start("search_code") for _ in range(7)]
        compare("First references to `Vector3` after a restart", "ripgrep", pairs, 4)
    with serve([corpus]) as client:
        unseen = timed(lambda: client.call("search_code", **later["search_code"]))[0]
        pair = (unseen, timed(lambda: ripgrep(corpus, "class QuerySet("))[0])
        compare("The same in a workspace never seen", "ripgrep", [pair], None)


def run(corpus: Path) -> None:
    table("Beside its peers", "Work", "onputer", "Reference", "Ratio", "Target")
    with scratch() as root:
        (root / "a.txt").write_text(TEXT)
        starts(root)
        reads(root)
        effects(root)
    searches(corpus)
    inspection(corpus)
