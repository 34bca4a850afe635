"""Thirty-two clients mix every kind of call with every kind of bad manners, and the server must come back to rest."""

import json
import os
import random
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import TOKEN, Client, ToolError, message, onputer, scratch, serve_in, status
from console import Browser
from measure import row, spread, table, times
from tenfold import read_over_stdio, write_docx

CLIENTS = 32
SECONDS = int(os.environ.get("SOAK_SECONDS", "300"))
# The server waits 100 seconds for the head of a request.
SETTLING_SECONDS = 120
BUSY = {"stale_hash", "too_many_commands", "language_server_not_ready"}


class Worker:
    def __init__(self, client: Client, seed: int, home: Path, guarded_token: str) -> None:
        self.home, self.guarded_token = home, guarded_token
        self.client, self.seed, self.random = client, seed, random.Random(seed)
        self.edits: list[str] = []
        self.stalled: list[Client] = []

    def edit(self) -> None:
        path, line = f"shared{self.seed % 4}.txt", f"{self.seed}-{len(self.edits)}"
        sha256 = self.client.call("read_file", path=path, max_lines=1)["sha256"]
        self.client.call("edit_file", path=path, old_text="end", new_text=f"{line}\nend", expected_hash=sha256)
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

    def guarded_command(self) -> None:
        """It has a connection of its own, so that the sandbox and its claims are soaked too."""
        self.client.token = self.guarded_token
        try:
            assert self.client.call("run_command", command="echo hi", wait_seconds=45)["sandboxed"]
        finally:
            self.client.token = TOKEN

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
                (self.home / f"{self.seed}.docx").replace(self.home / f"root/{self.seed}.docx")
                assert "견적서" in self.client.call("read_file", path=f"{self.seed}.docx")["content"]
            case 1:
                self.client.call("search_code", query="echo", kind="references", at=self.place_of_echo())
            case 2:
                assert b"class" in read_over_stdio(self.home, "click/core.py")
            case 3:
                Browser(self.client).page("")
            case _:
                call = message("tools/call", {"name": "inspect_project", "arguments": {}})
                assert b"click" in self.client.exchange(self.client.request(f"POST /compact/mcp/{TOKEN}", call))[1]

    def place_of_echo(self) -> str:
        definition = self.client.call("search_code", query="echo", path="click/utils.py")["matches"][0]
        return f"click/utils.py:{definition['line']}"

    def ask_and_be_allowed(self) -> None:
        """A connection may have only a few requests waiting, so one worker alone does this."""
        self.client.token = self.guarded_token
        try:
            self.client.call("run_command", command="true", unconfined=True, wait_seconds=0)
        except ToolError as error:
            if error.args[0] != "approval_pending":
                raise
            request = json.loads(onputer(self.home, "approvals", "list", "--json"))["approvals"][0]
            onputer(self.home, "approvals", "allow", request["id"])
        finally:
            self.client.token = TOKEN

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
        rounds = 0
        while time.monotonic() < until:
            rounds += 1
            try:
                writes = [self.edit, self.edit, self.patch_and_undo, self.arrange]
                commands = [self.command, self.ask_and_be_allowed if self.seed == 0 else self.guarded_command]
                self.random.choice([*writes, *commands, self.look, self.use_the_rest, self.misbehave])()
            except ToolError as error:
                assert error.args[0] in BUSY, error
        self.client.close()
        return rounds


def vitals(when: str, pid: int) -> tuple[int, int]:
    """Returns the open files and the children, dead or alive."""
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    files = len(os.listdir(f"/proc/{pid}/fd"))
    row(when, f"{status(pid, 'VmRSS') // 1024} MiB", str(files), str(status(pid, "Threads")), str(len(children)))
    return files, len(children)


def run(corpus: Path) -> None:
    table("Soak", "When", "Memory", "Open files", "Threads", "Children")
    with scratch() as home, ThreadPoolExecutor(CLIENTS) as pool:
        root = home / "root"
        setup = "git init -q && git add -A && git -c user.name=soak -c user.email=soak@example.invalid commit -qm first"
        subprocess.run(["cp", "-r", f"{corpus}/../small/click/src/.", root], check=True)
        subprocess.run(setup, shell=True, cwd=root, check=True)
        for file in range(4):
            (root / f"shared{file}.txt").write_text("end")
        with serve_in(home, [root], languageServerIdleSeconds=60) as client:
            token = onputer(home, "connections", "add", "--name", "soak", "--access", "guarded").decode().strip()
            warm = Worker(client, 0, home, token)
            for step in [warm.patch_and_undo, warm.command, *[warm.look] * 20]:
                step()
            idle, until = vitals("Warm and idle", client.pid), time.monotonic() + SECONDS
            workers = [Worker(client.another(), seed, home, token) for seed in range(CLIENTS)]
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
        with serve_in(home, [root]) as client:
            vitals("Restarted, with the history that the soak left", client.pid)
        verdict = onputer(home, "history", "verify").decode().strip()
        stalls = sum(len(worker.stalled) for worker in workers)
        print(f"\nIn {SECONDS} s: {rounds:,} rounds, {stalls} stalled requests, {len(on_disk):,} edits, none lost.")
        print(f"`/health` took {spread(health)}. {verdict}")
