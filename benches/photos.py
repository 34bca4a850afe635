"""What 3 GB of photos and videos cost a command, and whether they come back."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from client import Client, Json, scratch, serve_in
from measure import compare, number, row, table, timed
from undo import SETTLING_SECONDS, run_command, tree

# The count and the size of each kind.
ALBUM = {"jpg": (500, 4_000_000), "mp4": (4, 250_000_000)}
RESIZE = 'for photo in album/*.jpg; do truncate -s 500K "$photo"; done'
# A file system in memory stands for a second disk.
OTHER_VOLUME = "/dev/shm"


def fill(root: Path) -> None:
    (root / "album").mkdir()
    for extension, (count, size) in ALBUM.items():
        for index in range(count):
            (root / f"album/{index}.{extension}").write_bytes(os.urandom(size))
    os.sync()
    time.sleep(SETTLING_SECONDS)


def plain_copy(root: Path) -> float:
    with scratch() as folder:
        return timed(lambda: subprocess.check_call(["cp", "-r", "--reflink=never", root / "album", folder]))[0]


def run_to_the_end(client: Client, command: str) -> Json:
    result = client.call("run_command", command=command, wait_seconds=45)
    while "exit_code" not in result:
        result = {**result, **client.call("read_process", process_id=result["process_id"], wait_seconds=45)}
    return result


def wait_for_the_copies(client: Client) -> None:
    while "not_saved" in client.call("open_workspace"):
        time.sleep(0.5)


def change_and_undo(client: Client, root: Path, work: str, command: str) -> None:
    running, ran = timed(lambda: run_to_the_end(client, command))
    assert "not_saved" not in ran, ran
    undoing, _ = timed(lambda: client.call("undo_changes", target_task_id=ran["task_id"]))
    row(work, f"{number(running)} ms, then {number(undoing)} ms to undo", "", "", "exact")


def first_command(root: Path, volume: str | None) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=volume) as home, serve_in(Path(home), [root]) as client:
        os.sync()
        waited, _ = timed(lambda: run_command(client, "true"))
    os.sync()
    return waited, plain_copy(root)


def run(_: Path) -> None:
    table("3 GB of photos and videos", "Work", "onputer", "Reference", "Ratio", "Target")
    with scratch() as root:
        fill(root)
        before = tree(root)
        compare("The first command", "`cp -r`", [first_command(root, None) for _ in range(3)], 1 / 5)
        with scratch() as home, serve_in(home, [root]) as client:
            change_and_undo(client, root, "`rm -r` as the first command", "rm -r album")
        assert tree(root) == before

        pairs = [first_command(root, OTHER_VOLUME) for _ in range(3)]
        compare("The first command, with the history on another volume", "`cp -r`", pairs, None)
        for place, volume in [("the same volume", None), ("another volume", OTHER_VOLUME)]:
            with tempfile.TemporaryDirectory(dir=volume) as folder, serve_in(Path(folder), [root]) as client:
                run_command(client, "true")
                copying, _waited = timed(lambda: wait_for_the_copies(client))
                row(f"The copies in the background, on {place}", f"{number(copying)} ms", "", "", "")
                change_and_undo(client, root, "Then resizing the photos in place", RESIZE)
                change_and_undo(client, root, "Then `rm -r`", "rm -r album")
            assert tree(root) == before
