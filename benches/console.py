"""The console's pages and searches with a large history."""

import hashlib
import html
import json
import os
import re
import time
import uuid
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from client import TOKEN, Client, scratch, serve_in
from measure import SETTLING_SECONDS, number, row, spread, table, timed, times

TASKS = 50_000
FILES = 500
ROUNDS = 30
PLACEHOLDER = "PLACEHOLDER"
HISTORIES = {"Calls a second apart": timedelta(seconds=1), "A stretch for each call": timedelta(minutes=16)}


class Browser:
    def __init__(self, client: Client) -> None:
        self.client = client
        form = client.request(
            "POST /console/sign-in", f"token={TOKEN}".encode(), "Content-Type: application/x-www-form-urlencoded"
        )
        self.cookie = client.exchange(form)[0].partition(b"set-cookie: ")[2].partition(b";")[0].decode()

    def page(self, path: str) -> str:
        head, body = self.client.exchange(self.client.request(f"GET /console{path}", header=f"Cookie: {self.cookie}"))
        assert head.startswith(b"HTTP/1.1 200"), (path, head)
        return body.decode()

    def post(self, path: str, /, **form: object) -> None:
        csrf = self.page("").partition('name="csrf" value="')[2].partition('"')[0]
        headers = f"Cookie: {self.cookie}\r\nContent-Type: application/x-www-form-urlencoded"
        request = self.client.request(f"POST /console{path}", urlencode({"csrf": csrf, **form}).encode(), headers)
        head, body = self.client.exchange(request)
        assert head.startswith(b"HTTP/1.1 303"), (path, head, body)

    def link(self, path: str, start: str) -> str:
        found = re.search(f'"/console({re.escape(start)}[^"]*)"', self.page(path))
        assert found, (path, start)
        return html.unescape(found[1])


def copy_task(source: Path, history: Path, moment: datetime, path: str, connection: int) -> None:
    """A whole task, as if that connection had changed that file at that moment."""
    task_id, operation_id, previous, lines = str(uuid.uuid4()), str(uuid.uuid4()), None, []
    folder = history / task_id
    (folder / "artifacts").mkdir(parents=True)
    (record,) = source.glob("*.undo")
    text = re.sub(r'"order":\d+', f'"order":{int(moment.timestamp() * 1e6)}', record.read_text())
    text = text.replace(PLACEHOLDER, path)
    (folder / (operation_id + "".join(record.suffixes))).write_text(text)
    for event in map(json.loads, (source / "events.jsonl").read_text().replace(PLACEHOLDER, path).splitlines()):
        del event["hash"]
        event.update(task_id=task_id, prev_hash=previous, time=moment.strftime("%Y-%m-%dT%H:%M:%S.000Z"))
        if "operation_id" in event:
            event["operation_id"] = operation_id
        if "caller" in event["data"]:
            event["data"]["caller"] = {"connection": {"id": f"{connection:08}", "name": f"Chat {connection}"}}
        if "undo_file" in event["data"]:
            event["data"]["undo_file"]["sha256"] = hashlib.sha256(text[: text.index("\n") + 1].encode()).hexdigest()
        previous = hashlib.sha256(json.dumps(event, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        lines.append(json.dumps({**event, "hash": previous}, separators=(",", ":")) + "\n")
    (folder / "events.jsonl").write_text("".join(lines))
    for artifact in (source / "artifacts").iterdir():
        os.link(artifact, folder / "artifacts" / artifact.name)


def fill(home: Path, root: Path, pause: timedelta) -> None:
    """Three calls in four are writes, and the fourth is a command that changes a file and fails."""
    with serve_in(home, [root]) as client:
        write = client.call("write_file", path=PLACEHOLDER, content="a\n")["task_id"]
        command = client.call("run_command", command=f"echo b >> {PLACEHOLDER}; exit 1", wait_seconds=45)["task_id"]
    start = datetime.now(UTC) - pause * (TASKS + 1) - timedelta(hours=1)
    for index in range(TASKS - 2):
        source = home / "history" / (command if index % 4 == 3 else write)
        copy_task(source, home / "history", start + pause * index, f"src/file-{index % FILES}.py", index % 3)
    os.sync()
    time.sleep(SETTLING_SECONDS)
    # The first start reads these new logs, which a server that had written them would have indexed already.
    with serve_in(home, [root], historyRetentionDays=0):
        pass


def measure(home: Path, root: Path) -> dict[str, str]:
    with serve_in(home, [root], historyRetentionDays=0) as client:
        browser = Browser(client)
        first, _ = timed(lambda: browser.page(""))
        stretch = browser.link("?connection=00000001", "/activity/")
        file_history = browser.link(stretch, "/file?")
        unprepared, _ = timed(lambda: browser.page(stretch))
        assert "matches" in browser.page("?find=placeholder") and "Nothing matches" in browser.page("?find=absent")
        day = time.strftime("%Y-%m-%d", time.localtime(time.time() - 7200))
        pages = {
            "Activity": "",
            "Activity, last page": "?page=99999",
            "Find a file": "?find=file-123.py",
            "Find what is everywhere": "?find=src",
            "Find what is nowhere": "?find=absent+words",
            "Filter by connection, day and failure": f"?connection=00000001&day={day}&failed=true",
            "A stretch": stretch,
            "A file's history": file_history,
            "A preview": browser.link(stretch, "/undo?stretch="),
            "A task": browser.link("/tasks", "/tasks/").split("/calls/")[0],
            "Tasks, last page": "/tasks?page=99999",
        }
        cells = {name: spread(times(partial(browser.page, path), ROUNDS)) for name, path in pages.items()}
        return {**cells, "At once after a start": f"{number(first)} ms", "The first diff": f"{number(unprepared)} ms"}


def run(_: Path) -> None:
    columns = []
    for pause in HISTORIES.values():
        with scratch() as home, scratch() as root:
            fill(home, root, pause)
            columns.append(measure(home, root))
    table(f"The console with {TASKS:,} tasks", "Page", *HISTORIES)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))
