"""Seeded random edits of real workbooks, judged by the Open XML SDK, openpyxl and LibreOffice. Also one large edit."""

import hashlib
import math
import random
import re
import shutil
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import openpyxl
from client import Client, Json, ToolError, scratch, serve, status
from documents import convert, reader_peak
from measure import compare, row, table, timed
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel
from packages import differing, office_errors_of_each, packed_entries, unpacked_entries

# A sheet's name, a row and a column.
Place = tuple[str, int, int]
Cells = dict[Place, object]

MAX_BYTES = 400_000
# What an edit may have reason to change. Any other entry must stay as it is packed.
MAY_CHANGE = re.compile(
    r"Content_Types|workbook\.xml|sharedStrings|styles|calcChain|sheet|table|drawing|chart|omment|ctrlProp|pivot", re.I
)
FEATURES = {
    "charts": rb"<(\w+:)?chartSpace",
    "shapes": rb"<xdr:(sp|cxnSp)[ >]",
    "pictures": rb"<xdr:pic[ >]",
    "pivot tables": rb"<(\w+:)?pivotTableDefinition",
    "controls": rb"<(\w+:)?(formControlPr|oleObject|control) ",
    "sparklines": rb"sparklineGroup ",
    "slicers": rb"<(\w+:)?slicerCacheDefinition",
    "threads of comments": rb"<(\w+:)?ThreadedComments",
    "tables": rb"<(\w+:)?tableColumns",
    "queries": rb"<(\w+:)?connection ",
}
ALWAYS_RECALCULATE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item>
</oor:items>"""


@dataclass
class Trial:
    """One workbook, and what its cells should hold after the edits so far."""

    original: Path
    edited: Path
    constants: Cells
    # Where each of the original's formulas was, by where it is now.
    formulas: dict[Place, Place]

    def shift(self, sheet: str, after: int, count: int) -> None:
        """A negative count deletes the row after `after`."""

        def moved(place: Place) -> Place | None:
            if place[0] != sheet or place[1] <= after:
                return place
            return None if count < 0 and place[1] == after + 1 else (sheet, place[1] + count, place[2])

        self.constants = {new: value for old, value in self.constants.items() if (new := moved(old))}
        self.formulas = {new: origin for old, origin in self.formulas.items() if (new := moved(old))}


def read(file: Path, values_of_formulas: bool) -> tuple[Cells, set[Place]]:
    """The values, and the places of the formulas."""
    values: Cells = {}
    formulas = set()
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(file, data_only=values_of_formulas).worksheets:
            # LibreOffice renames a sheet that is called "sheet1".
            title = sheet.title.removesuffix(" -1")
            for (row_number, column), cell in sheet._cells.items():
                if cell.data_type == "f":
                    formulas.add((title, row_number, column))
                    # The other cells of an array have values too, but are no constants.
                    array = getattr(cell.value, "ref", "") or ""
                    for line in sheet[array] if ":" in array else []:
                        formulas |= {(title, other.row, other.column) for other in line}
                elif cell.value not in (None, ""):
                    values[title, row_number, column] = cell.value
    return {place: value for place, value in values.items() if place not in formulas}, formulas


def address(place: Place) -> str:
    return f"{get_column_letter(place[2])}{place[1]}"


def edit(client: Client, file: Path, *edits: Json) -> Json:
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    return client.call("edit_document", path=file.name, expected_hash=sha256, edits=edits)


def try_action(client: Client, trial: Trial, action: str, chance: random.Random) -> None:
    numbers = [place for place, value in trial.constants.items() if type(value) in (int, float)]
    place = chance.choice(sorted(numbers or trial.constants))
    sheet, row_number, _ = place
    if action == "set a number":
        value = chance.randrange(1, 9999) / 4
        edit(client, trial.edited, {"action": "set", "at": f"{sheet}!{address(place)}", "value": value})
        trial.constants[place] = value
    elif action == "set a formula":
        target = (
            sheet,
            row_number,
            max(column for name, _, column in [*trial.constants, *trial.formulas] if name == sheet) + 2,
        )
        formula = f"=ROUND(SUM({address(place)}:{address((sheet, row_number + 3, place[2]))})*1.1,2)"
        edit(client, trial.edited, {"action": "set", "at": f"{sheet}!{address(target)}", "formula": formula})
        trial.formulas[target] = ("", 0, 0)
    elif action == "replace":
        texts = {place: value for place, value in trial.constants.items() if isinstance(value, str)}
        words = sorted({word for text in texts.values() for word in re.findall(r"[^\W\d_]{4,}", text)})
        if not words:
            raise LookupError
        word = chance.choice(words)
        replacement = {"action": "replace", "old_text": word, "new_text": "<새> & 값"}
        try:
            edit(client, trial.edited, replacement)
        except ToolError as error:
            if error.args[0] != "count_mismatch":
                raise
            edit(
                client,
                trial.edited,
                replacement | {"expected_count": int(error.args[1].split("occurs ")[1].split()[0])},
            )
        trial.constants |= {place: text.replace(word, "<새> & 값") for place, text in texts.items()}
    elif action == "insert":
        margin = [""] * (place[2] - 1)
        edit(client, trial.edited, {"action": "insert", "at": f"{sheet}!{row_number}", "rows": [[*margin, 12.5]] * 2})
        trial.shift(sheet, row_number, 2)
        trial.constants |= {(sheet, row_number + step, place[2]): 12.5 for step in (1, 2)}
    else:
        edit(client, trial.edited, {"action": "delete", "at": f"{sheet}!{row_number}"})
        trial.shift(sheet, row_number - 1, -1)


def agree(ours: object, theirs: object) -> bool:
    if isinstance(ours, int | float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return (ours or None) == (theirs or None)


def serial(value: object) -> object:
    """A number that is set in a cell with a date's format is read as a date."""
    with suppress(AttributeError, TypeError, ValueError):
        return to_excel(value) or value  # type: ignore[no-untyped-call]
    return value


def is_read_as(value: object, found: object) -> bool:
    """A cell that is formatted for text keeps a number as one. Some workbooks count their days from 1904."""
    if isinstance(found, datetime) and isinstance(value, float) and agree(value + 1462, serial(found)):
        return True
    return agree(serial(value), serial(found)) or str(value).removesuffix(".0") == str(found).removesuffix(".0")


def wrong_constants(trial: Trial) -> list[Place]:
    found, _ = read(trial.edited, values_of_formulas=False)
    wrong = [place for place, value in trial.constants.items() if not is_read_as(value, found.get(place))]
    # A merge keeps the text of a row that is deleted, in another cell.
    originals = set(map(str, read(trial.original, values_of_formulas=False)[0].values()))
    added = [place for place in found.keys() - trial.constants.keys() if str(found[place]) not in originals]
    return wrong + added


def needless_changes(trial: Trial) -> set[str]:
    """The entries that were packed anew though their content is the same, or that no edit had reason to change."""
    repacked = differing(packed_entries(trial.original), packed_entries(trial.edited))
    changed = differing(unpacked_entries(trial.original), unpacked_entries(trial.edited))
    return {name for name in repacked if name not in changed or not MAY_CHANGE.search(name)}


def features(file: Path) -> set[str]:
    content = b"".join(unpacked_entries(file).values())
    return {name for name, pattern in FEATURES.items() if re.search(pattern, content)}


def recalculate(files: list[Path], folder: Path) -> None:
    (folder / ".profile/user").mkdir(parents=True)
    (folder / ".profile/user/registrymodifications.xcu").write_text(ALWAYS_RECALCULATE)
    for start in range(0, len(files), 50):
        convert(files[start : start + 50], "xlsx", folder)


def compare_values(trial: Trial, folder: Path, counts: Counter[str]) -> None:
    """LibreOffice is asked about each formula whose stored value it agreed with before the edits, and each new one."""
    stored_before, stored = (read(file, values_of_formulas=True)[0] for file in (trial.original, trial.edited))
    their_files = [folder / side / f"{trial.original.stem}.xlsx" for side in ("before", "after")]
    theirs_before, theirs = (read(file, values_of_formulas=True)[0] for file in their_files)
    for place in read(trial.edited, values_of_formulas=False)[1]:
        origin = trial.formulas.get(place, ("", 0, 0))
        old = stored_before.get(origin)
        if place not in stored:
            counts["left to Excel"] += old is not None or origin[1] == 0
        elif old is not None and not agree(serial(old), serial(theirs_before.get(origin))):
            counts["not compared"] += stored[place] != old
        else:
            kind = "kept" if stored[place] == old else "written"
            counts[kind] += 1
            if not agree(serial(stored[place]), serial(theirs.get(place))):
                counts[f"{kind}, and wrong"] += 1
                print(f"{trial.original.name} {place}: {kind} {stored[place]!r}, LibreOffice {theirs.get(place)!r}")


def trials_of(root: Path, folder: Path) -> list[Trial]:
    trials = []
    for file in sorted([*root.rglob("*.xlsx"), *root.rglob("*.xlsm")]):
        if file.stat().st_size <= MAX_BYTES and not (folder / file.name).exists():
            with suppress(Exception):
                constants, formulas = read(file, values_of_formulas=False)
                if len(constants) >= 3:
                    edited = Path(shutil.copy(file, folder / file.name))
                    trials.append(Trial(file, edited, constants, {place: place for place in formulas}))
    return trials


def real_files(root: Path) -> None:
    with scratch() as folder, scratch() as others, serve([folder]) as client:
        trials = trials_of(root, folder)
        tried: Counter[str] = Counter()
        refusals: Counter[str] = Counter()
        for trial in trials:
            chance = random.Random(trial.original.name)
            for action in chance.sample(["set a number", "set a formula", "replace", "insert", "delete"], 5):
                try:
                    try_action(client, trial, action, chance)
                except LookupError:
                    continue
                except ToolError as error:
                    refusals[action] += 1
                    print(f"{trial.original.name}, {action}: {error.args[1][:160]}")
                tried[action] += 1
        table(f"Edits of {len(trials)} workbooks", "Edit", "Tried", "Refused")
        for action, count in sorted(tried.items()):
            row(action, str(count), str(refusals[action]))

        saved = []
        for trial in trials:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(trial.original, keep_vba=trial.original.suffix == ".xlsm")
                workbook.worksheets[0]["Z99"] = 1
                workbook.save(others / trial.original.name)
                saved.append(trial)
        old_errors = dict(
            zip((t.original for t in trials), office_errors_of_each([t.original for t in trials]), strict=True)
        )
        table("Files with a fault", "Editor", "Saved", "Needless changes", "Features lost", "New errors", "Read wrong")
        theirs = [Trial(trial.original, others / trial.original.name, {}, {}) for trial in saved]
        for name, done in [("onputer", trials), ("openpyxl, setting one cell", theirs)]:
            errors = office_errors_of_each([trial.edited for trial in done])
            faults = [
                [needless_changes(trial) for trial in done],
                [features(trial.original) - features(trial.edited) for trial in done],
                [set(new) - set(old_errors[trial.original]) for trial, new in zip(done, errors, strict=True)],
                [set(map(str, wrong_constants(trial))) for trial in done] if done is trials else [],
            ]
            for kind in faults if done is trials else []:
                for trial, found in zip(done, kind, strict=True):
                    if found:
                        print(trial.original.name, sorted(found)[:3])
            row(name, str(len(done)), *(str(sum(map(bool, kind))) if kind else "" for kind in faults))

        recalculate([trial.original for trial in trials], others / "before")
        recalculate([trial.edited for trial in trials], others / "after")
        counts: Counter[str] = Counter()
        for trial in trials:
            with suppress(FileNotFoundError):
                compare_values(trial, others, counts)
                counts["workbooks"] += 1
        table("Values of formulas, against LibreOffice's", "What", "Count")
        for outcome in [
            "workbooks",
            "written",
            "written, and wrong",
            "kept",
            "kept, and wrong",
            "not compared",
            "left to Excel",
        ]:
            row(outcome, str(counts[outcome]))


def checked_functions() -> None:
    """Each function that onputer calculates, on numbers, texts, blanks, dates and errors."""
    data: list[list[object]] = [
        ["지역", "수량", "금액", "날짜", "코드"],
        ["서울", 3, 1200.5, datetime(2024, 1, 31), "007"],
        ["부산", -2, 2.675, datetime(2024, 2, 29), "a*b"],
        ["서울", None, "미정", datetime(2023, 12, 31, 18), "Apple"],
        ["Seoul ", 0, 1_000_000.005, None, "12"],
        ["부산", 10, -2.5, datetime(2024, 3, 1), None],
    ]
    formulas = (Path(__file__).parent / "checked_formulas.txt").read_text().splitlines()
    with scratch() as folder, serve([folder]) as client:
        workbook = openpyxl.Workbook()
        for values in data:
            workbook.worksheets[0].append(values)
        workbook.save(folder / "a.xlsx")
        edits = [{"action": "set", "at": f"H{at}", "formula": formula} for at, formula in enumerate(formulas, 10)]
        edit(client, folder / "a.xlsx", *edits)
        recalculate([folder / "a.xlsx"], folder / "after")
        ours, theirs = (read(file, values_of_formulas=True)[0] for file in (folder / "a.xlsx", folder / "after/a.xlsx"))
        places = {("Sheet", at, 8): formula for at, formula in enumerate(formulas, 10)}
        wrong = [place for place in places if place in ours and not agree(ours[place], serial(theirs.get(place)))]
        for place in wrong:
            print(f"{places[place]}: {ours[place]!r}, LibreOffice {theirs.get(place)!r}")
        table("New formulas, against LibreOffice's", "Formulas", "Given a value", "Wrong")
        row(str(len(places)), str(len(places.keys() & ours.keys())), str(len(wrong)))


def one_cell_in_many() -> None:
    with scratch() as folder, scratch() as others, serve([folder]) as client:
        lines = (
            f"{at},거래처 {at},2024-03-15,서울 {at % 97},{at},{at + 1},{at + 2},{at + 3}\n" for at in range(50_000)
        )
        (others / "rows.csv").write_text("".join(lines) + "합계,,,,=SUM(E1:E50000)\n")
        convert([others / "rows.csv"], "xlsx", others, "--infilter=CSV:44,34,76")
        file = Path(shutil.copy(others / "rows.xlsx", folder))

        def with_openpyxl() -> None:
            workbook = openpyxl.load_workbook(others / "rows.xlsx")
            workbook.worksheets[0]["E7"] = 1
            workbook.save(others / "saved.xlsx")

        def with_onputer(value: int) -> None:
            assert len(edit(client, file, {"action": "set", "at": "E7", "value": value})["changes"]) == 2

        pairs = [(timed(partial(with_onputer, value))[0], timed(with_openpyxl)[0]) for value in range(3)]
        table("One cell in 50,000 rows of eight, with their total", "Work", "onputer", "Reference", "Ratio", "Target")
        compare("Set it and save", "openpyxl", pairs, 0.2)
        peak, _ = reader_peak(partial(with_onputer, 3))
        print(f"\nThe reader's peak is {peak // 1024} MiB, and the server's {status(client.pid, 'VmHWM') // 1024} MiB.")


def run(root: Path) -> None:
    real_files(root)
    checked_functions()
    one_cell_in_many()
