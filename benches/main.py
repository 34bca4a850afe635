"""Runs one part of the benchmark. Run it through `benches/run`."""

import sys
from pathlib import Path

import console
import documents
import installs
import jobs
import letters
import meaning
import pdfs
import peers
import photos
import sandbox
import scale
import soak
import tables
import tenfold
import text_edits
import undo
import workbook_edits


def edits(root: Path) -> None:
    workbook_edits.run(root)
    text_edits.run(root)


PARTS = {
    "peers": peers.run,
    "code": scale.code,
    "meaning": meaning.run,
    "history": scale.history,
    "console": console.run,
    "undo": undo.run,
    "photos": photos.run,
    "sandbox": sandbox.run,
    "installs": installs.run,
    "jobs": jobs.run,
    "documents": documents.run,
    "letters": letters.run,
    "pdfs": pdfs.run,
    "tables": tables.run,
    "edits": edits,
    "tenfold": tenfold.run,
    "soak": soak.run,
}

PARTS[sys.argv[1]](Path(sys.argv[2]))
