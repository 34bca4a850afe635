"""Each feature at a usual size and at ten times that, to show how its time and its memory grow.

`TENFOLD=workbook,git` runs only the functions of those names.
"""

import hashlib
import json
import os
import re
import resource
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar

from client import Client, Json, ToolError, message, onputer, scratch, serve_in, status
from console import Browser
from documents import reader_peak
from installs import QuietFiles
from measure import SETTLING_SECONDS, number, row, table, timed
from samples import ledger, write_docx, write_ods, write_pdf, write_png, write_pptx
from undo import changed_count, git_state, run_command

# Linux's RLIMIT_DATA, on the server and so on each process that it starts. One that asks for more is aborted.
CAP_MIB = 1024
T = TypeVar("T")


@dataclass
class Figures:
    milliseconds: float
    server_mib: int
    reader_mib: int | None = None


@dataclass
class Trial:
    """A fresh server on an empty folder. `count` is the size to try."""

    client: Client
    home: Path
    root: Path
    count: int
    figures: dict[str, Figures] = field(default_factory=dict)

    def time(self, name: str, work: Callable[[], T]) -> T:
        # This has Linux forget the server's earlier peak.
        Path(f"/proc/{self.client.pid}/clear_refs").write_text("5")
        duration, result = timed(work)
        self.figures[name] = Figures(duration, status(self.client.pid, "VmHWM") // 1024)
        return result

    def time_reader(self, name: str, work: Callable[[], T]) -> T:
        kib, result = reader_peak(partial(self.time, name, work))
        self.figures[name].reader_mib = kib // 1024
        return result

    def call(self, name: str, tool: str, /, **arguments: object) -> Json:
        return self.time(name, partial(self.client.call, tool, **arguments))

    def call_reader(self, name: str, tool: str, /, **arguments: object) -> Json:
        result = self.time_reader(name, partial(self.client.call, tool, **arguments))
        assert "seconds" not in str(result.get("warnings")), result["warnings"]
        return result

    def edit(self, name: str, path: str, *edits: Json) -> Json:
        return self.time_reader(name, partial(edit_document, self.client, self.root, path, *edits))

    def review(self, name: str, call: Json, expected: str) -> None:
        browser = Browser(self.client)
        page = self.time_reader(name, partial(browser.page, f"/tasks/{call['task_id']}"))
        assert expected in page

    def undo(self, call: Json) -> None:
        self.call("Its undo", "undo_changes", target_operation_id=call["operation_id"])

    def configure(self, **settings: object) -> None:
        """They are in force once the console has saved another setting."""
        config = self.home / "config.json"
        config.write_text(json.dumps({**json.loads(config.read_text()), **settings}))

    def guarded_chat(self) -> Client:
        chat = self.client.another()
        chat.token = onputer(self.home, "connections", "add", "--name", "a", "--access", "guarded").decode().strip()
        assert run_command(chat, "true")["sandboxed"]
        return chat


def read_over_stdio(home: Path, path: str) -> bytes:
    """One client's whole life: it starts, reads a file, and leaves."""
    call = message("tools/call", {"name": "read_file", "arguments": {"path": path}})
    return onputer(home, "stdio", stdin=call + b"\n")


def edit_document(client: Client, root: Path, path: str, *edits: Json) -> Json:
    sha256 = hashlib.sha256((root / path).read_bytes()).hexdigest()
    return client.call("edit_document", path=path, expected_hash=sha256, edits=edits)


def ask(chat: Client, command: str) -> str:
    """Asks to run a command outside the sandbox, and gives the number of the request."""
    try:
        chat.call("run_command", command=command, unconfined=True, wait_seconds=0)
    except ToolError as error:
        if request := re.search(r"answer request (\d+)", str(error)):
            return request[1]
        raise
    raise AssertionError(f"{command} ran unasked")


@contextmanager
def serve_files(folder: Path) -> Iterator[int]:
    """Gives the port, which is on the loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_port
        server.shutdown()


def write_modules(root: Path, count: int) -> None:
    for index in range(count):
        folder = root / f"src/p{index // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        source = f"from base import Door\n\n\ndef use{index}(door: Door):\n    door.shut()\n"
        (folder / f"m{index}.py").write_text(source)
    (root / "base.py").write_text("class Door:\n    def shut(self): ...\n")
    time.sleep(SETTLING_SECONDS)


def files(trial: Trial) -> None:
    write_modules(trial.root, trial.count)
    trial.time("A guarded command", partial(run_command, trial.guarded_chat(), "true"))
    command = "find src -name '*.py' -exec sed -i s/door/gate/g {} +"
    ran = trial.time("A command that changes each", partial(run_command, trial.client, command))
    assert changed_count(ran) == trial.count
    browser = Browser(trial.client)
    trial.time("The console's diff of that", partial(browser.page, browser.link("", "/activity/")))
    trial.time("The console's tree for its undo", partial(browser.page, f"/undo?task={ran['task_id']}"))
    trial.undo(ran)
    trial.call("`list_files` finds duplicates", "list_files", recursive=True, duplicates=True)
    trial.call("`manage_files` moves them", "manage_files", operations=[{"action": "move", "path": "src", "to": "lib"}])
    assert "door" in (trial.root / "lib/p0/m0.py").read_text()


def one_folder(trial: Trial) -> None:
    for index in range(trial.count):
        (trial.root / f"사진 {index}.txt").write_text(str(index))
    time.sleep(SETTLING_SECONDS)
    trial.undo(trial.time("A command deletes them", partial(run_command, trial.client, "rm *.txt")))
    moves = [{"action": "move", "path": f"사진 {n}.txt", "to": f"여행 {n}.txt"} for n in range(trial.count // 10)]
    trial.call("`manage_files` renames a tenth", "manage_files", operations=moves)


def meaning(trial: Trial) -> None:
    write_modules(trial.root, trial.count)
    uses = trial.call("First references by meaning", "search_code", query="shut", kind="references", at="base.py:2")
    assert (uses["confidence"], uses["total"]) == ("semantic", trial.count), uses
    trial.call("`rename_symbol`", "rename_symbol", name="shut", at="base.py:2", new_name="close")
    assert all("door.close()" in file.read_text() for file in trial.root.glob("src/*/*.py"))


def clients(trial: Trial) -> None:
    (trial.root / "a").write_text("read over stdio")
    with ThreadPoolExecutor(trial.count) as pool:
        reads = partial(pool.map, read_over_stdio, [trial.home] * trial.count, ["a"] * trial.count)
        answers = trial.time("Each starts and reads, all at once", lambda: list(reads()))
    assert all("read over stdio" in json.dumps(json.loads(answer)) for answer in answers)


def documents(trial: Trial) -> None:
    for index in range(trial.count):
        write_docx(trial.root / f"{index}.docx", f"견적서 {index}")
    for name in ["A first search", "A second search"]:
        assert trial.call(name, "search_files", query="견적서", mode="files")["total_files"] == trial.count


def workbook(trial: Trial) -> None:
    path, last = "a.xlsx", trial.count + 1
    trial.call_reader("`create_document`", "create_document", path=path, content=ledger(trial.count))
    sheet = trial.client.call("query_table", path=path, sql="SELECT * FROM t LIMIT 1")["tables"][0]["sheet"]
    trial.edit("A formula is filled down", path, {"action": "set", "at": f"F2:F{last}", "formula": "=D2*E2"})
    trial.edit("A total is added", path, {"action": "set", "at": f"F{last + 1}", "formula": f"=SUM(F2:F{last})"})
    trial.edit("A cell is set", path, {"action": "set", "at": "D2", "value": 7})
    trial.call_reader("Its last rows are read as a `range`", "read_file", path=path, range=f"A{last - 9}:F{last}")
    sums = trial.call_reader("`query_table`", "query_table", path=path, sql="SELECT 지역, sum(금액) FROM t GROUP BY 1")
    assert len(sums["rows"]) == 17
    trial.edit("Half of its rows are deleted", path, {"action": "delete", "at": f"{sheet}!3:{last // 2}"})
    rows = [["지역 1", f"새 품목 {index}", "2026-02-01", 1, 100] for index in range(trial.count // 20)]
    insert = {"action": "insert", "at": f"{sheet}!3", "rows": rows}
    inserted = trial.edit("A twentieth as many are inserted", path, insert)
    trial.review("The console's review of that", inserted, "새 품목 0")
    trial.undo(inserted)


def sheets(trial: Trial) -> None:
    content = "".join(f"## 표{sheet}\n\n{ledger(200)}\n" for sheet in range(trial.count))
    trial.call_reader("`create_document`", "create_document", path="a.xlsx", content=content)
    trial.edit("A row is inserted", "a.xlsx", {"action": "insert", "at": "표0!9", "rows": [["지역 1"]]})
    write_ods(trial.root / "a.ods", trial.count)
    for name, path in [("The XLSX is read", "a.xlsx"), ("An ODS is read", "a.ods")]:
        assert trial.call_reader(name, "read_file", path=path)["total_pages"] == trial.count


def csv(trial: Trial) -> None:
    lines = (f"지역 {line % 17},품목 {line},2026-01-31,{line % 9}\n" for line in range(trial.count))
    (trial.root / "a.csv").write_text("지역,품목,날짜,수량\n" + "".join(lines))
    answer = trial.call_reader("`query_table`", "query_table", path="a.csv", sql="SELECT count(*) FROM t")
    assert answer["rows"] == [[trial.count]]


def report(paragraphs: int) -> str:
    return "".join(f"제{index}항은 회사가 납품할 물품과 그 기한을 정한다.\n\n" for index in range(paragraphs))


def texts(trial: Trial) -> None:
    for kind in ["DOCX", "HWPX"]:
        path, content = f"a.{kind.lower()}", report(trial.count) + ledger(trial.count // 5)
        trial.call_reader(f"`create_document`, {kind}", "create_document", path=path, content=content)
        replace = {"action": "replace", "old_text": "회사가", "new_text": "을이", "expected_count": trial.count}
        replaced = trial.edit(f"A word is replaced in each, {kind}", path, replace)
        trial.review(f"The console's review of that, {kind}", replaced, "납품할")
        rows = [["지역 1", "새 품목", "", 1, 100, 0]] * (trial.count // 5)
        insert = {"action": "insert", "at": str(trial.count + 3), "rows": rows}
        trial.edit(f"Its table's rows are doubled, {kind}", path, insert)
        delete = {"action": "delete", "at": f"{trial.count // 2}-{trial.count + 9}"}
        trial.edit(f"Half of the paragraphs are deleted, {kind}", path, delete)


def edits(trial: Trial) -> None:
    trial.client.call("create_document", path="a.xlsx", content="## 표\n\n" + ledger(2000))
    trial.client.call("create_document", path="a.hwpx", content=report(1000))
    edit_document(trial.client, trial.root, "a.xlsx", {"action": "set", "at": "F4:F2000", "formula": "=D4*E4"})
    places = range(5, 5 + trial.count)
    sets = [{"action": "set", "at": f"D{place}", "value": 77} for place in places]
    trial.edit("Each sets a cell, among 2,000 rows", "a.xlsx", *sets)
    trial.edit("Each deletes a row there", "a.xlsx", *({"action": "delete", "at": f"표!{place}"} for place in places))
    replaces = [{"action": "replace", "old_text": f"제{place}항", "new_text": f"제{place}조"} for place in places]
    trial.edit("Each replaces a word, among 1,000 paragraphs", "a.hwpx", *replaces)


def slides(trial: Trial) -> None:
    write_pptx(trial.root / "a.pptx", trial.count)
    replace = {"action": "replace", "old_text": "발표", "new_text": "보고", "expected_count": 10 * trial.count}
    trial.edit("A word is replaced in each line", "a.pptx", replace)
    trial.edit("A slide is deleted", "a.pptx", {"action": "delete", "at": "slide 2"})


def pages(trial: Trial) -> None:
    write_pdf(trial.root / "a.pdf", trial.count)
    assert trial.call_reader("The PDF is read", "read_file", path="a.pdf")["total_pages"] == trial.count
    trial.call_reader("Its last page as an image", "read_file", path="a.pdf", page=trial.count, as_image=True)


def pictures(trial: Trial) -> None:
    for index in range(trial.count):
        for name in [f"{index}.png", f"{index}.new"]:
            write_png(trial.root / name, 800, 600)
    content = "".join(f"![사진]({index}.png)\n\n" for index in range(trial.count))
    trial.call_reader("`create_document` with them all", "create_document", path="a.docx", content=content)
    ran = run_command(trial.client, 'for new in *.new; do cp "$new" "${new%new}png"; done')
    trial.review("The console's review, when each has changed", ran, "/version/picture")


def folders(trial: Trial) -> None:
    for index in range(trial.count):
        (trial.root / f"폴더 {index}").mkdir()
    browse = partial(Browser(trial.client).page, f"/folders?path={trial.root}")
    assert "폴더 0" in trial.time("The console lists them for the owner to choose", browse)


def hosts(trial: Trial) -> None:
    trial.configure(sandbox={"hosts": [f"h{index}.test" for index in range(trial.count)]})
    browser = Browser(trial.client)
    trial.time("One more is added in the settings", partial(browser.post, "/settings/hosts", host="more.test"))
    assert f"h{trial.count - 1}.test" in trial.time("The settings' page", partial(browser.page, "/settings"))


def rules(trial: Trial) -> None:
    chat = trial.guarded_chat()

    def allow_each() -> None:
        for index in range(trial.count):
            onputer(trial.home, "approvals", "allow", ask(chat, f"true {index}"), "--prefix", f"true {index}")

    trial.time("Each is asked for and allowed", allow_each)
    ran = trial.time("A command under the last", partial(run_command, chat, f"true {trial.count - 1}", unconfined=True))
    assert ran["allowed_by"] == "rule"
    onputer(trial.home, "approvals", "allow", ask(chat, "echo $HOME"), "--for", "30m")
    ran = trial.time("A command under trust", partial(run_command, chat, "echo $PWD", unconfined=True))
    assert ran["allowed_by"] == "trust"
    trial.time("The console's list of them", partial(Browser(trial.client).page, "/approvals"))


def downloads(trial: Trial) -> None:
    (trial.home / "files").mkdir()
    (trial.home / "files/a").write_bytes(bytes(1_000_000))
    with serve_files(trial.home / "files") as port:
        Browser(trial.client).post("/settings/hosts", host=f"localhost:{port}")
        command = f"curl -fZ --no-progress-meter --noproxy '' 'http://localhost:{port}/a?[1-{trial.count}]' | wc -c"
        ran = trial.time("Through the sandbox's proxy", partial(run_command, trial.guarded_chat(), command))
    assert int(ran["output"]) == trial.count * 1_000_000, ran


def ports(trial: Trial) -> None:
    listen = f"held = [socket.create_server(('127.0.0.1', 5000 + n)) for n in range({trial.count})]"
    command = f'/usr/bin/python3 -uc "import socket, time; {listen}; print(7 * 7); time.sleep(60)"'
    start = partial(trial.guarded_chat().call, "run_command", command=command, wait_for="49", wait_seconds=45)
    assert len(trial.time("A sandboxed server opens them", start)["ports"]) == trial.count


def commits(trial: Trial) -> None:
    commit = "commit refs/heads/main\ncommitter a <a@example.invalid> 1 +0000\ndata 0\nM 644 inline {0}\ndata 1\na\n"
    tag = "reset refs/tags/{0}\nfrom refs/heads/main\n"
    (trial.home / "commits").write_text("".join((commit + tag).format(index) for index in range(trial.count)))
    run_command(trial.client, f"git init -qb main && git fast-import <{trial.home}/commits && git reset --hard")
    before = git_state(trial.root)
    commands = {"`git reset --hard` to the first": "git reset --hard 0 --", "`rm -rf .git`": "rm -rf .git"}
    for name, command in commands.items():
        ran = trial.time(name, partial(run_command, trial.client, command))
        trial.call(f"The undo of {name}", "undo_changes", target_operation_id=ran["operation_id"])
        assert git_state(trial.root) == before


def videos(trial: Trial) -> None:
    for index in range(trial.count):
        (trial.root / f"{index}.mp4").write_bytes(os.urandom(20_000_000))
    time.sleep(SETTLING_SECONDS)
    trial.undo(trial.time("The first command deletes them", partial(run_command, trial.client, "rm *.mp4")))
    assert [video.stat().st_size for video in trial.root.iterdir()] == [20_000_000] * trial.count


def nested_roots(trial: Trial) -> None:
    roots = [trial.root / str(index) for index in range(trial.count)]
    for root in roots:
        root.mkdir()
    trial.configure(roots=[str(root) for root in [trial.root, *roots[1:]]])
    Browser(trial.client).post("/folders", list="roots", path=roots[0])
    outer, *inner = [workspace["id"] for workspace in trial.client.call("list_workspaces")["workspaces"]]
    write = partial(trial.client.call, "run_command", command="seq 100 | xargs touch", wait_seconds=45)
    trial.time("A command makes 100 files in each", lambda: [write(workspace=each) for each in inner])
    trial.call("The outer one lists the changes", "list_changes", workspace=outer)
    trial.call("It takes them back", "undo_changes", workspace=outer, since="2020-01-01T00:00:00Z")
    assert not list(trial.root.glob("*/*"))


def add_line(client: Client, path: str, line: str) -> None:
    """Above the line `end`. It fails with `stale_hash` if another write comes between."""
    sha256 = client.call("read_file", path=path, max_lines=1)["sha256"]
    client.call("edit_file", path=path, old_text="end", new_text=f"{line}\nend", expected_hash=sha256)


def two_servers(trial: Trial) -> None:
    def add_lines(client: Client) -> None:
        added = 0
        while added < trial.count:
            try:
                add_line(client, "a", "line")
                added += 1
            except ToolError as error:
                assert error.args[0] == "stale_hash", error

    (trial.root / "a").write_text("end")
    with scratch() as home, serve_under_cap(home, trial.root) as second, ThreadPoolExecutor() as pool:
        trial.time("They race for one file", lambda: list(pool.map(add_lines, [trial.client, second])))
    assert (trial.root / "a").read_text().count("line") == 2 * trial.count


@contextmanager
def serve_under_cap(home: Path, root: Path) -> Iterator[Client]:
    with serve_in(home, [root], notifications=False) as client:
        resource.prlimit(client.pid, resource.RLIMIT_DATA, (CAP_MIB << 20, CAP_MIB << 20))
        yield client


def measure(usual: int, unit: str, work: Callable[[Trial], None]) -> None:
    if work.__name__ not in os.environ.get("TENFOLD", work.__name__).split(","):
        return
    figures = []
    for count in [usual, 10 * usual]:
        with scratch() as home, scratch() as root, serve_under_cap(home, root) as client:
            trial = Trial(client, home, root, count)
            work(trial)
            figures.append(trial.figures)
    for name, small in figures[0].items():
        large = figures[1][name]
        times = map(number, [small.milliseconds, large.milliseconds, large.milliseconds / small.milliseconds])
        reader = f"{small.reader_mib} → {large.reader_mib}" if large.reader_mib else ""
        row(f"{usual:,} {unit}", name, *times, f"{small.server_mib} → {large.server_mib}", reader)


def run(_: Path) -> None:
    title = f"Ten times the usual size, with {CAP_MIB:,} MiB for each process"
    table(title, "Usual size", "Work", "Usual, ms", "Ten times, ms", "Growth", "Server, MiB", "Reader, MiB")
    measure(1000, "files", files)
    measure(500, "Korean names in one folder", one_folder)
    measure(100, "files that use a name", meaning)
    measure(5, "stdio clients", clients)
    measure(200, "documents", documents)
    measure(5000, "rows of a workbook", workbook)
    measure(20, "sheets of 200 rows", sheets)
    measure(50_000, "lines of a CSV", csv)
    measure(1000, "paragraphs and a table", texts)
    measure(50, "edits in one call", edits)
    measure(30, "slides", slides)
    measure(50, "pages", pages)
    measure(20, "pictures", pictures)
    measure(500, "folders", folders)
    measure(20, "hosts", hosts)
    measure(20, "rules", rules)
    measure(30, "downloads of 1 MB", downloads)
    measure(3, "ports", ports)
    measure(300, "commits, each with a tag", commits)
    measure(5, "videos of 20 MB", videos)
    measure(3, "workspaces inside another", nested_roots)
    measure(50, "edits by each of two servers", two_servers)
