"""Whether any letter of a PDF is lost, and how long reading and searching PDFs takes, both against `pdftotext`.

To compare the PDFs of any folder: `ONPUTER=path/to/onputer python3 benches/pdfs.py FOLDER...`.
"""

import re
import subprocess
import sys
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from client import Client, ToolError, scratch, serve, serve_in
from measure import compare, row, table, timed

ROUNDS = 5
SEARCHED_FILES = 200
# Both readers drop some hyphens at the ends of lines. The rest are invisible, or are what `pdftotext` gives for a
# symbol or a letter that it cannot tell.
NOT_COMPARED = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\-\u00ad\u2010\u2011\u200b-\u200f\u202a-\u202e\uf020-\uf0ff\ufeff\ufffd]"
)
WORD = re.compile(r"[^\W_]+")


@dataclass
class Comparison:
    """What onputer gives of one PDF, beside what `pdftotext` does."""

    letters: int
    words: int
    lost_letters: Counter[str] = field(default_factory=Counter)
    # A word is also lost if its letters are all there, but parted or joined in another way.
    lost_words: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    # The code with which the file was refused, if it was.
    refusal: str = ""

    def verdict(self) -> str:
        if self.refusal:
            return f"refused with {self.refusal}" + (", though pdftotext finds text" if self.letters else "")
        if self.lost_letters:
            return "lacks letters, with a warning" if self.warnings else "lacks letters, with no warning"
        return "whole"


def letters_of(text: str) -> Counter[str]:
    """Ligatures are spelt out, and an accent counts as a letter whether or not it is joined to its own."""
    text = text.replace("ˆ", "\u0302").replace("ˇ", "\u030c")
    return Counter(NOT_COMPARED.sub("", unicodedata.normalize("NFKD", text)))


def words_of(text: str) -> Counter[str]:
    return Counter(WORD.findall(unicodedata.normalize("NFKC", text)))


def their_pages(file: Path) -> list[str]:
    output = subprocess.run(["pdftotext", "-q", file, "-"], capture_output=True).stdout
    return output.decode(errors="replace").split("\f")


def our_pages(client: Client, file: Path) -> tuple[list[str], list[str]]:
    """The text of each page, and the warnings."""
    lines: dict[int, str] = {}
    line, column = 1, 1
    while True:
        read = client.call(
            "read_file", path=str(file), as_text=True, start_line=line, start_column=column, max_lines=1000
        )
        cut = re.search(r"start_line (\d+) and start_column (\d+)", read.get("hint", ""))
        for numbered in read["content"].split("\n"):
            number, _, text = numbered.partition(": ")
            if not cut or int(number) <= int(cut[1]):
                lines[int(number)] = lines.get(int(number), "") + text
        if not cut and not read["has_more"]:
            whole = re.sub("</?su[pb]>", "", "\n".join(lines.values()).replace("<br>", "\n"))
            return re.split(r"(?m)^--- page \d+(?: \([a-z ]+\))? ---$", whole)[1:], read.get("warnings", [])
        line, column = (int(cut[1]), int(cut[2])) if cut else (read["next_line"], 1)


def compare_pdf(client: Client, file: Path) -> Comparison:
    """Each page's letters are counted. Their order is not compared, since `pdftotext` gives a table by columns."""
    theirs = their_pages(file)
    result = Comparison(sum(letters_of(page).total() for page in theirs), words_of(" ".join(theirs)).total())
    try:
        ours, result.warnings = our_pages(client, file)
    except ToolError as error:
        result.refusal = error.args[0]
        return result
    for their_page, our_page in zip(theirs, ours + [""] * len(theirs), strict=False):
        result.lost_letters += letters_of(their_page) - letters_of(our_page)
        result.lost_words += words_of(their_page) - words_of(our_page)
    return result


def letters(folders: Sequence[Path]) -> None:
    files = sorted(file for folder in folders for file in folder.rglob("*") if file.suffix.lower() == ".pdf")
    with serve(folders) as client:
        results = {file: compare_pdf(client, file) for file in files}
    table(
        "PDFs against `pdftotext`", "Outcome", "Files", "Its letters", "Lost", "Its words", "Lost or spaced otherwise"
    )
    for verdict in sorted({result.verdict() for result in results.values()}):
        alike = [result for result in results.values() if result.verdict() == verdict]
        counts = [(one.letters, one.lost_letters.total(), one.words, one.lost_words.total()) for one in alike]
        row(verdict, str(len(alike)), *(f"{sum(column):,}" for column in zip(*counts, strict=True)))
    table("The PDFs that fall short", "File", "Outcome", "Letters", "Lost", "Most often")
    for file, result in results.items():
        if result.verdict() != "whole" and result.letters:
            often = ", ".join(f"{letter!a} {count}" for letter, count in result.lost_letters.most_common(5))
            row(file.name, result.verdict(), f"{result.letters:,}", f"{result.lost_letters.total():,}", often)


def pdftotext_time(files: Sequence[Path]) -> float:
    commands = [["pdftotext", "-q", str(file), "-"] for file in files]
    return timed(lambda: [subprocess.run(command, stdout=subprocess.DEVNULL) for command in commands])[0]


def first_read(manuals: Sequence[Path]) -> None:
    with scratch() as folder:
        file = folder / "manuals.pdf"
        subprocess.run(["pdfunite", *manuals, file], check=True)
        pairs, pages = [], 0
        for _ in range(ROUNDS):
            with serve([folder]) as client:
                duration, read = timed(partial(client.call, "read_file", path=file.name, as_text=True))
            pages = read["total_pages"]
            assert pages >= 500 and "seconds" not in str(read.get("warnings")), read
            pairs.append((duration, pdftotext_time([file])))
        compare(f"The first read of a PDF of {pages} pages", "`pdftotext`", pairs, 1)


def searches(sources: Sequence[Path]) -> None:
    """If there are too few files, some are taken twice, with a comment at the end so that their contents differ."""
    with scratch() as folder:
        files = [folder / f"{index}.pdf" for index in range(SEARCHED_FILES)]
        for index, file in enumerate(files):
            file.write_bytes(sources[index * len(sources) // SEARCHED_FILES].read_bytes() + b"\n%%%d\n" % index)
        first, restarted = [], []
        for _ in range(ROUNDS):
            with scratch() as home:
                runs = []
                for _ in range(2):
                    with serve_in(home, [folder]) as client:
                        runs.append(timed(partial(client.call, "search_files", query="데비안", mode="files")))
            (first_time, answer), (later_time, later_answer) = runs
            assert answer == later_answer and answer["total_files"] > 0 and not answer["scan_truncated"], answer
            their_time = pdftotext_time(files)
            first.append((first_time, their_time))
            restarted.append((later_time, their_time))
        compare(f"A first search of {SEARCHED_FILES} PDFs", "`pdftotext` on each in turn", first, 1)
        compare("That search after a restart", "the same", restarted, 0.1)


def run(corpus: Path) -> None:
    root = corpus.parent / "documents"
    letters([root])
    table("The time that PDFs take", "Work", "onputer", "Reference", "Ratio", "Target")
    first_read([next(root.rglob(name)) for name in ["debian-reference.en.pdf", "install.ko.pdf", "install.en.pdf"]])
    searches(sorted(root.rglob("*.pdf")))


if __name__ == "__main__":
    letters([Path(argument).resolve() for argument in sys.argv[1:]])
