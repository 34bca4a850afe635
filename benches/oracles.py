"""The text that a document's own XML or records hold, found without any of onputer's code.

An oracle gives stories. A story is passages that must come in that order, such as a body or a footnote; a passage is
letters that must come unbroken. An oracle raises an error on a file that is encrypted or broken.
"""

import posixpath
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import olefile

Story = list[str]

# Their letters are drawn as other signs, which the tests check.
SYMBOL_FONTS = re.compile("symbol$|wingdings|webdings", re.IGNORECASE)
# A chart stores its dates as counts of days, which are not what it shows.
DATE_CODE = re.compile("yy|mm|m/d")


def tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element, name: str) -> str:
    """The last of that name, so that `r:id` wins over `id`."""
    values = [value for key, value in sorted(element.items()) if key.rpartition("}")[2] == name]
    return values[-1] if values else ""


def related(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the target of each relationship, by its id."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", name + ".rels")
    if listing not in archive.namelist():
        return {}
    return {
        link.attrib["Id"]: (
            link.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in ElementTree.fromstring(archive.read(listing))
        if link.get("TargetMode") != "External"
    }


def targets(archive: zipfile.ZipFile, part: str, *kinds: str) -> list[str]:
    return [target for kind, target in related(archive, part).values() if kind in kinds]


def is_unseen(element: Element) -> bool:
    """Deleted text, a second copy for older programs, a slide's own number, or a run of symbols."""
    font = element.find("{*}rPr/{*}rFonts")
    face = element.find("{*}rPr/{*}latin")
    names = [attribute(font, "ascii") if font is not None else "", face.get("typeface", "") if face is not None else ""]
    return (
        tag(element) in ("del", "moveFrom", "Fallback")
        or element.find("{*}trPr/{*}del") is not None
        or element.get("type") == "slidenum"
        or (tag(element) == "r" and any(SYMBOL_FONTS.match(name) for name in names))
    )


def office_passages(element: Element) -> Iterator[str]:
    if is_unseen(element):
        return
    if tag(element) in ("t", "text"):
        yield element.text or ""
    yield attribute(element, "string") if tag(element) == "textpath" else ""
    # Ruby is stored before the word that it is read after.
    for child in reversed(element) if tag(element) == "ruby" else element:
        yield from office_passages(child)


def drawing_stories(archive: zipfile.ZipFile, part: str) -> Iterator[Story]:
    for name in targets(archive, part, "diagramData"):
        yield list(office_passages(ElementTree.fromstring(archive.read(name))))
    for name in targets(archive, part, "chart"):
        yield from chart_stories(ElementTree.fromstring(archive.read(name)))


def chart_stories(chart: Element) -> Iterator[Story]:
    """The series of a chart repeat its categories. Office shows fifteen digits of a number."""
    nodes = [
        node for node in chart.iterfind(".//{*}ser/*") if not DATE_CODE.search(node.findtext(".//{*}formatCode", ""))
    ]
    lists = [[value.text or "" for value in node.iterfind(".//{*}v")] for node in nodes]
    for values in dict.fromkeys(map(tuple, lists)):
        yield [f"{float(value):.15g}" if re.fullmatch(r"(?=.{17})-?\d+\.[\dE-]+", value) else value for value in values]
    for text in chart.iterfind(".//{*}rich"):
        yield list(office_passages(text))


def docx(file: Path) -> list[Story]:
    with zipfile.ZipFile(file) as archive:
        main = targets(archive, "", "officeDocument")[0]
        stories: list[Story] = []
        for part in [main, *targets(archive, main, "header", "footer", "footnotes", "endnotes", "comments")]:
            root = ElementTree.fromstring(archive.read(part))
            each = list(root) if tag(root) in ("footnotes", "endnotes", "comments") else [root]
            stories += [list(office_passages(story)) for story in each]
            stories += drawing_stories(archive, part)
        return stories


def pptx(file: Path) -> list[Story]:
    """A slide's title may be read before shapes that are stored before it, so the titles are a story of their own."""
    with zipfile.ZipFile(file) as archive:
        main = targets(archive, "", "officeDocument")[0]
        links = related(archive, main)
        titles: Story = []
        rest: Story = []
        stories = [titles, rest]
        for entry in ElementTree.fromstring(archive.read(main)).iterfind("{*}sldIdLst/*"):
            slide = links[attribute(entry, "id")][1]
            for part in [slide, *targets(archive, slide, "notesSlide")]:
                root = ElementTree.fromstring(archive.read(part))
                for shape in root.findall(".//{*}sp"):
                    if any(kind.get("type") in ("title", "ctrTitle") for kind in shape.iterfind(".//{*}ph")):
                        titles += office_passages(shape)
                        shape.clear()
                rest += office_passages(root)
            for part in targets(archive, slide, "comments"):
                stories.append(list(office_passages(ElementTree.fromstring(archive.read(part)))))
            stories += drawing_stories(archive, slide)
        return stories


def hwpx_passages(element: Element, deletions: list[str]) -> Iterator[str]:
    """`deletions` has an entry while a tracked deletion is open."""
    if tag(element) == "deleteBegin":
        deletions.append(element.get("Id", ""))
    elif tag(element) == "deleteEnd":
        deletions.clear()
    if not deletions:
        yield (element.text or "") if tag(element) in ("t", "script", "mainText", "subText", "text") else ""
        for name in ("composeText", "caption", "selectedValue", "text"):
            yield from element.get(name, "").split("␍␊")
    for child in element:
        yield from hwpx_passages(child, deletions)
        if tag(element) == "t" and not deletions:
            yield child.tail or ""


def hwpx(file: Path) -> list[Story]:
    with zipfile.ZipFile(file) as archive:
        names = sorted(archive.namelist(), key=lambda name: (len(name), name))
        body: Story = []
        stories = [body]
        for name in names:
            if re.fullmatch(r"Contents/section\d+\.xml", name):
                body += hwpx_passages(ElementTree.fromstring(archive.read(name)), [])
            elif re.fullmatch(r"Contents/masterpage\d+\.xml", name):
                stories.append(list(hwpx_passages(ElementTree.fromstring(archive.read(name)), [])))
            elif re.fullmatch(r"Chart/chart\d+\.xml", name):
                stories += chart_stories(ElementTree.fromstring(archive.read(name)))
        return stories


def number_at(data: bytes, offset: int, size: int = 4) -> int:
    return int.from_bytes(data[offset : offset + size], "little")


def counted_text(data: bytes, offset: int) -> str:
    return data[offset + 2 : offset + 2 + 2 * number_at(data, offset, 2)].decode("utf-16le", "replace")


def hwp_records(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    at = 0
    while at < len(data):
        head = number_at(data, at)
        size, at = (number_at(data, at + 4), at + 8) if head >> 20 == 0xFFF else (head >> 20, at + 4)
        yield head & 0x3FF, head >> 10 & 0x3FF, data[at : at + size]
        at += size


def hwp(file: Path) -> list[Story]:
    """A paragraph's text is stored before that of the tables in it, so the paragraphs of each depth are a story."""
    # A control with data is eight units, and has its code at both ends.
    control = re.compile(rb"([\x01-\x09\x0b\x0c\x0e-\x17])\x00.{12}\1\x00|[\x00-\x1f]\x00|(..)", re.DOTALL)
    depths: dict[int, Story] = {}
    others: list[Story] = []
    with olefile.OleFileIO(str(file)) as streams:
        flags = streams.openstream("FileHeader").read()[36]
        if flags & 6:
            raise ValueError("encrypted")
        sections = [path for path in streams.listdir() if path[0] == "BodyText"]
        for path in sorted(sections, key=lambda path: (len(path[1]), path[1])):
            data = streams.openstream(path).read()
            for kind, depth, record in hwp_records(zlib.decompress(data, -15) if flags & 1 else data):
                if kind == 67:
                    units = b"".join(match[2] or b"\n\0" for match in control.finditer(record))
                    depths.setdefault(depth, []).extend(units.decode("utf-16le", "replace").split("\n"))
                elif kind == 88 or (kind == 71 and record[:4] == b"spct"):
                    others.append([counted_text(record, 4)])
                elif kind == 71 and record[:4] == b"tudt":
                    others.append([counted_text(record, 4), counted_text(record, 6 + 2 * number_at(record, 4, 2))])
                elif kind == 90:
                    others.append([counted_text(record, 32)])
    return [*depths.values(), *others]


def doc_deletions(main: bytes, tables: bytes) -> list[range]:
    """The offsets in the main stream of the text that a tracked change has deleted."""
    listing = tables[number_at(main, 0xFA) :][: number_at(main, 0xFE)]
    deleted = []
    for entry in range(len(listing) // 8 * 4 + 4, len(listing), 4):
        page = main[number_at(listing, entry) * 512 :][:512]
        for run in range(page[511]):
            start = 2 * page[4 * (page[511] + 1) + run]
            at = start + 1
            while start and at < min(start + page[start], 509):
                setting = number_at(page, at, 2)
                if setting == 0x0800 and page[at + 2] & 1:
                    deleted.append(range(number_at(page, 4 * run), number_at(page, 4 * run + 4)))
                at += 2 + (1, 1, 2, 4, 2, 2, page[at + 2] + 1, 3)[setting >> 13]
    return deleted


def doc_characters(main: bytes, tables: bytes) -> str:
    """Every character of every story, from the table of pieces. A deleted one is a line break."""
    at = number_at(main, 0x1A2)
    while tables[at] == 1:
        at += 3 + number_at(tables, at + 1, 2)
    pieces = tables[at + 5 :][: number_at(tables, at + 1)]
    count = len(pieces) // 12
    deleted = doc_deletions(main, tables)
    characters = []
    for index in range(count):
        length = number_at(pieces, 4 * index + 4) - number_at(pieces, 4 * index)
        place = number_at(pieces, 4 * (count + 1) + 8 * index + 2)
        start, width = ((place & 0x3FFFFFFF) // 2, 1) if place & 0x40000000 else (place, 2)
        data = main[start : start + length * width]
        units = data.decode("cp1252", "replace") if width == 1 else map(chr, struct.unpack(f"<{length}H", data))
        for offset, unit in enumerate(units):
            characters.append("\n" if any(start + offset * width in span for span in deleted) else unit)
    return "".join(characters)


def without_field_codes(text: str) -> list[str]:
    """A field is 0x13, its code, 0x14, its result and 0x15, and may have fields in either half."""
    count = 1
    while count:
        text, count = re.subn("\x13[^\x13\x14\x15]*(?:\x14([^\x13\x15]*))?\x15", "\n\\1\n", text)
    return re.split("[\x00-\x1f]", text.encode("utf-16le", "surrogatepass").decode("utf-16le", "replace"))


def doc(file: Path) -> list[Story]:
    with olefile.OleFileIO(str(file)) as streams:
        main = streams.openstream("WordDocument").read()
        if main[11] & 1:
            raise ValueError("encrypted")
        if number_at(main, 2, 2) < 106:
            # Word 6 and 95 store the text in one run, unless they saved it the fast way. Its code page is not known.
            text = "" if main[10] & 4 else main[number_at(main, 24) :][: number_at(main, 52)].decode("ascii", "replace")
            return [without_field_codes(text.replace("\ufffd", "\n"))]
        text = doc_characters(main, streams.openstream("1Table" if main[11] & 2 else "0Table").read())
    body_length, *other_lengths = struct.unpack_from("<8I", main, 0x4C)
    others = without_field_codes(text[body_length:][: sum(other_lengths)])
    return [without_field_codes(text[:body_length]), *([passage] for passage in dict.fromkeys(others))]


def ppt_records(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The instance, the kind and the content of each record, with those in containers."""
    at = 0
    while at + 8 <= len(data):
        options, kind, size = struct.unpack_from("<HHI", data, at)
        content = data[at + 8 : at + 8 + size]
        yield options >> 4, kind, content
        # A tag's data holds records too, such as comments, though it is not marked as a container.
        if options & 15 == 15 or kind == 5003:
            yield from ppt_records(content)
        at += 8 + size


def ppt_stories(data: bytes) -> Iterator[Story]:
    for instance, kind, content in ppt_records(data):
        if kind in (4000, 4008):
            # A star stands for a slide's number or the date.
            yield re.split("[\r\v*]", content.decode("utf-16le" if kind == 4000 else "latin-1", "replace"))
        elif kind == 12000:
            yield [
                text.decode("utf-16le") for number, kind, text in ppt_records(content) if (number, kind) == (1, 4026)
            ]
        elif kind == 0xF00B:
            # The long values of a shape's properties follow their list. That of 0xC0 is the text of WordArt.
            at = 6 * instance
            for key, size in struct.iter_unpack("<HI", content[:at]):
                if key & 0x8000 and key & 0x3FFF == 0xC0:
                    yield content[at : at + size].decode("utf-16le", "replace").split("\n")
                at += size if key & 0x8000 else 0


def ppt(file: Path) -> list[Story]:
    """A file keeps the slides of earlier saves, so only those that the last save lists count."""
    with olefile.OleFileIO(str(file)) as streams:
        folder = "PP97_DUALSTORAGE/" if streams.exists("PP97_DUALSTORAGE") else ""
        data = streams.openstream(folder + "PowerPoint Document").read()
        user = streams.openstream(folder + "Current User").read()
    if number_at(user, 12) != 0xE391C05F:
        raise ValueError("encrypted, or from PowerPoint 95")
    offsets: dict[int, int] = {}
    saves = [number_at(user, 16)]
    while saves[-1] and saves[-1] not in saves[:-1]:
        directory = number_at(data, saves[-1] + 20)
        at, end = directory + 8, directory + 8 + number_at(data, directory + 4)
        while at < min(end, len(data)):
            first, count = number_at(data, at) & 0xFFFFF, number_at(data, at) >> 20
            for index in range(count):
                offsets.setdefault(first + index, number_at(data, at + 4 + 4 * index))
            at += 4 + 4 * count
        saves.append(number_at(data, saves[-1] + 16))

    def stored(number: int) -> bytes:
        return data[offsets[number] + 8 :][: number_at(data, offsets[number] + 4)]

    stories: list[Story] = []
    for instance, kind, listing in ppt_records(stored(number_at(data, saves[0] + 24))):
        # Instance 1 lists the masters, and the others the slides and the notes.
        if kind == 4080 and instance != 1:
            stories += ppt_stories(listing)
            for _, kind, entry in ppt_records(listing):
                if kind == 1011 and number_at(entry, 0) in offsets:
                    stories += ppt_stories(stored(number_at(entry, 0)))
    return stories
