"""Thirty-two clients mix every kind of call with every kind of bad manners, and the server must come back to rest."""

import os
import random
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from client import Client, ToolError, message, onputer, scratch, serve, serve_in, status
from console import Browser
from measure import row, spread, table, times
from samples import ledger, write_docx, write_pdf, write_png
from tenfold import add_line, ask, edit_document, read_over_stdio, serve_files
from undo import git, run_command

CLIENTS = 32
SECONDS = int(os.environ.get("SOAK_SECONDS", "300"))
# The server waits 100 seconds for the head of a request.
SETTLING_SECONDS = 120
BUSY = {"stale_hash", "too_many_commands", "language_server_not_ready"}
ALBUM_WORKSPACE = 1


@dataclass
class Setup:
    home: Path
    full_token: str
    guarded_token: str
    # The port of a web server on the loopback, which the sandbox may reach.
    web_port: int
    # Another onputer, on a folder that holds this one's.
    second_server: Client


class Worker:
    def __init__(self, client: Client, seed: int, setup: Setup) -> None:
        self.client, self.seed, self.random, self.setup = client, seed, random.Random(seed), setup
        self.home, self.root = setup.home, setup.home / "work/root"
        client.token = setup.full_token
        self.edits: list[str] = []
        self.stalled: list[Client] = []

    def edit(self) -> None:
        path, line = f"shared{self.seed % 4}.txt", f"{self.seed}-{len(self.edits)}"
        if self.random.randrange(4):
            add_line(self.client, path, line)
        else:
            with closing(self.setup.second_server.another()) as second:
                add_line(second, f"root/{path}", line)
        self.edits.append(line)

    def patch_and_undo(self) -> None:
        task_id = self.client.call("start_task", title="soak")["task_id"]
        patch = f"*** Begin Patch\n*** Add File: own{self.seed}.py\n+def added(): pass\n*** End Patch"
        self.client.call("apply_patch", task_id=task_id, patch=patch)
        self.client.call("note_task", task_id=task_id, note="undo it")
        self.client.call("undo_changes", task_id=task_id, target_task_id=task_id)
        self.client.call("finish_task", task_id=task_id)
        self.client.call("read_task", task_id=task_id)

    def command(self) -> None:
        assert self.client.call("run_command", command="cat", stdin="hi", wait_seconds=45)["output"] == "hi"
        started = self.client.call("run_command", command="sleep 100 & wait", wait_seconds=0)
        assert self.client.call("stop_process", process_id=started["process_id"], wait_seconds=45)["state"] == "stopped"

    def look(self) -> None:
        tools = ["open_workspace", "list_files", "list_tasks", "list_processes", "git_changes", "git_history"]
        self.client.call(self.random.choice([*tools, "inspect_project", "analyze_changes"]))
        self.client.call(self.random.choice(["search_files", "search_code"]), query="Command")

    def guarded_chat(self) -> closing[Client]:
        """It has a connection of its own, so that the sandbox and its claims are soaked too."""
        chat = self.client.another()
        chat.token = self.setup.guarded_token
        return closing(chat)

    def guarded_command(self) -> None:
        with self.guarded_chat() as chat:
            ran = run_command(chat, f"curl -fsS --noproxy '' http://localhost:{self.setup.web_port}/page")
        assert (ran["sandboxed"], ran["output"]) == (True, "hi"), ran

    def dev_server(self) -> None:
        port = 5000 + self.seed
        command = f"/usr/bin/python3 -um http.server -b 127.0.0.1 {port}"
        with self.guarded_chat() as chat:
            started = chat.call("run_command", command=command, wait_for="Serving", wait_seconds=45)
            (url,) = [each["url"] for each in started["ports"] if each["port"] == port]
            with build_opener(ProxyHandler({})).open(f"{url}/shared0.txt") as page:
                assert page.read().endswith(b"end")
            chat.call("stop_process", process_id=started["process_id"], wait_seconds=45)

    def office_work(self) -> None:
        path = f"office{self.seed}.{self.random.choice(['xlsx', 'docx', 'hwpx'])}"
        self.client.call("create_document", path=path, content=f"## 표\n\n{ledger(self.random.randint(5, 200))}")
        try:
            insert = {"action": "insert", "at": "표!4" if path.endswith("xlsx") else "4", "rows": [["새 지역"]]}
            edited = edit_document(self.client, self.root, path, insert)
            assert "새 지역" in Browser(self.client).page(f"/tasks/{edited['task_id']}")
            if path.endswith("xlsx"):
                assert "새 지역" in self.client.call("read_file", path=path, range="A5:B5")["content"]
                assert self.client.call("query_table", path=path, sql="SELECT sum(수량) FROM t")["rows"]
            self.client.call("undo_changes", target_operation_id=edited["operation_id"])
        finally:
            self.client.call("manage_files", operations=[{"action": "delete", "path": path}])

    def pictures(self) -> None:
        self.client.call("read_file", path="scan.pdf", page=self.random.randint(1, 5), as_image=True)
        self.client.call("read_file", path="photo.png")

    def destroy_and_undo(self) -> None:
        """It has a workspace to itself, so that every change there is certain to be its own."""
        folder = self.home / "album"
        before = git(folder, "log"), (folder / "video.mp4").stat().st_size
        command = self.random.choice(["git reset -q --hard HEAD~1", "rm -rf .git", "rm video.mp4"])
        with closing(self.client.another()) as owner:
            ran = owner.call("run_command", workspace=ALBUM_WORKSPACE, command=command, wait_seconds=45)
            owner.call("undo_changes", workspace=ALBUM_WORKSPACE, target_operation_id=ran["operation_id"])
        assert (git(folder, "log"), (folder / "video.mp4").stat().st_size) == before

    def change_a_setting(self) -> None:
        days = self.random.randint(31, 99)
        Browser(self.client).post("/settings/history", days=days, shown_days=0, gib=9, shown_gib=9)

    def arrange(self) -> None:
        copy = {"action": "copy", "path": "click/py.typed", "to": f"copies/{self.seed}/py.typed"}
        self.client.call("manage_files", operations=[copy])
        self.client.call("read_file", paths=["click/core.py", "click/types.py"])
        self.client.call("manage_files", operations=[{"action": "delete", "path": f"copies/{self.seed}"}])
        self.client.call("list_changes")

    def use_the_rest(self) -> None:
        match self.random.randrange(5):
            case 0:
                write_docx(self.home / f"{self.seed}.docx", f"견적서 {self.random.random()}")
                (self.home / f"{self.seed}.docx").replace(self.root / f"{self.seed}.docx")
                assert "견적서" in self.client.call("read_file", path=f"{self.seed}.docx")["content"]
            case 1:
                self.client.call("search_code", query="echo", kind="references", at=self.place_of_echo())
            case 2:
                assert b"class" in read_over_stdio(self.home, str(self.root / "click/core.py"))
            case 3:
                Browser(self.client).page("")
            case _:
                call = message("tools/call", {"name": "inspect_project", "arguments": {}})
                request = self.client.request(f"POST /compact/mcp/{self.client.token}", call)
                assert b"click" in self.client.exchange(request)[1]

    def place_of_echo(self) -> str:
        definition = self.client.call("search_code", query="echo", path="click/utils.py")["matches"][0]
        return f"click/utils.py:{definition['line']}"

    def ask_and_be_allowed(self) -> None:
        """A connection may have only a few requests waiting, so one worker alone does this."""
        command = f"true {self.random.random()}"
        answer = self.random.choice([[], ["--prefix", command], ["--for", "1h"]])
        with self.guarded_chat() as chat:
            request = ask(chat, command)
            onputer(self.home, "approvals", "allow", request, *answer)
            try:
                run_command(chat, command, unconfined=True)
            finally:
                if answer:
                    onputer(self.home, "approvals", "withdraw", request)

    def misbehave(self) -> None:
        rude, request = self.client.another(), self.client.tool_request("run_command", command="echo dropped")
        match self.random.randrange(40):
            case 0:
                rude.socket.sendall(request[: self.random.randrange(len(request))])
                self.stalled.append(rude)
                return
            case choice if choice < 20:
                assert rude.exchange(rude.request("POST /mcp/wrong", b"{}"))[0].startswith(b"HTTP/1.1 401")
            case _:
                rude.socket.sendall(request)
                rude.socket.shutdown(socket.SHUT_RDWR)
        rude.close()

    def work(self, until: float) -> int:
        steps = [self.edit, self.edit, self.patch_and_undo, self.arrange, self.office_work, self.pictures, self.look]
        steps += [self.command, self.guarded_command, self.use_the_rest, self.misbehave]
        specialities = [self.ask_and_be_allowed, self.destroy_and_undo, self.change_a_setting, self.dev_server]
        steps += specialities[self.seed : self.seed + 1] * len(steps)
        rounds = 0
        while time.monotonic() < until:
            rounds += 1
            try:
                self.random.choice(steps)()
            except ToolError as error:
                assert error.args[0] in BUSY, error
        self.client.close()
        return rounds


def vitals(when: str, pid: int) -> tuple[int, int]:
    """Returns the open files and the children, dead or alive."""
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    names = subprocess.run(f"readlink /proc/{pid}/fd/*", shell=True, capture_output=True, text=True).stdout
    # A library opens these three when it first needs them, and keeps them.
    files = sum(name not in ["/proc", f"/proc/{pid}", f"/proc/{pid}/fd"] for name in names.splitlines())
    row(when, f"{status(pid, 'VmRSS') // 1024} MiB", str(files), str(status(pid, "Threads")), str(len(children)))
    return files, len(children)


def commit_all(folder: Path) -> None:
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "more")


def fill(home: Path, corpus: Path) -> list[Path]:
    """Gives the roots. The last one lies inside the first."""
    root, album = home / "work/root", home / "album"
    shutil.copytree(corpus / "../small/click/src", root)
    commit_all(root)
    for file in range(4):
        (root / f"shared{file}.txt").write_text("end")
    write_pdf(root / "scan.pdf", 5)
    write_png(root / "photo.png", 2400, 1600)
    album.mkdir()
    for name in ["first", "second"]:
        (album / name).write_text(name)
        commit_all(album)
    (album / "video.mp4").write_bytes(os.urandom(20_000_000))
    (home / "web").mkdir()
    (home / "web/page").write_text("hi")
    return [root, album, root / "click"]


def connect(home: Path, access: str) -> str:
    """Gives the token of a connection to the first workspace."""
    arguments = ["--name", access, "--access", access, "--workspace", str(home / "work/root")]
    return onputer(home, "connections", "add", *arguments).decode().strip()


def run(corpus: Path) -> None:
    table("Soak", "When", "Memory", "Open files", "Threads", "Children")
    with scratch() as home, ThreadPoolExecutor(CLIENTS) as pool, serve_files(home / "web") as web_port:
        roots = fill(home, corpus)
        root, sandbox = roots[0], {"hosts": [f"localhost:{web_port}"]}
        with (
            serve_in(home, roots, languageServerIdleSeconds=60, notifications=False, sandbox=sandbox) as client,
            serve([root.parent]) as second_server,
        ):
            setup = Setup(home, connect(home, "full"), connect(home, "guarded"), web_port, second_server)
            warm = Worker(client, 0, setup)
            for step in [warm.patch_and_undo, warm.command, *[warm.look] * 20]:
                step()
            idle, until = vitals("Warm and idle", client.pid), time.monotonic() + SECONDS
            workers = [Worker(client.another(), seed, setup) for seed in range(CLIENTS)]
            running, health = [pool.submit(worker.work, until) for worker in workers], []
            while time.monotonic() < until:
                health += times(lambda: client.exchange(client.request("GET /health")), 1)
                time.sleep(0.05)
                # The server then makes its settings anew, under load.
                if len(health) % 100 == 0:
                    (home / "config.json").touch()
            vitals("Under load", client.pid)
            rounds = sum(each.result() for each in running)
            # The stalled clients stay connected: it is the server that has to let go.
            for _ in range(SETTLING_SECONDS):
                client.exchange(client.request("GET /health"))
                time.sleep(1)
            assert vitals(f"{SETTLING_SECONDS} s later", client.pid) == idle
        on_disk = [line for file in range(4) for line in (root / f"shared{file}.txt").read_text().split()[:-1]]
        assert sorted(on_disk) == sorted(line for worker in workers for line in worker.edits), "an edit was lost"
        assert "a fault in onputer" not in (home / "log").read_text()
        with serve_in(home, roots) as client:
            vitals("Restarted, with the history that the soak left", client.pid)
        verdict = onputer(home, "history", "verify").decode().strip()
        stalls = sum(len(worker.stalled) for worker in workers)
        print(f"\nIn {SECONDS} s: {rounds:,} rounds, {stalls} stalled requests, {len(on_disk):,} edits, none lost.")
        print(f"`/health` took {spread(health)}. {verdict}")
