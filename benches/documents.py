"""How many of a document's words are found, and what large documents and repeated searches cost."""

import csv
import os
import re
import shutil
import subprocess
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import olefile
from client import Client, ToolError, scratch, serve, status
from measure import compare, number, row, table, timed

FORMATS = ["pdf", "docx", "pptx", "xlsx", "xls", "ods", "hwpx", "hwp"]
# Every sheet, in UTF-8, with values instead of their display formats.
CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,false,false,false,false,-1"
ANY = re.compile(".")
KOREAN = re.compile("[가-힣]")
LEAST_FOUND = 0.98


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def lost_words(reference: list[str], ours: list[str]) -> tuple[Counter[str], Counter[str]]:
    """A word that occurs ten times must be found ten times. The second count forgives the pieces of a word that the
    reference has broken, as at the end of a line, if we have it whole."""
    strictly, spare = Counter(reference) - Counter(ours), Counter(ours) - Counter(reference)
    lost = strictly.copy()
    for at in range(len(reference)):
        for pieces in (reference[at : at + 2], reference[at : at + 3]):
            if spare["".join(pieces)] > 0 and all(lost[piece] > 0 for piece in pieces):
                spare["".join(pieces)] -= 1
                lost.subtract(pieces)
    return strictly, +lost


def convert(files: list[Path], to: str, folder: Path, *options: str) -> None:
    command = ["soffice", f"-env:UserInstallation={(folder / '.profile').as_uri()}", "--headless", *options]
    subprocess.run([*command, "--convert-to", to, "--outdir", folder, *files], check=True, capture_output=True)


def pdftotext(file: Path) -> str:
    return subprocess.run(["pdftotext", "-q", file, "-"], capture_output=True, text=True, errors="replace").stdout


def hwpx_text(file: Path) -> str:
    """The text of each paragraph, straight from the XML."""
    lines = []
    with zipfile.ZipFile(file) as archive:
        for name in filter(re.compile(r"Contents/section\d+\.xml").match, archive.namelist()):
            for paragraph in ElementTree.fromstring(archive.read(name)).findall(".//{*}p"):
                lines.append("".join(" ".join(text.itertext()) for text in paragraph.findall("{*}run/{*}t")))
    return "\n".join(lines)


def hwp_text(file: Path) -> str:
    """What Hancom's own program made of it: the PDF beside it, or else the preview in it, which may end in mid-word."""
    if file.with_suffix(".pdf").exists():
        return pdftotext(file.with_suffix(".pdf"))
    with olefile.OleFileIO(str(file)) as streams:
        preview: str = streams.openstream("PrvText").read().decode("utf-16le") if streams.exists("PrvText") else ""
    return re.sub(r"\w+\Z", "", preview)


def slides_text(file: Path) -> str:
    """Of LibreOffice's flat XML. A drawn page would add the numbers along a chart's axes, which are in no file."""
    paragraphs = ElementTree.parse(file).findall("{*}body//{*}p")
    for element in (element for paragraph in paragraphs for element in paragraph.iter()):
        if element.tag.endswith(("}s", "}tab", "}line-break")):
            element.text = " "
    return "\n".join("".join(paragraph.itertext()) for paragraph in paragraphs)


def own_text(element: ElementTree.Element) -> str:
    """Only what is in the element's own line. A frame or a note has paragraphs of its own, and a picture has base64."""
    text = element.text or ""
    for child in element:
        text += own_text(child) if child.tag.endswith(("}span", "}a")) else " "
        text += child.tail or ""
    return text


def imported_hancom_text(file: Path, folder: Path) -> str | None:
    """LibreOffice crashes on some of these files, so each has a run of its own."""
    with suppress(subprocess.CalledProcessError):
        convert([file], "fodt", folder)
    if not file.with_suffix(".fodt").exists():
        return None
    elements = ElementTree.parse(file.with_suffix(".fodt")).iter()
    return "\n".join(own_text(element) for element in elements if element.tag.endswith(("}p", "}h")))


def libreoffice_texts(kind: str, files: list[Path], folder: Path) -> Sequence[str | None]:
    """A file that LibreOffice crashes on has None."""
    copies = [Path(shutil.copy(file, folder / f"{index:03}.{kind}")) for index, file in enumerate(files)]
    if kind in ("hwpx", "hwp"):
        return [imported_hancom_text(copy, folder) for copy in copies]
    if kind == "pptx":
        convert(copies, "fodp", folder)
        flat = [copy.with_suffix(".fodp") for copy in copies]
        return [slides_text(file) if file.exists() else "" for file in flat]
    convert(copies, "txt:Text (encoded):UTF8" if kind == "docx" else CSV, folder)
    outputs = [sorted(folder.glob(copy.stem + (".txt" if kind == "docx" else "*.csv"))) for copy in copies]
    return ["\n".join(output.read_text() for output in of_one) for of_one in outputs]


def our_text(client: Client, file: Path) -> str:
    text, line = "", 1
    while True:
        page = client.call("read_file", path=str(file), start_line=line, max_lines=1000)
        text += re.sub(r"(?m)^\d+: (--- (page|slide|row) \d+ ---$)?|<br>", " ", page["content"]) + "\n"
        line = page["next_line"]
        if not page["has_more"]:
            return text


def add_korean_office_files(root: Path) -> None:
    """No package has Korean files of these formats, so LibreOffice saves the text of Debian's Korean FAQ in each."""
    lines = [line.strip() for line in next(root.rglob("debian-faq.ko.txt")).read_text().splitlines() if line.strip()]
    slide = '<draw:page><draw:frame svg:width="27cm" svg:height="15cm"><draw:text-box>{}</draw:text-box></draw:frame>'
    pages = ["".join(f"<text:p>{escape(line)}</text:p>" for line in lines[at : at + 6]) for at in range(0, 600, 6)]
    spaces = {"office": "office", "draw": "drawing", "text": "text", "svg": "svg-compatible"}
    with scratch() as folder:
        (folder / "faq.txt").write_text("\n".join(lines), "utf-8-sig")
        with (folder / "faq.csv").open("w") as sheet:
            csv.writer(sheet).writerows(enumerate(f"‣ {line}" for line in lines))
        (folder / "faq.fodp").write_text(
            '<?xml version="1.0" encoding="UTF-8"?><office:document '
            + " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{uri}:1.0"' for key, uri in spaces.items())
            + ' office:mimetype="application/vnd.oasis.opendocument.presentation"><office:body><office:presentation>'
            + "".join(slide.format(page) + "</draw:page>" for page in pages)
            + "</office:presentation></office:body></office:document>"
        )
        convert([folder / "faq.txt"], "docx", root)
        convert([folder / "faq.fodp"], "pptx", root)
        for kind in ["xlsx", "xls", "ods"]:
            convert([folder / "faq.csv"], kind, root, "--infilter=CSV:44,34,76")


def share(wanted: Counter[str], missed: Counter[str], is_counted: Callable[[str], object]) -> tuple[int, float]:
    total, lacking = [sum(n for word, n in each.items() if is_counted(word)) for each in (wanted, missed)]
    return total, 1 - lacking / total


def recall(root: Path) -> None:
    table("Words found", "Format", "Reference", "Files", "Refused", "Words", "Found", "Korean words", "Found")
    references: list[tuple[str, str, Callable[[Path], str] | None]] = [
        ("pdf", "`pdftotext`", pdftotext),
        *((kind, "LibreOffice", None) for kind in FORMATS if kind != "pdf"),
        ("hwpx", "Its XML", hwpx_text),
        ("hwp", "Hancom's PDF or preview", hwp_text),
    ]
    for kind, name, text_of in references:
        files = sorted(root.rglob(f"*.{kind}"))
        wanted, missed, missed_strictly, refused = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
        with scratch() as folder:
            texts = list(map(text_of, files)) if text_of else libreoffice_texts(kind, files, folder)
        judged = {file: words(text) for file, text in zip(files, texts, strict=True) if text is not None}
        with serve([root]) as client:
            for file, reference in judged.items():
                try:
                    text = our_text(client, file)
                except ToolError as error:
                    text, refused[error.args[0]] = "", refused[error.args[0]] + 1
                strictly, lost = lost_words(reference, words(text))
                wanted, missed, missed_strictly = wanted + Counter(reference), missed + lost, missed_strictly + strictly
                if lost and os.environ.get("DIFFERENCES"):
                    print(file.name, lost.total(), "of", len(reference), lost.most_common(8))
        cells = []
        for is_counted in (ANY.search, KOREAN.search):
            (total, found), (_, strict) = share(wanted, missed, is_counted), share(wanted, missed_strictly, is_counted)
            cells += [f"{total:,}", f"{found:.1%} ({strict:.1%})" + ("" if found >= LEAST_FOUND else ", **missed**")]
        refusals = ", ".join(f"{n} `{code}`" for code, n in refused.items()) or "0"
        row(kind.upper(), name, f"{len(judged)} of {len(files)}", refusals, *cells)


def first_page(name: str, file: Path, *expected: str) -> None:
    """The readers are children of keepers, and are polled for their peak while they run."""
    with serve([file.parent]) as client, ThreadPoolExecutor() as pool:
        call, reader_peak = pool.submit(timed, partial(client.call, "read_file", path=file.name)), 0
        while not call.done():
            for command_line in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError, IndexError):
                    if b"--read-document" in command_line.read_bytes().split(b"\0"):
                        reader_peak = max(reader_peak, status(int(command_line.parent.name), "VmHWM"))
        duration, page = call.result()
        assert "seconds" not in str(page.get("warnings")) and all(part in str(page) for part in expected), page
        again = timed(partial(client.call, "read_file", path=file.name, start_line=page["next_line"]))[0]
        peaks = [f"{kib // 1024} MiB" for kib in (reader_peak, status(client.pid, "VmHWM"))]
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
            first_page(f"100,000 rows of ten cells, {kind.upper()}", folder / f"rows.{kind}", "100002", "2024-03-15")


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
    with scratch() as folder:
        root = Path(shutil.copytree(corpus.parent / "documents", folder / "documents"))
        add_korean_office_files(root)
        recall(root)
        large(root)
        searches(root)
