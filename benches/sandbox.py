"""What the sandbox costs, and whether real test suites run in it, with toolchains from the home folder."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from client import Client, Json, scratch, serve_in
from measure import alternate, number, row, spread, table, timed, times
from undo import SETTLING_SECONDS, changed_count, git, tree

MOST_ADDED_MS = 15
RUST = {
    "Cargo.toml": '[package]\nname = "demo"\nedition = "2021"\n\n[dependencies]\nhex = "0.4"\n',
    "src/lib.rs": '#[test]\nfn writes() { std::fs::write("made.txt", hex::encode("a")).unwrap() }\n',
    ".gitignore": "target\n",
}
NODE = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "a.test.js": 'import test from "node:test"; import fs from "node:fs";\n'
    'test("writes", () => fs.appendFileSync("made.txt", "a"));\n',
}


@contextmanager
def guarded_and_full(root: Path) -> Iterator[tuple[Client, Client]]:
    with scratch() as home, serve_in(home, [root]) as full:
        add = [os.environ["ONPUTER"], "--config", str(home / "config.json"), "connections", "add", "--name", "Bench"]
        guarded = full.another()
        guarded.token = subprocess.check_output([*add, "--access", "guarded"], text=True).strip()
        yield guarded, full


def run_command(client: Client, command: str, is_sandboxed: bool) -> Json:
    result = client.call("run_command", command=command, wait_seconds=45)
    assert (result["exit_code"], result["sandboxed"]) == (0, is_sandboxed), result
    return result


def stat_walk(root: Path) -> None:
    subprocess.run(["find", root, "-size", "+1000G"], check=True)


def cost(name: str, root: Path, is_big: bool) -> None:
    with guarded_and_full(root) as (guarded, full):
        pairs = alternate(
            lambda: run_command(guarded, "echo hi", True)["output"],
            lambda: run_command(full, "echo hi", False)["output"],
            200,
        )
    inside, outside = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    added = statistics.median(inside) - statistics.median(outside)
    walk = statistics.median(times(lambda: stat_walk(root), 20)) if is_big else 0
    target = f"{MOST_ADDED_MS} ms" + (f" and a stat walk by `find`, {number(walk)} ms" if is_big else "")
    verdict = target + ("" if added <= MOST_ADDED_MS + walk else ", **missed**")
    row(name, spread(inside), spread(outside), f"{number(added)} ms", verdict)


def suite(name: str, root: Path, program: str, command: str, summary: str) -> None:
    found = Path(shutil.which(program) or "")
    assert found.is_relative_to(Path.home()), f"{program} is {found}, which is not in the home folder"
    before = tree(root)
    with guarded_and_full(root) as (guarded, _):
        duration, ran = timed(lambda: run_command(guarded, command, True))
        last = [line for line in (ran.get("tail") or ran["output"]).splitlines() if summary in line]
        assert last and changed_count(ran) > 0, ran
        guarded.call("undo_changes", target_task_id=ran["task_id"])
    is_ignored = {"target", "__pycache__", ".pytest_cache"}.intersection
    assert {path: state for path, state in tree(root).items() if not is_ignored(Path(path).parts)} == before
    row(name, f"`{command}`", last[0].strip(), f"{number(duration)} ms", str(changed_count(ran)))


def project(root: Path, files: dict[str, str]) -> Path:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def run(corpus: Path) -> None:
    with scratch() as folder:
        click = Path(shutil.copytree(corpus.parent / "small/click", folder / "click"))
        git(click, "init", "-q")
        time.sleep(SETTLING_SECONDS)
        table("`echo hi` in the sandbox", "Workspace", "Guarded", "Full", "Added", "Target")
        cost("click", click, False)
        cost("The corpus", corpus, True)

        table("Test suites in the sandbox, then undone", "Project", "Command", "Outcome", "Time", "Changed files")
        suite("click", click, "pytest", "PYTHONPATH=src pytest -q --junitxml=report.xml", "passed")
        suite("A crate with a dependency", project(folder / "rust", RUST), "cargo", "cargo test --lib", "passed")
        suite("A package", project(folder / "node", NODE), "node", "node --test && npm test", "pass ")
