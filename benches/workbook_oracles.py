"""What a workbook's cells hold, as readers that share no code with onputer give it.

The cells of a workbook are one story. A number is its stored digits, which read_file gives with `formulas`. Dates are
left out, since a file stores them as counts of days.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from io import BytesIO, StringIO
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pyxlsb  # type: ignore[import-untyped]
import xlrd
from oracles import Story

SIGNIFICANT_DIGITS = 15


def passages(value: object) -> Iterator[str]:
    if isinstance(value, bool):
        yield str(value).upper()
    elif isinstance(value, int | float):
        digits = Decimal(repr(float(value)) if value == int(value) else f"{value:.{SIGNIFICANT_DIGITS}g}")
        yield f"{digits.normalize():f}".lstrip("-")
    elif isinstance(value, str):
        yield re.sub("_x([0-9A-Fa-f]{4})_", lambda escape: chr(int(escape[1], 16)), value)


def xml_texts(file: Path, parts: str, element: str) -> list[Story]:
    """The text of each such element, in the parts whose names match."""
    stories = []
    with zipfile.ZipFile(file) as archive:
        for name in filter(re.compile(parts).fullmatch, archive.namelist()):
            root = ElementTree.fromstring(archive.read(name))
            for copy in root.findall(".//{*}Fallback") + root.findall(".//{*}rPh"):
                copy.clear()
            for found in root.findall(f".//{{*}}{element}"):
                stories.append([piece for text in found.findall(".//{*}t") for piece in passages(text.text)])
    # A thread of comments is stored a second time, behind a notice for older programs.
    return [story for story in stories if not "".join(story).startswith("[Threaded comment]")]


def xlsx(file: Path) -> list[Story]:
    cells: Story = []
    with warnings.catch_warnings(action="ignore"):
        workbook = openpyxl.load_workbook(BytesIO(file.read_bytes()), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()
            for cell in (cell for row in sheet.iter_rows() for cell in row):
                # A zero may be a formula that no program has calculated, which is given as that formula. And openpyxl
                # takes a duration for a number if its format starts with a condition.
                if cell.value and not (isinstance(cell.value, float) and "[hh]" in cell.number_format):
                    cells += passages(cell.value)
    beside = xml_texts(file, r"xl/comments\d*\.xml", "comment") + xml_texts(file, r"xl/drawings/drawing\d*\.xml", "p")
    return [cells, *beside]


def xls(file: Path) -> list[Story]:
    cells: Story = []
    comments = []
    for sheet in xlrd.open_workbook(str(file), logfile=StringIO(), formatting_info=True, ragged_rows=True).sheets():
        for cell in (cell for row in sheet.get_rows() for cell in row):
            if cell.ctype in (xlrd.XL_CELL_TEXT, xlrd.XL_CELL_NUMBER):
                cells += passages(cell.value)
        comments += [[note.text] for note in sheet.cell_note_map.values()]
    return [cells, *comments]


def xlsb(file: Path) -> list[Story]:
    """Only texts, since this reader cannot tell a date from a number, and gives an error as its code."""
    cells: Story = []
    with pyxlsb.open_workbook(str(file)) as workbook:
        for name in workbook.sheets:
            for row in workbook.get_sheet(name).rows(sparse=True):
                cells += [cell.v for cell in row if isinstance(cell.v, str) and not cell.v.startswith("0x")]
    return [cells]


def ods(file: Path) -> list[Story]:
    with zipfile.ZipFile(file) as archive:
        root = ElementTree.fromstring(archive.read("content.xml"))
    cells = ["".join(paragraph.itertext()) for paragraph in root.findall(".//{*}table-cell/{*}p")]
    return [cells, *(["".join(paragraph.itertext())] for paragraph in root.findall(".//{*}annotation/{*}p"))]
