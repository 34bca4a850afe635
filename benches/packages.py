"""What an edit did to a document that is a ZIP: which entries differ, and what an independent validator says."""

import json
import os
import re
import struct
import subprocess
import zipfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The positions in an error's path move when something is inserted before it.
POSITIONS = re.compile(r"\[\d+\]")


def packed_entries(file: Path) -> dict[str, bytes]:
    """Each entry's bytes as they are packed, by its name."""
    data = file.read_bytes()
    entries = {}
    with zipfile.ZipFile(file) as archive:
        for entry in archive.infolist():
            name_length, extra_length = struct.unpack_from("<HH", data, entry.header_offset + 26)
            start = entry.header_offset + 30 + name_length + extra_length
            entries[entry.filename] = data[start : start + entry.compress_size]
    return entries


def unpacked_entries(file: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        return {entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()}


def differing(before: dict[str, bytes], after: dict[str, bytes]) -> set[str]:
    """The names of the entries that were changed, added or removed."""
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def office_errors(file: Path) -> Counter[str]:
    """What Microsoft's Open XML SDK finds wrong, through the `ooxml-validator` that OOXML_VALIDATOR names."""
    command = [os.environ["OOXML_VALIDATOR"], str(file), "Microsoft365"]
    errors = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["errors"]
    return Counter(f"{POSITIONS.sub('', error['xPath'] or '')}: {error['description']}" for error in errors)


def office_errors_of_each(files: Sequence[Path]) -> list[Counter[str]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(office_errors, files))
