"""Small writers of the files that the soak and the tenfold benchmark work on."""

import random
import struct
import zipfile
import zlib
from pathlib import Path

FORMATS = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{FORMATS}/officeDocument/2006/relationships"


def write_zip(path: Path, parts: dict[str, str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def write_docx(path: Path, text: str) -> None:
    paragraphs = f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" * 100
    body = f'<w:document xmlns:w="{FORMATS}/wordprocessingml/2006/main"><w:body>{paragraphs}</w:body></w:document>'
    write_zip(path, {"[Content_Types].xml": "<Types/>", "word/document.xml": body})


def write_pptx(path: Path, slides: int) -> None:
    spaces = f'xmlns:p="urn:p" xmlns:a="urn:a" xmlns:r="{RELATIONSHIPS}"'
    parts, ids, related = {"[Content_Types].xml": "<Types/>"}, "", ""
    for slide in range(slides):
        lines = "".join(f"<a:p><a:r><a:t>발표 {slide}의 {line}번째 줄</a:t></a:r></a:p>" for line in range(10))
        shapes = f"<p:spTree><p:sp><p:txBody>{lines}</p:txBody></p:sp></p:spTree>"
        parts[f"ppt/slides/{slide}.xml"] = f"<p:sld {spaces}><p:cSld>{shapes}</p:cSld></p:sld>"
        ids += f'<p:sldId id="{256 + slide}" r:id="r{slide}"/>'
        related += f'<Relationship Id="r{slide}" Type="{RELATIONSHIPS}/slide" Target="slides/{slide}.xml"/>'
    parts["ppt/presentation.xml"] = f"<p:presentation {spaces}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>"
    parts["ppt/_rels/presentation.xml.rels"] = f"<Relationships>{related}</Relationships>"
    write_zip(path, parts)


def write_ods(path: Path, sheets: int) -> None:
    rows = "".join(f"<table-row>{f'<table-cell><p>값 {row}</p></table-cell>' * 5}</table-row>" for row in range(200))
    tables = "".join(f'<table name="표{sheet}">{rows}</table>' for sheet in range(sheets))
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    write_zip(path, {"mimetype": mimetype, "content.xml": f"<document-content>{tables}</document-content>"})


def write_pdf(path: Path, pages: int) -> None:
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * page} 0 R" for page in range(pages))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {pages}/Kids[{kids}]>>"]
    for page in range(pages):
        lines = "".join(f"(Line {line} of page {page + 1}, with a few more words in it)' " for line in range(40))
        text = f"BT /F 11 Tf 16 TL 72 760 Td {lines}ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}/Contents {4 + 2 * page} 0 R>>")
        objects.append(f"<</Length {len(text)}>>\nstream\n{text}\nendstream")
    pdf, places = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        places += f"{len(pdf):010} 00000 n \n"
        pdf += f"{number} 0 obj\n{content}\nendobj\n"
    path.write_text(f"{pdf}{places}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(pdf)}\n%%EOF\n")


def write_png(path: Path, width: int, height: int) -> None:
    """No two are alike."""

    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + random.randbytes(3 * width)) * height, 1)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND"))


def ledger(rows: int) -> str:
    """A table in Markdown."""
    lines = (f"|지역 {row % 17}|품목 {row}|2026-01-{row % 28 + 1:02}|{row % 9 + 1}|{row}00|0|\n" for row in range(rows))
    return "|지역|품목|날짜|수량|단가|금액|\n|-|-|-|-|-|-|\n" + "".join(lines)
