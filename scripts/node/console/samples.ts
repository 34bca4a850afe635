// Small pictures, workbooks and documents, written out by hand.

import { crc32, deflateSync } from "node:zlib";

const OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const SHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';

/** A text, a number, or a formula with its result. */
export type Cell = string | number | [string, number];

function littleEndian(...numbers: [bytes: number, value: number][]): Buffer {
  return Buffer.concat(numbers.map(([bytes, value]) => Buffer.from(new Uint32Array([value]).buffer, 0, bytes)));
}

function zip(parts: Record<string, string | Buffer>): Buffer {
  const [entries, directory]: [Buffer[], Buffer[]] = [[], []];
  let offset = 0;
  for (const [path, content] of Object.entries(parts)) {
    const [name, data] = [Buffer.from(path), Buffer.from(content)];
    const facts = littleEndian([2, 20], [4, 0], [4, 0x210000], [4, crc32(data)], [4, data.length], [4, data.length], [4, name.length]);
    entries.push(littleEndian([4, 0x04034b50]), facts, name, data);
    directory.push(littleEndian([4, 0x02014b50], [2, 20]), facts, Buffer.alloc(10), littleEndian([4, offset]), name);
    offset += 4 + facts.length + name.length + data.length;
  }
  const [list, count] = [Buffer.concat(directory), Object.keys(parts).length];
  return Buffer.concat([...entries, list, littleEndian([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, list.length], [4, offset], [2, 0])]);
}

/** Each is a kind and a target, and its id is `r` with its index. */
function relationships(...all: [string, string][]): string {
  const each = all.map(([kind, target], index) => `<Relationship Id="r${index}" Type="${OFFICE}/${kind}" Target="${target}"/>`);
  return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${each.join("")}</Relationships>`;
}

export function png(width: number, height: number, color: [number, number, number]): Buffer {
  const word = (value: number): Buffer => littleEndian([4, value]).reverse();
  const chunk = (kind: string, data: Buffer): Buffer => {
    const body = Buffer.concat([Buffer.from(kind), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  };
  const row = Buffer.concat([Buffer.alloc(1), Buffer.alloc(width * 3, Buffer.from(color))]);
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([word(width), word(height), Buffer.from([8, 2, 0, 0, 0])])),
    chunk("IDAT", deflateSync(Buffer.alloc(row.length * height, row))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

function cellXml(address: string, cell: Cell): string {
  if (typeof cell === "string") return `<c r="${address}" t="inlineStr"><is><t>${cell}</t></is></c>`;
  return typeof cell === "number" ? `<c r="${address}"><v>${cell}</v></c>` : `<c r="${address}"><f>${cell[0]}</f><v>${cell[1]}</v></c>`;
}

/** The comment is on the first sheet's A1. */
export function xlsx(sheets: Record<string, Cell[][]>, comment?: string): Buffer {
  const names = Object.keys(sheets);
  const listed = names.map((name, index) => `<sheet name="${name}" sheetId="${index + 1}" r:id="r${index}"/>`);
  const parts: Record<string, string> = {
    "[Content_Types].xml": "<Types/>",
    "_rels/.rels": relationships(["officeDocument", "xl/workbook.xml"]),
    "xl/workbook.xml": `<workbook ${SHEET} xmlns:r="${OFFICE}"><sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relationships(...names.map((_, index): [string, string] => ["worksheet", `sheet${index}.xml`])),
  };
  Object.values(sheets).forEach((rows, index) => {
    const cells = (row: Cell[], number: number): string => row.map((cell, column) => cellXml(`${"ABCDEFGH"[column]}${number}`, cell)).join("");
    const data = rows.map((row, above) => `<row r="${above + 1}">${cells(row, above + 1)}</row>`);
    parts[`xl/sheet${index}.xml`] = `<worksheet ${SHEET}><sheetData>${data.join("")}</sheetData></worksheet>`;
  });
  if (comment !== undefined) {
    parts["xl/_rels/sheet0.xml.rels"] = relationships(["comments", "comments.xml"]);
    parts["xl/comments.xml"] = `<comments ${SHEET}><commentList><comment ref="A1"><text><t>${comment}</t></text></comment></commentList></comments>`;
  }
  return zip(parts);
}

/** `more` is XML that goes into the paragraph's run, before its text. */
export function docx(paragraph: string, more = ""): Buffer {
  const namespaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:pic="http://schemas.openxmlformats.org/drawingml/2006/picture"';
  return zip({
    "[Content_Types].xml": "<Types/>",
    "_rels/.rels": relationships(["officeDocument", "word/document.xml"]),
    "word/document.xml": `<w:document ${namespaces}><w:body><w:p><w:r>${more}<w:t>${paragraph}</w:t></w:r></w:p></w:body></w:document>`,
  });
}
