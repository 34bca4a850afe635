"""What seeded random edits do to real DOCX, HWPX and PPTX files, beside python-docx's load and save.

Each file takes one edit of each kind, a call for each, and then all that were accepted once more in a single call.
"""

import hashlib
import random
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from client import Client, Json, ToolError, scratch, serve
from measure import row, table
from packages import differing, office_errors, packed_entries, unpacked_entries

# The entries that hold text, and those that an edit is to keep in step with them.
MAY_CHANGE = re.compile(
    r"word/(document|header|footer|footnotes|endnotes|comments)\w*\.xml|customXml/item\d+\.xml"
    r"|docProps/(core|app)\.xml|Contents/(section|masterpage)\d+\.xml|Preview/.*"
    r"|ppt/(slides|notesSlides|slideLayouts|slideMasters)/\w+\.xml"
)
LISTS = {"[Content_Types].xml", "_rels/.rels", "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"}
FIELD = re.compile(r"\[(?:empty )?field ([^:\]]+): ([☐☑☒○◉]?)")
CHOICE = re.compile(r'pass one as `at`: "([^"]+)"')


@dataclass
class Tally:
    files: int = 0
    tried: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)

    def fault(self, kind: str, file: Path, detail: object) -> None:
        self.faults[kind] += 1
        print(f"{kind}: {file.name}: {str(detail)[:600]}", file=sys.stderr)


def xml_roots(file: Path) -> Iterator[Any]:
    """The parts with text, as the independent library loads them. It is imported here, since only this part has it."""
    parse = import_module("lxml.etree").fromstring
    if file.suffix == ".hwpx":
        document = import_module("hwpx").HwpxDocument.open(str(file))
        yield from (part.element for part in [*document.sections, *document.oxml.master_pages])
        return
    if file.suffix == ".docx":
        parts = import_module("docx").Document(str(file)).part.package.iter_parts()
        parts = sorted(parts, key=lambda part: part.partname)
    else:
        parts = import_module("pptx").Presentation(str(file)).part.package.iter_parts()
    for part in parts:
        if MAY_CHANGE.fullmatch(part.partname[1:]) and part.partname.startswith(("/word", "/ppt")):
            yield parse(part.blob)


def independent_text(file: Path) -> str:
    """Its letters and digits, with those of the older versions of text boxes."""
    texts = []
    for node in (node for root in xml_roots(file) for node in root.iter("{*}t", "{*}text", "{*}comboBox")):
        texts.append(node.get("selectedValue") or "".join(node.itertext()))
    return letters("".join(texts))


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def validator_errors(file: Path) -> Counter[str]:
    if file.suffix != ".hwpx":
        return office_errors(file)
    issues = [
        *import_module("hwpx.tools.validator").validate_document(str(file)).issues,
        *import_module("hwpx.tools.package_validator").validate_package(str(file)).issues,
    ]
    # It counts the repeats of an error, and formatting that is copied repeats its errors.
    return Counter({re.sub(r" \(\d+ times\)|\d+", "", issue.message) for issue in issues} | table_errors(file))


def table_errors(file: Path) -> set[str]:
    """The validator does not check that a table's cells cover its grid exactly once, which Hancom needs."""
    errors = set()
    for grid in (node for root in xml_roots(file) for node in root.iter() if str(node.tag).endswith("}tbl")):
        covered: Counter[tuple[int, int]] = Counter()
        for index, cells in enumerate(grid.findall("{*}tr")):
            for cell in cells.findall("{*}tc"):
                address, span = cell.find("{*}cellAddr"), cell.find("{*}cellSpan")
                if address is None or span is None or int(address.get("rowAddr")) != index:
                    errors.add("a cell is not in its row")
                    continue
                columns = range(int(address.get("colAddr")), int(address.get("colAddr")) + int(span.get("colSpan")))
                covered.update((y, x) for y in range(index, index + int(span.get("rowSpan"))) for x in columns)
        if covered != Counter((y, x) for y in range(int(grid.get("rowCnt"))) for x in range(int(grid.get("colCnt")))):
            errors.add("cells do not cover their table")
    return errors


def new_errors(original: Path, edited: Path) -> set[str]:
    errors = set(validator_errors(edited))
    return errors and errors - set(validator_errors(original))


def read_lines(client: Client, file: Path) -> list[str]:
    lines: list[str] = []
    while True:
        page = client.call("read_file", path=file.name, start_line=len(lines) + 1, max_lines=1000)
        lines += [line.partition(": ")[2] for line in page["content"].split("\n")]
        if not page["has_more"]:
            return lines[:-1] if lines[-1:] == [""] else lines


def edit(client: Client, file: Path, edits: list[Json]) -> None:
    expected = hashlib.sha256(file.read_bytes()).hexdigest()
    client.call("edit_document", path=file.name, expected_hash=expected, edits=edits)


# Whether the independent reader's text after an edit is right, given its text before.
Check = Callable[[str, str], bool]


def only_lost_from(shown: str, before: str, after: str) -> bool:
    lost = Counter(before) - Counter(after)
    return not Counter(after) - Counter(before) and set(lost) <= set(shown)


def random_edit(kind: str, lines: list[str], text: str, chance: random.Random) -> tuple[Json, Check] | None:
    """Gives nothing if the document has no place for this kind of edit."""
    token = f"새글{chance.randrange(10**8):08}"
    value = f"{token} <&>\t\"'"
    content = [index for index, line in enumerate(lines) if not line.startswith("--- ")]
    rows = [index for index in content if lines[index].startswith("|")]
    shown = "\n".join(lines)

    def is_added(before: str, after: str) -> bool:
        return token in after and after.replace(token, "") == before

    def is_set_on(line: str) -> Check:
        return lambda before, after: token in after and only_lost_from(line, before, after.replace(token, ""))

    if kind == "replace":
        phrases = re.findall(r"\w{2,}(?: \w+){0,2}", shown)
        sample = chance.sample(phrases, min(len(phrases), 50))
        if old := next((old for old in sample if shown.count(old) == 1 and text.count(letters(old)) == 1), ""):
            step = {"action": "replace", "old_text": old, "new_text": value + chance.choice(["", "\n.", " …"])}
            return step, lambda before, after: after == before.replace(letters(old), token)
    elif kind == "set a field" and (fields := FIELD.findall(shown)):
        name, box = chance.choice(fields)
        if box:
            return {"action": "set", "at": name, "value": "true"}, lambda before, after: before == after
        return {"action": "set", "at": name, "value": value}, is_set_on(shown)
    elif kind == "set by label" and (labels := re.findall(r"\| ([\w ]{2,20}) (?=\|.*\|)", shown)):
        return {"action": "set", "at": chance.choice(labels), "value": value}, is_set_on(shown)
    elif kind == "set by line" and rows:
        index = chance.choice(rows)
        cells = re.split(r"(?<!\\)\|", lines[index])[1:-1]
        columns = [number for number, cell in enumerate(cells, 1) if cell.strip()] or [1]
        step = {"action": "set", "at": f"line {index + 1} column {chance.choice(columns)}", "value": f"{value}\n."}
        return step, is_set_on(lines[index])
    elif kind == "insert text" and (paragraphs := [index for index in content if index not in rows]):
        return {"action": "insert", "at": str(chance.choice(paragraphs) + 1), "text": f"{value}\n."}, is_added
    elif kind == "insert rows" and rows:
        return {"action": "insert", "at": str(chance.choice(rows) + 1), "rows": [[value], []]}, is_added
    elif kind in ("delete lines", "delete a row") and (starts := rows if kind == "delete a row" else content):
        first = last = chance.choice(starts)
        while kind == "delete lines" and last + 1 in content and chance.random() < 0.6:
            last += 1
        deleted = "\n".join(lines[first : last + 1])
        # A merged cell that reaches past a deleted row keeps its text, and a note goes with the text that refers to it.
        words = [] if "|" in deleted else re.findall(r"[^\W\d_]{4,}", deleted)
        unique = [word for word in words if shown.count(word) == 1 and text.count(word) == 1]
        allowed = shown if "[^" in deleted else deleted
        return {"action": "delete", "at": f"{first + 1}-{last + 1}"}, lambda before, after: (
            only_lost_from(allowed, before, after) and not any(word in after for word in unique)
        )
    elif kind == "delete a slide" and (count := shown.count("--- slide ")) > 1:
        step = {"action": "delete", "at": f"slide {chance.randint(1, count)}"}
        return step, lambda before, after: not Counter(after) - Counter(before)
    return None


KINDS = [
    "replace",
    "set a field",
    "set by label",
    "set by line",
    "insert text",
    "insert rows",
    "delete lines",
    "delete a row",
    "delete a slide",
]


def try_file(client: Client, original: Path, folder: Path, seed: int, tally: Tally) -> None:
    file = Path(shutil.copy(original, folder))
    try:
        lines, text = read_lines(client, file), independent_text(file)
    except Exception:
        # Either reader cannot open it, so nothing could be compared.
        return
    tally.files += 1
    chance = random.Random(f"{seed} {file.name}")
    accepted: list[Json] = []
    for kind in chance.sample(KINDS, len(KINDS)):
        if not (planned := random_edit(kind, lines, text, chance)):
            continue
        step, is_right = planned
        tally.tried[kind] += 1
        entries = packed_entries(file)
        try:
            try:
                edit(client, file, [step])
            except ToolError as error:
                if not (choice := CHOICE.search(error.args[1])):
                    raise
                step["at"] = choice[1]
                edit(client, file, [step])
        except ToolError as error:
            tally.refused[kind] += 1
            print(f"refused: {file.name}: {step.get('at', step.get('old_text'))}: {kind}: {error}", file=sys.stderr)
            continue
        accepted.append(step)
        now = packed_entries(file)
        gone = entries.keys() - now.keys()
        excused = {name for name in gone if kind.startswith("delete") or "thumbnail" in name}
        excused |= LISTS if gone else set()
        # What only the deleted text used leaves the file, and so do the relationships that led to it.
        if kind.startswith("delete"):
            excused |= {name for name in entries if name.endswith((".rels", "content.hpf"))}
        if others := [name for name in differing(entries, now) - excused if not MAY_CHANGE.fullmatch(name)]:
            tally.fault("other entries changed", file, (step, others))
        before, text, lines = text, independent_text(file), read_lines(client, file)
        if not is_right(before, text):
            tally.fault("read back wrong", file, step)
    if not accepted:
        return
    if errors := new_errors(original, file):
        tally.fault("new validator errors", file, errors)
    one_by_one = unpacked_entries(file)
    shutil.copy(original, file)
    try:
        edit(client, file, accepted)
        if read_lines(client, file) != lines or unpacked_entries(file).keys() != one_by_one.keys():
            tally.fault("one call differs", file, accepted)
    except ToolError as error:
        tally.fault("one call differs", file, error)


def load_and_save(files: list[Path], folder: Path) -> None:
    table("python-docx's load and save", "Files", "Could not open", "Rewrote other entries", "Lost an entry")
    failed = rewrote = lost = 0
    for file in files:
        try:
            import_module("docx").Document(str(file)).save(folder / "saved.docx")
        except Exception:
            failed += 1
            continue
        before, after = unpacked_entries(file), unpacked_entries(folder / "saved.docx")
        rewrote += any(not MAY_CHANGE.fullmatch(name) for name in differing(before, after))
        lost += any(not name.endswith(".rels") for name in before.keys() - after.keys())
    row(*map(str, [len(files), failed, rewrote, lost]))


def run(corpus: Path, seed: int = 1) -> None:
    tallies = {suffix: Tally() for suffix in ["docx", "hwpx", "pptx"]}
    with scratch() as folder, serve([folder]) as client:
        for suffix, tally in tallies.items():
            for file in sorted(corpus.rglob(f"*.{suffix}")):
                try_file(client, file, folder, seed, tally)
        table("Edits of texts", "", *map(str.upper, tallies))
        row("Files", *(str(tally.files) for tally in tallies.values()))
        for kind in KINDS:
            row(f"Refused: {kind}", *(f"{tally.refused[kind]} of {tally.tried[kind]}" for tally in tallies.values()))
        row("Refused in all", *(f"{tally.refused.total()} of {tally.tried.total()}" for tally in tallies.values()))
        for fault in ["other entries changed", "new validator errors", "read back wrong", "one call differs"]:
            row(fault.capitalize(), *(str(tally.faults[fault]) for tally in tallies.values()))
        load_and_save(sorted(corpus.rglob("*.docx")), folder)
