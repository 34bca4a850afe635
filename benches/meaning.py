"""A warm answer by meaning, beside the language server's own time for it."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import projects
from client import Json, scratch, serve
from measure import SETTLING_SECONDS, compare, table, timed

ROUNDS = 300
MOST = 1.5


class Bare:
    """The least that a client can do."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.input, self.output, self.last_id = server.stdin, server.stdout, 0

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def ask(self, method: str, params: Json) -> list[Json]:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        while True:
            head = b"".join(iter(self.output.readline, b"\r\n"))
            message = json.loads(self.output.read(int(head.split()[1])))
            if "method" not in message:
                result: list[Json] = message["result"]
                return result
            if "id" in message:
                self.send(id=message["id"], result=None)


@contextmanager
def bare(command: list[str], file: Path, language: str, root: Path) -> Iterator[Bare]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        try:
            client = Bare(server)
            folders = [{"uri": root.as_uri(), "name": "root"}]
            client.ask(
                "initialize", {"processId": None, "rootUri": None, "workspaceFolders": folders, "capabilities": {}}
            )
            client.send(method="initialized", params={})
            document = {"uri": file.as_uri(), "languageId": language, "version": 1, "text": file.read_text()}
            client.send(method="textDocument/didOpen", params={"textDocument": document})
            yield client
        finally:
            server.terminate()


def stat_walk(root: Path) -> None:
    subprocess.run(["find", root, "-newer", os.devnull, "-false"], check=True)


def measure(root: Path, command: list[str], language: str, path: str, declaration: str, name: str) -> None:
    line, text = next(each for each in enumerate((root / path).read_text().split("\n")) if declaration in each[1])
    pointed = {
        "textDocument": {"uri": (root / path).as_uri()},
        "position": {"line": line, "character": text.index(name)},
    }
    params = {**pointed, "context": {"includeDeclaration": False}}
    with serve([root]) as client, bare(command, root / path, language, root) as server:
        pairs = []
        for _ in range(ROUNDS + 1):
            ours, found = timed(
                lambda: client.call("search_code", query=name, kind="references", at=f"{path}:{line + 1}")
            )
            theirs, locations = timed(lambda: server.ask("textDocument/references", params))
            assert found["confidence"] == "semantic" and found["total"] == len(locations), (
                found["total"],
                len(locations),
            )
            walk = timed(lambda: stat_walk(root))[0] - timed(lambda: stat_walk(root / path))[0]
            pairs.append((ours, MOST * theirs + walk))
    work = f"`{name}` in {root.name}, with {len(locations):,} found"
    compare(work, f"{MOST} times `{command[0]}`, and a walk by `find`", pairs[1:], 1)


def run(corpus: Path) -> None:
    table("References by meaning", "Work", "onputer", "Reference", "Ratio", "Target")
    tsc, ty = ["tsc", "--lsp", "--stdio"], ["ty", "server"]
    with scratch() as folder:
        rxjs, click = projects.rxjs(corpus.parent, folder), projects.click(corpus.parent, folder)
        time.sleep(SETTLING_SECONDS)
        measure(rxjs, tsc, "typescript", "src/internal/Subscription.ts", "  unsubscribe(): void {", "unsubscribe")
        measure(click, ty, "python", "src/click/core.py", "def close(self)", "close")
    measure(corpus / "django", ty, "python", "django/db/models/query.py", "def get(self", "get")
