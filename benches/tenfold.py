"""Each feature at a usual size and at ten times that, to show how its time grows."""

import json
import statistics
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from client import Client, message, onputer, scratch, serve_in, status
from console import Browser
from measure import SETTLING_SECONDS, number, row, table, timed, times

Timings = dict[str, float]
WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def write_docx(path: Path, text: str) -> None:
    paragraphs = f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" * 100
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        body = f'<w:document xmlns:w="{WORD_NAMESPACE}"><w:body>{paragraphs}</w:body></w:document>'
        archive.writestr("word/document.xml", body)


def read_over_stdio(home: Path, path: str) -> bytes:
    """One client's whole life: it starts, reads a file, and leaves."""
    call = message("tools/call", {"name": "read_file", "arguments": {"path": path}})
    return onputer(home, "stdio", stdin=call + b"\n")


def write_modules(root: Path, count: int) -> None:
    for index in range(count):
        folder = root / f"src/p{index // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        source = f"from base import Door\n\n\ndef use{index}(door: Door):\n    door.shut()\n"
        (folder / f"m{index}.py").write_text(source)
    (root / "base.py").write_text("class Door:\n    def shut(self): ...\n")
    time.sleep(SETTLING_SECONDS)


def files(client: Client, home: Path, root: Path, count: int) -> Timings:
    write_modules(root, count)
    found: Timings = {}
    guarded = client.another()
    guarded.token = onputer(home, "connections", "add", "--name", "a", "--access", "guarded").decode().strip()
    assert guarded.call("run_command", command="true")["sandboxed"]
    found["A guarded command"] = statistics.median(times(lambda: guarded.call("run_command", command="true"), 9))

    command = "find src -name '*.py' -exec sed -i s/door/gate/g {} +"
    found["A command that changes each"], ran = timed(lambda: client.call("run_command", command=command))
    assert len(ran["changed_files"]) + ran["changed_files_omitted"] == count
    browser = Browser(client)
    stretch = browser.link("", "/activity/")
    found["The console's diff of that"] = timed(lambda: browser.page(stretch))[0]
    found["Its undo"] = timed(lambda: client.call("undo_changes", target_operation_id=ran["operation_id"]))[0]

    move = [{"action": "move", "path": "src", "to": "moved"}]
    found["`manage_files` moves them"] = timed(lambda: client.call("manage_files", operations=move))[0]
    assert "door" in (root / "moved/p0/m0.py").read_text()
    return found


def meaning(client: Client, _: Path, root: Path, count: int) -> Timings:
    write_modules(root, count)
    first, uses = timed(lambda: client.call("search_code", query="shut", kind="references", at="base.py:2"))
    assert (uses["confidence"], uses["total"]) == ("semantic", count), uses
    rename = timed(lambda: client.call("rename_symbol", name="shut", at="base.py:2", new_name="close"))[0]
    assert all("door.close()" in file.read_text() for file in root.glob("src/*/*.py"))
    return {"First references by meaning": first, "`rename_symbol`": rename}


def documents(client: Client, _: Path, root: Path, count: int) -> Timings:
    for index in range(count):
        write_docx(root / f"{index}.docx", f"견적서 {index}")
    found: Timings = {}
    for name in ["A first search", "A second search"]:
        found[name], answer = timed(lambda: client.call("search_files", query="견적서", mode="files"))
        assert answer["total_files"] == count, answer
    return found


def clients(_: Client, home: Path, root: Path, count: int) -> Timings:
    (root / "a").write_text("read over stdio")
    with ThreadPoolExecutor(count) as pool:
        duration, answers = timed(lambda: list(pool.map(read_over_stdio, [home] * count, ["a"] * count)))
    assert all("read over stdio" in json.dumps(json.loads(answer)) for answer in answers)
    return {"Each starts and reads, all at once": duration}


def measure(unit: str, usual: int, work: Callable[[Client, Path, Path, int], Timings]) -> None:
    timings = []
    for count in [usual, 10 * usual]:
        with scratch() as home, scratch() as root, serve_in(home, [root]) as client:
            timings.append(work(client, home, root, count))
            peak = status(client.pid, "VmHWM") // 1024
    for name, small in timings[0].items():
        large = timings[1][name]
        row(f"{usual:,} {unit}", name, number(small), number(large), f"{large / small:.2g}", f"{peak} MiB")


def run(_: Path) -> None:
    table("Ten times the usual size", "Usual size", "Work", "Usual, ms", "Ten times, ms", "Growth", "Peak")
    measure("files", 1000, files)
    measure("files that use a name", 100, meaning)
    measure("documents", 200, documents)
    measure("stdio clients", 5, clients)
