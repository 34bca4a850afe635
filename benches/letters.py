"""Compares what read_file gives with each document's own XML or records, letter for letter and in order.

PDFs are compared with `pdftotext`. Run it on any folder: `DOCUMENTS=FOLDER benches/run letters`.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import oracles
import pdfs
import workbook_oracles
from client import Client, ToolError, serve
from measure import row, table
from oracles import Story

# Each format has its extensions and its oracle.
FORMATS: dict[str, tuple[list[str], Callable[[Path], list[Story]]]] = {
    "DOCX": ([".docx", ".docm", ".dotx"], oracles.docx),
    "PPTX": ([".pptx", ".pptm", ".ppsx"], oracles.pptx),
    "HWPX": ([".hwpx"], oracles.hwpx),
    "HWP": ([".hwp"], oracles.hwp),
    "DOC": ([".doc"], oracles.doc),
    "PPT": ([".ppt"], oracles.ppt),
    "XLSX": ([".xlsx", ".xlsm"], workbook_oracles.xlsx),
    "XLS": ([".xls"], workbook_oracles.xls),
    "XLSB": ([".xlsb"], workbook_oracles.xlsb),
    "ODS": ([".ods"], workbook_oracles.ods),
}

# These marks go, so that their letters cannot stand in for lost ones.
MARKS = re.compile(r"^--- .* ---$|^columns \|.*|^row \d+ |</?(br|sup|sub|table|tr|td)( colspan=\d+)?>|~~", re.MULTILINE)
# These are spaces, controls, invisible letters, and the backslash that escapes a bar.
NOT_LETTERS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffd\\]")
# A symbol font's codes, and Hancom's own, are given as the signs that it draws.
SYMBOL_CODES = re.compile("[\uf000\uf020-\uf0ff\U000f0289-\U000f0855]")
# The Symbol font draws Latin letters as Greek ones, and a typesetter's hyphen is given as a plain one.
SAME_LETTERS = str.maketrans(
    "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ−\u2010",
    "abcdefghiklmnopqrstuwxyzDFGLPQSWXY--",
)


@dataclass
class Tally:
    files: int = 0
    letters: int = 0
    # The oracle cannot read these either, since they are encrypted or broken.
    unreadable: int = 0
    not_compared: int = 0
    refused: int = 0
    lost_with_warning: list[int] = field(default_factory=list)
    lost_in_silence: list[int] = field(default_factory=list)


def letters(text: str) -> str:
    """Accents go too, since their order in a normal form depends on where a passage ends."""
    plain = NOT_LETTERS.sub("", unicodedata.normalize("NFKD", MARKS.sub("", text))).translate(SAME_LETTERS)
    return "".join(letter for letter in plain if not unicodedata.combining(letter))


def read_whole(client: Client, file: Path) -> tuple[str, list[str]]:
    """The text without the numbers of its lines, and the warnings."""
    lines: list[str] = []
    warnings: list[str] = []
    while True:
        page = client.call("read_file", path=str(file), formulas=True, start_line=len(lines) + 1, max_lines=1000)
        warnings += [warning for warning in page.get("warnings", []) if warning not in warnings]
        lines += [line.partition(": ")[2] for line in page["content"].split("\n")]
        for number in page.get("cut_lines", []):
            lines[number - 1] = read_long_line(client, file, number)
        if not page["has_more"]:
            return "\n".join(lines), warnings


def read_long_line(client: Client, file: Path, number: int) -> str:
    line = ""
    while True:
        place = {"start_line": number, "max_lines": 1, "start_column": len(line) + 1}
        page = client.call("read_file", path=str(file), formulas=True, **place)
        piece: str = page["content"].partition(": ")[2]
        if not page.get("cut_lines"):
            return line + piece
        line += piece


def passages_of(story: Story) -> list[str]:
    return [passage for text in story for passage in map(letters, SYMBOL_CODES.split(text)) if passage]


def lost_letters(stories: list[list[str]], ours: str) -> tuple[int, str]:
    """How many letters are missing or out of order, and the first such passage. A letter that the stories have ten
    times must also be there ten times, or one story could pass for another."""
    missing = []
    for story in stories:
        at = 0
        for passage in story:
            found = ours.find(passage, at)
            if found < 0:
                missing.append(passage)
            else:
                at = found + len(passage)
    too_few = Counter("".join(passage for story in stories for passage in story)) - Counter(ours)
    return max(sum(map(len, missing)), too_few.total()), missing[0] if missing else "".join(too_few)


def compare(client: Client, file: Path, oracle: Callable[[Path], list[Story]], tally: Tally) -> str:
    """Counts a file, and says how it falls short, if it does."""
    tally.files += 1
    try:
        stories = [passages_of(story) for story in oracle(file)]
    except Exception:
        stories = None
    try:
        text, warnings = read_whole(client, file)
    except ToolError as error:
        if stories is None:
            tally.unreadable += 1
            return f"unreadable for both: {error.args[0]}"
        tally.refused += 1
        return f"**refused**: {error.args[0]}"
    if stories is None:
        tally.not_compared += 1
        return "read, but its oracle cannot read it"
    tally.letters += sum(len(passage) for story in stories for passage in story)
    count, first = lost_letters(stories, letters(text))
    if not count:
        return ""
    (tally.lost_with_warning if warnings else tally.lost_in_silence).append(count)
    loss = f"{count} letters lost, from `{unicodedata.normalize('NFC', first)[:40]}`"
    return f"{loss}, with a warning: {' '.join(warnings)}" if warnings else f"**{loss}, with no warning**"


def run(folder: Path) -> None:
    folder = folder.resolve()
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    tallies = {name: Tally() for name in FORMATS}
    table("Files that fall short", "File", "How")
    with serve([folder]) as client:
        for name, (extensions, oracle) in FORMATS.items():
            for file in files:
                if file.suffix.lower() in extensions and (fault := compare(client, file, oracle, tallies[name])):
                    row(str(file.relative_to(folder)), fault.replace("|", "\\|"))
    losses = ["Lost with a warning: files (letters)", "Lost with none"]
    table("Letters", "Format", "Files", "Unreadable for both", "Not compared", "Refused", "Letters", *losses)
    for name, tally in tallies.items():
        counts = [tally.files, tally.unreadable, tally.not_compared, tally.refused, tally.letters]
        lost = [f"{len(each)} ({sum(each):,})" for each in (tally.lost_with_warning, tally.lost_in_silence)]
        row(name, *(f"{count:,}" for count in counts), *lost)
    pdfs.letters([folder])
