"""How time and memory grow: with the code, and with the history."""

import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from client import Client, scratch, serve, serve_in, status
from console import PLACEHOLDER, Browser, copy_task
from measure import SETTLING_SECONDS, number, row, spread, table, timed, times

SOURCE = {".py", ".ts", ".js", ".mjs", ".cjs"}


def peak(client: Client) -> str:
    return f"{status(client.pid, 'VmHWM') // 1024} MiB"


def ripgrep(folder: Path) -> None:
    """Reads every file, which shows how the system's own cost grows."""
    command = ["rg", "--no-ignore", "--hidden", "--quiet", "text that no file holds", str(folder)]
    assert subprocess.run(command).returncode == 1


def code(corpus: Path) -> None:
    table(
        "Ten copies of the corpus",
        "Copies",
        "Rare literal",
        "ripgrep",
        "First lookup",
        "First inspection",
        "A read meanwhile",
        "Later inspection",
        "Peak",
    )
    with scratch() as root, ThreadPoolExecutor() as pool:
        for count in [1, 10]:
            for copy in range(len(list(root.iterdir())), count):
                subprocess.run(["cp", "-r", corpus, root / str(copy)], check=True)
            os.sync()
            with serve([root]) as client:
                search, scans = [], []
                for _ in range(9):
                    search += times(partial(client.call, "search_files", query="class QuerySet("), 1)
                    scans += times(partial(ripgrep, root), 1)
                lookup, found = timed(lambda: client.call("search_code", query="QuerySet"))
                assert found["total"] == count

                def inspect(client: Client = client) -> int:
                    is_late = "Time ran short" in str(client.call("inspect_project")["coverage"]["warnings"])
                    return 1 + (inspect(client) if is_late else 0)

                first, other, reads = pool.submit(timed, inspect), client.another(), []
                while not first.done():
                    reads += times(partial(other.call, "read_file", path="0/rxjs/README.md"), 1)
                    time.sleep(0.02)
                duration, calls = first.result()
                cells = [
                    spread(search),
                    spread(scans),
                    spread([lookup]),
                    f"{number(duration / 1000)} s, calls: {calls}",
                    spread(reads),
                ]
                row(str(count), *cells, spread(times(inspect, 3)), peak(client))


def page_times(client: Client, path: str) -> str:
    return spread(times(partial(Browser(client).page, path), 20))


def history(corpus: Path) -> None:
    table("History", "Tasks", "Start", "ripgrep", "With no index", "Memory", "`list_tasks`")
    with scratch() as home, scratch() as root:
        with serve_in(home, [root]) as client:
            model = home / "history" / client.call("write_file", path=PLACEHOLDER, content="a\n")["task_id"]

        def start() -> float:
            began = time.perf_counter()
            with serve_in(home, [root]):
                return (time.perf_counter() - began) * 1000

        for had, count in [(1, 5000), (5000, 50_000)]:
            for index in range(had, count):
                copy_task(model, home / "history", datetime.now(UTC), f"{index}.txt", 0)
            os.sync()
            time.sleep(SETTLING_SECONDS)
            for file in (home / "history").glob("index.db*"):
                file.unlink()
            verifying, starts, scans = start(), [], []
            for _ in range(9):
                starts.append(start())
                scans += times(partial(ripgrep, home / "history"), 1)
            with serve_in(home, [root]) as client:
                assert client.call("list_tasks")["total"] == count
                memory, listings = peak(client), times(lambda: client.call("list_tasks"), 100)
                cells = [spread(starts), spread(scans), spread([verifying]), memory, spread(listings)]
                row(f"{count:,}", *cells)
        shutil.rmtree(home / "history")
        with serve_in(home, [root], historyArtifactMaxBytes=1 << 28) as client:
            ran = client.call("run_command", command="yes 'a line of output' | head -c 16777216", wait_seconds=45)
            task = f"/tasks/{ran['task_id']}"
            process = page_times(client, f"{task}/processes/{ran['process_id']}")
            print(f"\nThe console with 16 MiB of output: its task {page_times(client, task)}, the output {process}.")
            source = b"\n".join(
                path.read_bytes() for path in sorted(corpus.rglob("*")) if path.suffix in SOURCE and path.is_file()
            )
            (root / "source").write_bytes(source)
            ran = client.call("run_command", command="cat source", wait_seconds=45)
            stored = (home / "history" / ran["task_id"] / "artifacts" / f"{ran['artifact_id']}.txt").read_bytes()
            assert ran["state"] == "completed" and not ran["output_lost"]
            masked, total = sum(b"[REDACTED]" in line for line in stored.split(b"\n")), source.count(b"\n")
            print(f"Masking alters {masked:,} of the corpus's {total:,} source lines ({masked / total:.4%}).")
