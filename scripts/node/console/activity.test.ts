// What was done: stretches, their diffs, and finding them.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { assertShows, openConsole, openPage, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { backdate, chatWith, newChat, write } from "./chat.ts";

async function headings(page: Page): Promise<string[]> {
  const heads = await page.locator("article .head > a.grow").allInnerTexts();
  return heads.map((head) => head.replace(/ \d\d:\d\d\S* ·/, ","));
}

test("work falls into stretches by connection, workspace and time, and is found again", async (context) => {
  const [server, page] = [await startServer(context, [], ["work/app", "home/app"]), await openPage(context)];
  const [chat, owner] = [await newChat(context, server), await chatWith(context, server, server.token)];
  const old = await chat.call("write_file", { path: "src/장바구니.py", content: "one\n" });
  await chat.edit("src/장바구니.py", "one", "two");
  await owner.run("make --no-such-flag; exit 2");
  await chat.call("write_file", { workspace: 1, path: "notes.txt", content: "x\n" });
  const { task_id } = await chat.call("start_task", { title: "Tidy the Checkout" });
  await chat.run("echo three >> src/장바구니.py", { task_id });
  await server.stop();
  // In Seoul, where the server is, that is early on the next day.
  backdate(server, old.task_id, new Date(Date.now() - 3 * 86_400_000).toISOString().slice(0, 10) + "T16:30:00Z");
  const oldDay = new Date(Date.now() - 2 * 86_400_000).toISOString().slice(0, 10);
  await server.restart();

  await openConsole(page, server);
  const [recent, elsewhere, owners, earlier] =
    ["My chat · work/app, 2 calls", "My chat · home/app, 1 call", "Owner’s token · work/app, 1 call", "My chat · work/app, 1 call"];
  assert.deepEqual(await headings(page), [recent, elsewhere, owners, earlier]);
  const finds = async (fill: () => Promise<unknown>, expected: string[]): Promise<void> => {
    await openConsole(page, server);
    await fill();
    await press(page, "Find");
    assert.deepEqual(await headings(page), expected);
  };
  const words = (text: string) => () => page.getByRole("searchbox").fill(text);
  await finds(words("SRC\\장바구니".normalize("NFD")), [recent, earlier]);
  await finds(words(`"${server.root}/src/장바구니.py"`), [recent, earlier]);
  await finds(words("flag make"), [owners]);
  await finds(words("checkout"), [recent]);
  await finds(words("nowhere"), []);
  await finds(() => page.getByLabel("Workspaces").selectOption({ label: "home/app" }), [elsewhere]);
  await finds(() => page.getByLabel("Connections").selectOption({ label: "Owner’s token" }), [owners]);
  await finds(() => page.getByLabel("Day").fill(oldDay), [earlier]);
  await finds(() => page.getByLabel("With failures").check(), [owners]);

  await openConsole(page, server);
  await press(page, /My chat · work\/app/);
  assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["one", "two", "three"]);
  await press(page.getByRole("region", { name: "src/장바구니.py" }), "src/장바구니.py");
  await assertShows(page, "Changed by 3 calls");
  assert.deepEqual(await page.locator("ins").allInnerTexts(), ["three", "two", "one"]);
});

test("a failure at the end of a long task is at the top, whatever the model reports", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const { task_id } = await chat.call("start_task", { title: "Long job" });
  for (let count = 0; count < 69; count++) await chat.call("list_files", { task_id });
  await chat.call("write_file", { task_id, path: "late.txt", content: "x\n" });
  await chat.run("echo 3 tests broke; exit 3", { task_id });
  await chat.call("finish_task", { task_id, summary: "All tests pass." });
  await openConsole(page, server);
  await assertShows(page.getByRole("article"), "Last command failed", "Exit code 3", "late.txt", "All tests pass.");
  await press(page, "Tasks");
  await assertShows(page, "Last command failed");
  await press(page, "Long job");
  await assertShows(page.getByRole("heading", { level: 1 }), "Last command failed");
  await assertShows(page.getByRole("region", { name: "In brief" }), "Exit code 3", "late.txt", "3 tests broke");
});

test("a move, a mode and line endings are named, and only the edit is shown", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const lines = Array.from({ length: 40 }, (_, index) => `line ${index}\n`).join("");
  write(server, { "old.txt": lines, "run.sh": "exit\n", "dos.txt": "a\r\nb\r\n" });
  const { sha256 } = await chat.call("read_file", { path: "old.txt" });
  const patch = "*** Begin Patch\n*** Update File: old.txt\n*** Move to: new.txt\n@@\n line 19\n-line 20\n+twenty\n*** End Patch\n";
  await chat.call("apply_patch", { patch, expected_hashes: { "old.txt": sha256 } });
  await chat.run("chmod 755 run.sh; printf 'a\\nb\\n' > dos.txt");
  await openConsole(page, server);
  await press(page, /My chat/);
  await assertShows(page, "old.txt → new.txt", "Permissions changed from 644 to 755", "Line endings changed from CRLF to LF");
  assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["line 20", "twenty"]);
});

test("arguments are readable, and a wrong address or a damaged record gets a page with a way on", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const { task_id } = await chat.call("write_file", { path: "a", content: 'say "안녕"\n\tdone\n' });
  await openConsole(page, server, `/tasks/${String(task_id)}`);
  await press(page, "Arguments");
  assert.deepEqual(await page.locator("pre").last().textContent(), 'say "안녕"\n\tdone\n');
  const artifact = page.url();
  writeFileSync(join(server.home, "history", String(task_id), "artifacts", `${artifact.split("/").at(-1)}.txt`), "{}");
  for (const [address, cause] of [
    [artifact, "onputer history verify"],
    [`${server.origin}/consol`, "mistyped"],
    [`${server.origin}/console/taks`, "mistyped"],
    [`${server.origin}/console/tasks/12`, "mistyped"],
    [`${server.origin}/console/tasks?page=x`, "mistyped"],
    [`${server.origin}/console/undo?task=1`, "mistyped"],
    [`${server.origin}/console/activity/${crypto.randomUUID()}`, "not in the history"],
    [`${server.origin}/compact/mcp`, "connector settings"],
  ] as const) {
    await page.goto(address);
    await assertShows(page, cause);
    await press(page.locator("main"), /Go to Activity|Open the console/);
    await assertShows(page, "My chat");
  }
  await page.goto(server.origin);
  assert.equal(page.url(), `${server.origin}/console`);
});
