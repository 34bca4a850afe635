"""What large documents and repeated searches cost."""

import csv
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from client import scratch, serve, status
from measure import compare, number, row, table, timed

FORMATS = ["pdf", "docx", "pptx", "xlsx", "xls", "ods", "hwpx", "hwp"]
T = TypeVar("T")


def convert(files: list[Path], to: str, folder: Path, *options: str) -> None:
    command = ["soffice", f"-env:UserInstallation={(folder / '.profile').as_uri()}", "--headless", *options]
    subprocess.run([*command, "--convert-to", to, "--outdir", folder, *files], check=True, capture_output=True)


def reader_peak(work: Callable[[], T]) -> tuple[int, T]:
    """In KiB, and what the work gave. The readers are children of keepers, and are polled while they run."""
    with ThreadPoolExecutor() as pool:
        call, peak = pool.submit(work), 0
        while not call.done():
            for command_line in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError, IndexError):
                    if b"--read-document" in command_line.read_bytes().split(b"\0"):
                        peak = max(peak, status(int(command_line.parent.name), "VmHWM"))
        return peak, call.result()


def first_page(name: str, file: Path, *expected: str) -> None:
    with serve([file.parent]) as client:
        peak, (duration, page) = reader_peak(partial(timed, partial(client.call, "read_file", path=file.name)))
        assert "seconds" not in str(page.get("warnings")) and all(part in str(page) for part in expected), page
        again = timed(partial(client.call, "read_file", path=file.name, start_line=page["next_line"]))[0]
        peaks = [f"{kib // 1024} MiB" for kib in (peak, status(client.pid, "VmHWM"))]
        row(name, f"{number(duration)} ms", f"{number(again)} ms", *peaks)


def large(root: Path) -> None:
    table("Large documents", "Document", "First page", "Next page", "The reader's peak", "The server's")
    with scratch() as folder:
        manuals = [next(root.rglob(name)) for name in ["debian-reference.en.pdf", "install.ko.pdf", "install.en.pdf"]]
        subprocess.run(["pdfunite", *manuals, folder / "manuals.pdf"], check=True)
        info = subprocess.check_output(["pdfinfo", folder / "manuals.pdf"], text=True)
        pages = int(re.findall(r"Pages: +(\d+)", info)[0])
        assert pages >= 500
        first_page(f"Three of Debian's manuals as one PDF of {pages} pages", folder / "manuals.pdf", "Debian")
        with (folder / "rows.csv").open("w") as sheet:
            for at in range(100_000):
                csv.writer(sheet).writerow([at, f"거래처 {at}", "2024-03-15", f"서울 {at % 97}", *range(at, at + 6)])
        for kind in ["xlsx", "ods"]:
            convert([folder / "rows.csv"], kind, folder, "--infilter=CSV:44,34,76")
            name = f"100,000 rows of ten cells, {kind.upper()}"
            first_page(name, folder / f"rows.{kind}", "'total_lines': 10000", "2024-03-15")


def searches(root: Path) -> None:
    table("Searching twice", "Work", "Second search", "Reference", "Ratio", "Target")
    distinct = {file.read_bytes(): file for kind in FORMATS for file in sorted(root.rglob(f"*.{kind}"))}
    files = list(distinct.values())
    with scratch() as folder:
        for index in range(200):
            file = files[index * len(files) // 200]
            shutil.copy(file, folder / f"{index}{file.suffix}")
        pairs = []
        for _ in range(5):
            with serve([folder]) as client:
                search = partial(client.call, "search_files", query="데비안", mode="files")
                (first, answer), (second, same_answer) = timed(search), timed(search)
                assert answer == same_answer and answer["total_files"] > 0 and not answer["scan_truncated"], answer
                pairs.append((second, first))
        compare("200 of those documents, all different", "the first search", pairs, 0.1)


def run(corpus: Path) -> None:
    root = corpus.parent / "documents"
    large(root)
    searches(root)
