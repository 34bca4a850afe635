"""What covering commands costs, and whether real commands on a real project are undone byte for byte."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from client import Client, Json, ToolError, onputer, scratch, serve, serve_in, status
from measure import alternate, compare, number, row, table, timed

GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
INSTALL = (
    "mkdir node_modules; for n in $(seq 40); do echo $n > node_modules/$n; sleep 1; done; "
    "echo added >> src/click/step1.py; echo locked > package-lock.json"
)
# Each with whether it is to leave the sandbox, which keeps `.git` and `.env` from it, with the owner's approval.
COMMANDS = [
    ("sed -i s/self/this/g src/click/*.py", False),
    ("mv src/click src/clack && mv notes.txt docs", False),
    ("git clean -fdx", False),
    ("git stash pop", True),
    ("git reset --hard HEAD~3", True),
    ("rm -rf ./* ./.[!.]*", False),
    ("rm -rf ./* ./.[!.]*", True),
    (INSTALL, False),
]
REBUILT_FILES = 20_000
# A file is read again by every scan until its times are two seconds old.
SETTLING_SECONDS = 2.5


def git(root: Path, *arguments: str) -> bytes:
    return subprocess.run([*GIT, *arguments], cwd=root, check=True, stdout=subprocess.PIPE).stdout


def tree(root: Path) -> dict[str, tuple[int, str]]:
    """The mode and the hash of everything but .git and node_modules."""
    paths = [path for path in root.rglob("*") if {".git", "node_modules"}.isdisjoint(path.parts)]
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}
    return {str(path): (path.lstat().st_mode, digests.get(path, "")) for path in paths}


def git_state(root: Path) -> list[bytes]:
    git(root, "fsck", "--no-dangling", "--no-progress")
    questions = ["symbolic-ref HEAD", "for-each-ref", "stash list", "ls-files --stage", "reflog", "status --porcelain"]
    return [git(root, *question.split()) for question in questions]


def run_command(client: Client, command: str, *, unconfined: bool = False) -> Json:
    result = client.call("run_command", command=command, wait_seconds=45, unconfined=unconfined)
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


def idle_commands(root: Path, home: Path, rounds: int) -> list[tuple[float, float]]:
    time.sleep(SETTLING_SECONDS)
    with serve_in(home, [root]) as client:
        return alternate(
            lambda: changed_count(run_command(client, "true")), lambda: len(git(root, "status", "--porcelain")), rounds
        )


def add_rebuilt_folders(root: Path) -> None:
    for name in ["node_modules", "target"]:
        for index in range(REBUILT_FILES):
            path = root / name / str(index // 20) / str(index)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{name} {index}")
    (root / "target/CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")


def costs(root: Path, home: Path) -> None:
    table("Covering commands", "Work", "onputer", "Reference", "Ratio", "Target")
    before = tree(root)
    tree_mib = sum(path.stat().st_size for path in root.rglob("*") if path.is_file()) / 2**20
    compare("The first command, with its scan", "a first `git add -A`", [first_scan(root) for _ in range(5)], 1 / 3)
    git(root, "commit", "-qm", "All")
    (root / ".git/info/exclude").write_text("/node_modules\n/target\n")

    compare("A command that changes nothing", "`git status`", idle_commands(root, home, 200), 2.5)
    pieces = stored_pieces(home)
    add_rebuilt_folders(root)
    compare("The same, with `node_modules` and `target`", "`git status`", idle_commands(root, home, 100), 2.5)
    for name in ["node_modules", "target"]:
        shutil.rmtree(root / name)
    assert stored_pieces(home) == pieces, "commands that changed nothing added content"
    store_mib = (home / "history/contents.db").stat().st_size / 2**20
    compare("The store, after 300 of those", "the files", [(store_mib, tree_mib)], 0.5, "MiB")

    with serve_in(home, [root]) as client:
        removal, removed = timed(lambda: run_command(client, "rm -r ./*"))
        restoring, _ = timed(lambda: client.call("undo_changes", target_task_id=removed["task_id"]))
        peak_mib = status(client.pid, "VmHWM") // 1024
    assert tree(root) == before
    verdict = "under 150 MiB" + ("" if peak_mib < 150 else ", **missed**")
    work = f"`rm -r` of all {changed_count(removed):,} files, then its undo, with a peak of {peak_mib} MiB"
    row(work, f"{number(removal)} ms, then {number(restoring)} ms", "", "", verdict)


def add_work_in_progress(root: Path) -> None:
    """Gives a clone unpushed commits, a stash, uncommitted and untracked work, a secret and an ignored database."""
    with (root / ".gitignore").open("a") as rules:
        rules.write(".env\n*.db\nnode_modules\n")
    for index in range(4):
        (root / f"src/click/step{index}.py").write_text(f"STEP = {index}\n")
        git(root, "add", "-A")
        git(root, "commit", "-qm", f"Step {index}")
    (root / "src/click/step0.py").write_text("STEP = 'stashed'\n")
    git(root, "stash", "-q")
    core = root / "src/click/core.py"
    core.write_text(core.read_text().replace("make_context", "build_context"))
    (root / "src/click/draft.py").write_text("def draft(self): return {'한글':1}\n")
    git(root, "add", "src/click/draft.py")
    (root / "notes.txt").write_bytes("메모\r\n".encode("cp949"))
    (root / "docs/empty").mkdir(0o700)
    (root / ".env").write_text("KEY=1\n")
    with closing(sqlite3.connect(root / "app.db")) as database:
        database.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1)")


def run_approved(client: Client, home: Path, command: str) -> Json:
    try:
        client.call("run_command", command=command, unconfined=True, wait_seconds=0)
    except ToolError as error:
        assert error.args[0] == "approval_pending", error
    request = json.loads(onputer(home, "approvals", "list", "--json"))["approvals"][0]
    onputer(home, "approvals", "allow", request["id"])
    return run_command(client, command, unconfined=True)


def real_commands(root: Path, home: Path) -> None:
    """`root` is a clone."""
    table("Undone after a kill, on click with work in progress", "Command", "Access", "Files", "Undo")
    add_work_in_progress(root)
    before = (tree(root), git_state(root))
    for access in ["guarded", "full"]:
        with serve_in(home, [root]):
            token = onputer(home, "connections", "add", "--name", access, "--access", access).decode().strip()
        for command, is_unconfined in COMMANDS:
            with serve_in(home, [root]) as client:
                client.token = token
                if access == "guarded" and is_unconfined:
                    ran = run_approved(client, home, command)
                else:
                    ran = client.call("run_command", command=command, wait_seconds=45)
                os.kill(client.pid, 9)
            assert "exit_code" in ran and tree(root) != before[0], ran
            with serve_in(home, [root]) as client:
                client.token = token
                start = time.perf_counter()
                undone = client.call("undo_changes", target_task_id=ran["task_id"])
                duration = (time.perf_counter() - start) * 1000
            assert (tree(root), git_state(root)) == before, (command, ran, undone)
            shutil.rmtree(root / "node_modules", ignore_errors=True)
            terms = "sandboxed" if ran.get("sandboxed") else access
            row(f"`{command}`", terms, str(changed_count(ran)), f"{number(duration)} ms")


def run(corpus: Path) -> None:
    with scratch() as folder, scratch() as home:
        root = Path(shutil.copytree(corpus, folder / "root"))
        time.sleep(SETTLING_SECONDS)
        costs(root, home)
    with scratch() as folder, scratch() as home:
        origin = Path(shutil.copytree(corpus.parent / "small/click", folder / "origin"))
        for arguments in [["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]]:
            git(origin, *arguments)
        git(folder, "clone", "-q", "--no-local", "origin", "root")
        real_commands(folder / "root", home)
