"""What covering commands costs, and whether real commands on a real project are undone byte for byte."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from client import Client, Json, scratch, serve, serve_in, status
from measure import alternate, compare, number, row, table, timed

GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
COMMANDS = [
    "black -q --line-length 60 src tests",
    "sed -i s/self/this/g src/click/*.py",
    "rm -r src docs",
    "mv src/click src/clack && mv notes.txt docs",
    "git reset --hard && git clean -fd",
]
# A file is read again by every scan until its times are two seconds old.
SETTLING_SECONDS = 2.5


def git(root: Path, *arguments: str) -> bytes:
    return subprocess.run([*GIT, *arguments], cwd=root, check=True, stdout=subprocess.PIPE).stdout


def tree(root: Path) -> dict[str, tuple[int, str]]:
    """The mode and the hash of everything but .git."""
    paths = [path for path in root.rglob("*") if ".git" not in path.parts]
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}
    return {str(path): (path.lstat().st_mode, digests.get(path, "")) for path in paths}


def run_command(client: Client, command: str) -> Json:
    result = client.call("run_command", command=command, wait_seconds=45)
    assert result["exit_code"] == 0, result
    return result


def changed_count(result: Json) -> int:
    return len(result["changed_files"]) + int(result.get("changed_files_omitted", 0))


def stored_pieces(home: Path) -> int:
    with closing(sqlite3.connect(home / "history/contents.db")) as store:
        return int(store.execute("SELECT count(*) FROM pieces").fetchone()[0])


def first_scan(root: Path) -> tuple[float, float]:
    with serve([root]) as client:
        os.sync()
        duration, result = timed(lambda: run_command(client, "true"))
        assert "warnings" not in result, result
    shutil.rmtree(root / ".git", ignore_errors=True)
    git(root, "init", "-q")
    os.sync()
    return duration, timed(lambda: git(root, "add", "-A"))[0]


def costs(root: Path, home: Path) -> None:
    table("Covering commands", "Work", "onputer", "Reference", "Ratio", "Target")
    before = tree(root)
    tree_mib = sum(path.stat().st_size for path in root.rglob("*") if path.is_file()) / 2**20
    compare("The first command, with its scan", "a first `git add -A`", [first_scan(root) for _ in range(5)], 1 / 3)
    git(root, "commit", "-qm", "All")

    with serve_in(home, [root]) as client:
        run_command(client, "true")
    pieces = stored_pieces(home)
    with serve_in(home, [root]) as client:
        pairs = alternate(
            lambda: changed_count(run_command(client, "true")), lambda: len(git(root, "status", "--porcelain")), 1000
        )
    compare("A command that changes nothing", "`git status`", pairs, 2.5)
    assert stored_pieces(home) == pieces, "commands that changed nothing added content"
    store_mib = (home / "history/contents.db").stat().st_size / 2**20
    compare("The store, after 1,000 of those", "the files", [(store_mib, tree_mib)], 0.5, "MiB")

    with serve_in(home, [root]) as client:
        removal, removed = timed(lambda: run_command(client, "rm -r ./*"))
        restoring, _ = timed(lambda: client.call("undo_changes", target_task_id=removed["task_id"]))
        peak_mib = status(client.pid, "VmHWM") // 1024
    assert tree(root) == before
    verdict = "under 150 MiB" + ("" if peak_mib < 150 else ", **missed**")
    work = f"`rm -r` of all {changed_count(removed):,} files, then its undo, with a peak of {peak_mib} MiB"
    row(work, f"{number(removal)} ms, then {number(restoring)} ms", "", "", verdict)


def real_commands(root: Path, home: Path) -> None:
    table("Undone after a kill, on click with uncommitted and untracked work", "Command", "Files", "Undo")
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "All")
    core = root / "src/click/core.py"
    core.write_text(core.read_text().replace("make_context", "build_context"))
    (root / "src/click/draft.py").write_text("def draft(self): return {'한글':1}\n")
    (root / "notes.txt").write_bytes("메모\r\n".encode("cp949"))
    (root / "docs/empty").mkdir(0o700)
    before = tree(root)
    for command in COMMANDS:
        with serve_in(home, [root]) as client:
            ran = run_command(client, command)
            os.kill(client.pid, 9)
        assert tree(root) != before
        with serve_in(home, [root]) as client:
            start = time.perf_counter()
            client.call("undo_changes", target_task_id=ran["task_id"])
            duration = (time.perf_counter() - start) * 1000
        assert tree(root) == before, command
        row(f"`{command}`", str(changed_count(ran)), f"{number(duration)} ms")


def run(corpus: Path) -> None:
    for part, source in [(costs, corpus), (real_commands, corpus.parent / "small/click")]:
        with scratch() as folder, scratch() as home:
            root = Path(shutil.copytree(source, folder / "root"))
            time.sleep(SETTLING_SECONDS)
            part(root, home)
