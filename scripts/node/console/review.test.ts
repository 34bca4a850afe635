// Reviewing what is not plain text, and choosing among many files.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { assertShows, clickTwiceSlowly, openConsole, openPage, photographInBothLanguages, press } from "../browser.ts";
import { type Server, startServer } from "../harness.ts";
import { type Chat, newChat, read, write } from "./chat.ts";
import { type Cell, docx, png, xlsx } from "./samples.ts";

/** Has one command put each file's second version in the place of its first. */
async function replace(server: Server, chat: Chat, files: Record<string, [string | Buffer, string | Buffer]>): Promise<void> {
  for (const [path, [before, after]] of Object.entries(files)) write(server, { [path]: before, [`../new/${path}`]: after });
  await chat.run("cp -R ../new/. .");
}

function region(page: Page, name: string) {
  return page.getByRole("region", { name, exact: true });
}

/** 300 rows of sales with a formula each, and a total. */
function sales(change: (rows: [string, number][]) => void = () => undefined): Cell[][] {
  const rows = Array.from({ length: 300 }, (_, index): [string, number] => [`품목 ${index + 1}`, index + 1]);
  change(rows);
  const total = rows.reduce((sum, [, amount]) => sum + amount * 2, 0);
  return [...rows.map(([name, amount], above): Cell[] => [name, amount, [`B${above + 1}*2`, amount * 2]]), ["합계", "원", [`SUM(C1:C${rows.length})`, total]]];
}

test("a workbook shows its cells, a paragraph its words, and a document what it lost", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const clause = (days: number): string => `${"갑과 을은 이 계약을 성실히 이행한다. ".repeat(80)}대금은 ${days}일 안에 지급한다.`;
  const edited = sales((rows) => {
    rows[199] = ["품목 200", 999];
    rows.splice(10, 0, ["새 품목", 5]);
  });
  await replace(server, await newChat(context, server), {
    "매출.xlsx": [xlsx({ 매출: sales() }), xlsx({ 매출: edited })],
    "flat.xlsx": [xlsx({ 견적: [[2, ["A1*2", 4]]], 단가: [["사과", 900]] }, "확인 필요"), xlsx({ 견적: [[2, 4]] })],
    "계약서.docx": [docx(clause(30)), docx(clause(90))],
    "long.txt": [`${clause(30)}\n`, `${clause(90)}\n`],
    "picture.docx": [docx("본문", "<w:drawing><pic:pic/></w:drawing>"), docx("본문")],
    "bold.docx": [docx("본문"), docx("본문", "<w:rPr><w:b/></w:rPr>")],
  });
  await openConsole(page, server);
  await press(page, /My chat/);
  const stretch = page.url();
  // On a busy computer, a page may run out of time for its documents. What it has read is kept.
  while ((await page.getByText("no time to read").count()) > 0) await page.reload();
  const rows = async (name: string): Promise<string[]> =>
    (await region(page, name).locator("tbody tr").allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim());
  assert.deepEqual(await rows("매출.xlsx"), [
    "Row 11 added 새 품목 | 5 | 10 =B11*2",
    "B201 was B200 200 999",
    "C201 recalculated 400 =B200*2 1998 =B201*2",
    "C302 recalculated 90300 =SUM(C1:C300) 91908 =SUM(C1:C301)",
  ]);
  assert.deepEqual(await region(page, "flat.xlsx").getByRole("listitem").allInnerTexts(), [
    "Sheets deleted: 1",
    "Formulas replaced by fixed values: 1",
    "Comments deleted: 1",
  ]);
  assert.deepEqual(await rows("flat.xlsx"), ["Row 1 deleted 사과 | 900", "B1 4 =A1*2 4", "A1 comment 확인 필요"]);
  for (const name of ["계약서.docx", "long.txt"]) assert.deepEqual(await region(page, name).locator("mark").allInnerTexts(), ["30일", "90일"]);
  assert.deepEqual(await region(page, "picture.docx").locator(".losses li, .note").allInnerTexts(), ["Pictures deleted: 1"]);
  await assertShows(region(page, "bold.docx"), "no formula, picture, comment or table is missing");
  await photographInBothLanguages(page, "documents");

  await page.goto(`${stretch}?whole=flat.xlsx`);
  await assertShows(page, "Formulas replaced by fixed values: 1");
  await press(region(page, "flat.xlsx"), "flat.xlsx");
  await press(page, "Go back to before this");
  assert.deepEqual(await rows("flat.xlsx"), ["B1 4 4 =A1*2", "A1 comment 확인 필요", "Row 1 added 사과 | 900"]);
});

test("pictures stand side by side, and any version that is not private can be downloaded, inert", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const [red, blue, name] = [png(300, 160, [200, 40, 40]), png(200, 160, [40, 80, 200]), '로고 "최종".png'];
  const script = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>';
  await replace(server, chat, { [name]: [red, blue], "fake.png": [red, script], ".env": ["KEY=old\n", "KEY=new\n"] });
  await openConsole(page, server);
  await press(page, /My chat/);
  await page.reload();
  const widths: number[] = [];
  for (const picture of await region(page, name).getByRole("img").all()) {
    await picture.scrollIntoViewIfNeeded();
    widths.push(await picture.evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth)));
  }
  assert.deepEqual(widths, [300, 200]);
  await assertShows(region(page, "fake.png"), "Not a picture");
  assert.equal(await region(page, ".env").getByRole("link", { name: /Before|After/ }).count(), 0);
  await photographInBothLanguages(page, "pictures");

  const address = new URL((await region(page, "fake.png").getByRole("link", { name: /^After/ }).getAttribute("href")) ?? "", server.origin);
  assert.partialDeepStrictEqual((await page.request.get(address.href)).headers(), {
    "content-type": "application/octet-stream",
    "content-disposition": "attachment; filename*=UTF-8''fake.png",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
  });
  assert.equal((await page.request.get(address.href.replace("version", "version/picture"))).status(), 422);
  assert.equal((await fetch(address)).status, 401);
  address.searchParams.set("content", createHash("sha256").update("KEY=old\n").digest("hex"));
  for (const path of [".env", "fake.png", ""]) {
    address.searchParams.set("path", path);
    assert.equal((await page.request.get(address.href)).status(), 404, path);
  }

  await chat.run("rm 로고*");
  await press(region(page, name), name);
  await photographInBothLanguages(page, "picture-history");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: /^Before/ }).last().dblclick()]);
  assert.deepEqual([download.suggestedFilename(), readFileSync(await download.path())], ["로고 _최종_.png", red]);
});

test("a deleted folder is one tick, and ticks last from page to page without scripts", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context, { javaScriptEnabled: false })];
  const chat = await newChat(context, server);
  write(server, Object.fromEntries(Array.from({ length: 241 }, (_, index) => [`자료/2026/${index % 2 ? "가" : "나"}/${index}.txt`, `${index}\n`])));
  write(server, { "a.txt": "old\n", "src/b.txt": "old\n", "src/c.txt": "old\n", "회의.txt": "old\n" });
  await chat.run("rm -r 자료; for file in a.txt src/* 회의.txt; do echo new > $file; done");
  await openConsole(page, server);
  await press(page, /My chat/);
  const tree = page.getByRole("group", { name: "Changed files" });
  await assertShows(tree, "자료/2026/ 241 files");
  await tree.getByLabel("Choose 자료/2026", { exact: true }).check();
  await press(tree, "회의.txt");
  await assertShows(page, "9 / 9");
  await tree.getByLabel("Choose 회의.txt").check();
  await press(page, "Previous");
  await page.reload();
  assert.equal(await tree.getByRole("checkbox", { checked: true }).count(), 2);
  await photographInBothLanguages(page, "tree");
  await press(page, "Take back the ticked files");
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Take back 242 files" }));
  assert.deepEqual(read(server, "a.txt", "src/b.txt", "회의.txt"), ["new\n", "new\n", "old\n"]);
  assert.equal(readdirSync(join(server.root, "자료"), { recursive: true }).length, 244);
  assert.equal(await tree.getByLabel("Choose 자료/2026", { exact: true }).isDisabled(), true);
});

test("a folder's own change has no tick that would take back its files", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  write(server, { "docs/a.txt": "old\n", "docs/b.txt": "old\n" });
  await (await newChat(context, server)).run("chmod 700 docs; echo new | tee docs/*");
  await openConsole(page, server);
  await press(page, /My chat/);
  const tree = page.getByRole("group", { name: "Changed files" });
  await assertShows(tree, "./");
  assert.equal(await tree.getByLabel("Choose docs", { exact: true }).count(), 1);
});

test("a search shows the calls and tasks that match, and its buttons take back no more", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  for (const [title, path] of [["장바구니 고치기", "cart.py"], ["회의록 정리", "summary.md"]]) {
    const { task_id } = await chat.call("start_task", { title });
    await chat.call("write_file", { task_id, path, content: "x\n" });
  }
  await chat.call("start_task", { title: "빈 회의록 작업" });
  write(server, { "make.sh": "for name in a b c 회의록; do echo x > $name.txt; done" });
  await chat.run("sh make.sh");
  await openConsole(page, server, "?find=회의록");
  await assertShows(page.getByRole("article"), "sh make.sh", "회의록.txt", "회의록 정리");
  assert.doesNotMatch(await page.getByRole("article").innerText(), /장바구니|cart|a\.txt/);
  await photographInBothLanguages(page, "found");
  for (const [button, gone] of [["Take back only these", "회의록.txt"], ["Take back…", "summary.md"]]) {
    await openConsole(page, server, "?find=회의록");
    await press(page.getByRole("article").filter({ hasText: "My chat" }), button);
    await press(page, "Take back 1 file");
    assert.equal(existsSync(join(server.root, gone)), false);
  }

  await press(page, "Tasks");
  await page.getByRole("searchbox").fill("회의록");
  await press(page, "Find");
  await page.reload();
  await assertShows(page, "회의록 정리", "빈 회의록 작업", "sh make.sh");
  assert.doesNotMatch(await page.locator("main").innerText(), /장바구니/);
  await photographInBothLanguages(page, "tasks-found");
});
