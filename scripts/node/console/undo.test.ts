// Taking work back.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { assertShows, clickTwiceSlowly, giveToken, openConsole, openPage, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { chatWith, newChat, read, write } from "./chat.ts";

const CONFIRM = /^(Take back|Redo) \d+ files?$/;

async function takeBack(page: Page, name: string | RegExp): Promise<void> {
  await press(page, name);
  await press(page, CONFIRM);
}

for (const javaScriptEnabled of [true, false]) {
  test(`a stretch goes back once, however the form is sent, and can be redone (scripts: ${javaScriptEnabled})`, async (context) => {
    const [server, page] = [await startServer(context), await openPage(context, { javaScriptEnabled })];
    const chat = await newChat(context, server);
    write(server, { a: "1\n2\n3\n4\n5\n6\n7\n8\n9\n", b: "kept\n" });
    await chat.edit("a", "1", "one");
    await chat.edit("a", "2", "two");
    await chat.run("rm b");
    write(server, { a: "one\ntwo\n3\n4\n5\n6\n7\n8\nby hand\n" });
    await openConsole(page, server);
    await press(page, "Take back…");
    assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["one", "two", "1", "2", "kept"]);
    await clickTwiceSlowly(page, page.getByRole("button", { name: "Take back 2 files" }));
    await assertShows(page, "2 files were taken back", "Undone");
    assert.equal(await page.getByRole("link", { name: "Take back…" }).count(), 0);
    await page.reload();
    await page.goBack();
    await assertShows(page, "undone already");
    assert.deepEqual(read(server, "a", "b"), ["1\n2\n3\n4\n5\n6\n7\n8\nby hand\n", "kept\n"]);
    assert.equal((await chat.call("list_tasks")).total, 4);

    await press(page, "Redo…");
    await Promise.all([page.waitForURL(/activity/), page.getByRole("button", { name: CONFIRM }).dblclick()]);
    assert.deepEqual([readdirSync(server.root), read(server, "a")], [["a"], ["one\ntwo\n3\n4\n5\n6\n7\n8\nby hand\n"]]);
    assert.equal(await page.getByText("Undone").count(), 0);
    server.run("undo", "--since", "1h", "--dry-run");
    await press(page, "Tasks");
    assert.equal(await page.getByRole("listitem").count(), 5);
  });
}

test("chosen files, a call, a task, and everything since a call or a time", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const [chat, owner] = [await newChat(context, server), await chatWith(context, server, server.token)];
  const { task_id } = await chat.call("start_task", { title: "Two files" });
  for (const path of ["first", "second", "in-task-1", "in-task-2", "ticked", "call", "late"]) {
    await chat.call("write_file", { path, content: "x\n", task_id: path.startsWith("in-task") ? task_id : undefined });
  }
  await owner.call("write_file", { path: "owners", content: "x\n" });
  let left = readdirSync(server.root);
  const assertWent = (...gone: string[]): void => {
    left = left.filter((path) => !gone.includes(path));
    assert.deepEqual(readdirSync(server.root), left);
  };
  await openConsole(page, server);
  await press(page, /My chat/);
  const stretch = page.url();
  await press(page, "Take back the ticked files");
  await assertShows(page, "No file was ticked");
  await page.goBack();
  await page.getByLabel("Choose ticked").check();
  await takeBack(page, "Take back the ticked files");
  assertWent("ticked");
  await assertShows(page.getByRole("heading", { level: 1 }), "Partly undone");
  await press(page.getByRole("listitem").filter({ hasText: "Write call" }), "Take back…");
  await press(page, CONFIRM);
  assertWent("call");
  await page.goto(stretch);
  await press(page, "Two files");
  await takeBack(page, "Take back…");
  assertWent("in-task-1", "in-task-2");
  await page.goto(stretch);
  await press(page, "Write second");
  await takeBack(page, "everything from here on");
  assertWent("second", "late", "owners");
  await page.getByText("Take back everything since a moment").click();
  await takeBack(page, "Preview");
  assertWent("first");
});

test("a confirmation holds only for its preview, and only within its session", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  await chat.call("write_file", { path: "seen", content: "x\n" });
  await openConsole(page, server);
  await press(page, "Take back…");
  await chat.call("write_file", { path: "unseen", content: "x\n" });
  await press(page, "Take back 1 file");
  await assertShows(page, "This is a new preview", "unseen");
  await server.restart();
  await press(page, "Take back 2 files");
  await giveToken(page, server);
  await assertShows(page, "nothing was done", "Take this back?");
  assert.deepEqual(readdirSync(server.root), ["seen", "unseen"]);
  await press(page, "Take back 2 files");
  assert.deepEqual(readdirSync(server.root), []);
});

test("a redo leaves what the chat undid itself, and a chosen file is followed through its moves", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  write(server, { a: "old\n", m: "1\n\n\n\n2\n" });
  await chat.call("undo_changes", { target_operation_id: (await chat.edit("a", "old", "BAD")).operation_id });
  await chat.edit("a", "old", "good");
  await chat.edit("m", "1", "one");
  await chat.call("manage_files", { operations: [{ action: "move", path: "m", to: "n" }] });
  await chat.edit("n", "2", "two");
  const assertState = async (mark: RegExp, ...files: [string, string]): Promise<void> => {
    assert.match(await page.getByRole("heading", { level: 1 }).innerText(), mark);
    assert.deepEqual(read(server, ...readdirSync(server.root)), files);
  };
  await openConsole(page, server);
  await press(page, /My chat/);
  await assertState(/my-app$/, "good\n", "one\n\n\n\ntwo\n");
  await takeBack(page, "Take back…");
  await assertState(/my-app Undone$/, "old\n", "1\n\n\n\n2\n");
  await press(page.getByRole("region", { name: "n", exact: true }), "Redo…");
  await press(page, CONFIRM);
  await assertState(/Partly undone$/, "old\n", "one\n\n\n\ntwo\n");
  await takeBack(page, "Redo…");
  await assertState(/my-app$/, "good\n", "one\n\n\n\ntwo\n");
  await press(page, "Activity");
  assert.equal(await page.getByRole("article").filter({ hasText: "You, in the console" }).locator(".button, .badge").count(), 0);
});

test("what a command changed can be left out, and what cannot come back is named", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  await chat.call("write_file", { path: "chats", content: "x\n" });
  await chat.run("mkfifo pipe; echo x > made");
  await openConsole(page, server);
  await assertShows(page.getByRole("article"), "cannot be taken back", "pipe");
  await press(page, "Take back…");
  await assertShows(page.getByRole("region", { name: "made" }), "While a command ran");
  await takeBack(page, "Preview without the commands");
  assert.deepEqual(readdirSync(server.root), ["made", "pipe"]);
});

test("counts are true for 400 files, and lines for CP949", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const korean = Buffer.from("c7d1b1db0d0a", "hex");
  write(server, { "0.txt": korean });
  await chat.edit("0.txt", "한글", "영어", { encoding: "cp949" });
  await chat.run("for n in $(seq 399); do echo $n > a-file-with-a-rather-long-name-$n.txt; done");
  await openConsole(page, server);
  await assertShows(page, "400 files changed");
  await press(page, "Take back…");
  await assertShows(page.getByRole("region", { name: "0.txt", exact: true }), "+1 −1", "영어", "한글");
  await press(page, "Take back 400 files");
  await assertShows(page, "400 files were taken back");
  assert.deepEqual([readdirSync(server.root), readFileSync(join(server.root, "0.txt"))], [["0.txt"], korean]);
});

test("a conflict names its lines and a way on, and no button is dead", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  await chat.call("write_file", { path: "new/clash", content: "a\nb\n" });
  await chat.call("write_file", { path: "new/free", content: "x\n" });
  write(server, { lines: "1\n2\n3\n", "gone/x": "x\n" });
  await chat.run("rm -r gone");
  write(server, { gone: "a file now\n" });
  await chat.edit("lines", "2", "two");
  write(server, { lines: "1\nmine\n3\n", "new/clash": "mine\n" });
  await openConsole(page, server);
  await press(page, "Take back…");
  await assertShows(page.getByRole("region", { name: "lines" }), "line 2", "mine");
  assert.doesNotMatch(await page.locator("main").innerText(), /undo_conflict|`/);
  await takeBack(page, "Preview without these files");
  assert.deepEqual([readdirSync(join(server.root, "new")), read(server, "lines")], [["clash"], ["1\nmine\n3\n"]]);

  const assertNoButton = async (who: RegExp, reason: string): Promise<void> => {
    await openConsole(page, server);
    const card = page.getByRole("article").filter({ hasText: who });
    assert.equal(await card.getByRole("link", { name: /Take back|Redo/ }).count(), 0);
    await press(card, who);
    assert.equal(await page.locator("main .button:not(#out-of-sight), main button, main [type=checkbox]").count(), 0);
    await assertShows(page, reason);
  };
  await server.restart({}, "--read-only");
  await openConsole(page, server);
  assert.notEqual(await page.getByRole("article").getByRole("link", { name: /Take back|Redo/ }).count(), 0);
  await server.restart({ undo: false });
  await (await newChat(context, server, "Later")).call("write_file", { path: "unsaved", content: "still shown\n" });
  await assertNoButton(/Later/, '"undo" is false');
  await assertShows(page, "still shown");
});
