// What changes while a page is open: a command's output, and requests for approval.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertShows, clickTwiceSlowly, openConsole, openPage, photograph, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { newChat, read, write } from "./chat.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

test("a flood of output leaves Stop in view and a way back, and a stopped command says so", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  write(server, { feed: "FIRST\n" });
  await chat.run("tail -s 0.05 -f feed", { wait_for: "FIRST" });
  await openConsole(page, server);
  await press(page, /^tail -s/);
  let loads = 0;
  page.on("load", () => loads++);
  const feed = async (text: string, lines: number): Promise<void> => {
    appendFileSync(join(server.root, "feed"), `${"가나다 and so on ".repeat(5)}\n`.repeat(lines) + `${text}\n`);
    await page.getByLabel("Output").getByText(text).waitFor();
  };
  await feed(`둘째 ${MARKUP}`, 0);
  assert.equal(await page.getByRole("link", { name: "Read from the start" }).count(), 0);
  for (const round of [1, 2]) await feed(`END ${round}`, 5000);
  await page.evaluate("scrollTo(0, document.body.scrollHeight)");
  const stop = await page.getByRole("button", { name: "Stop" }).boundingBox();
  assert.deepEqual([loads, stop !== null && stop.y >= 0 && stop.y < 100], [0, true]);
  await press(page, "Read from the start");
  await assertShows(page, "FIRST");
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Stop" }));
  await assertShows(page, "Stopped");
  for (const tab of ["Tasks", "Activity"]) {
    await press(page, tab);
    await assertShows(page, "Stopped");
    assert.doesNotMatch(await page.locator("main .card").innerText(), /fail/i);
  }

  await chat.run("sleep 600", { wait_seconds: 0 });
  await page.reload();
  await press(page, /^sleep 600/);
  await assertShows(page, "Still running");
  await server.stop();
  await page.getByText("onputer does not answer").waitFor();
  assert.doesNotMatch(await page.locator("main").innerText(), /running|Stop\b/i);
  await server.restart();
  await page.getByText("no longer signed in").waitFor();
});

test("a running command shows its changes, its progress line and the end of its output, also from the background", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  const script = `rm -rf docs; seq 300; echo BEGUN; n=0
    until [ -e ../go ]; do n=$((n + 1)); printf '\\rstep %s of many' $n; sleep 0.1; done
    tail -s 0.05 -f ../feed &`;
  write(server, { "docs/a.md": "a\n", "work.sh": script, "../feed": "" });
  await chat.run("sh work.sh", { wait_for: "BEGUN" });
  await openConsole(page, server);
  await assertShows(page.getByRole("article"), "docs/a.md");
  await press(page, /^sh work/);
  const output = page.getByLabel("Output");
  const assertAtEnd = async (): Promise<void> =>
    assert.equal(await page.evaluate("scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 2"), true);
  const progress = output.locator("#unfinished").filter({ hasText: /step \d+ of many/ });
  await progress.filter({ hasNotText: await progress.innerText() }).waitFor();
  await assertAtEnd();
  write(server, { "../go": "" });
  await page.getByText("In the background").waitFor();
  appendFileSync(join(server.home, "feed"), `${"more\n".repeat(50)}FROM THE CHILD\n`);
  await output.getByText("FROM THE CHILD").waitFor();
  await assertAtEnd();
  await photograph(page, "background");
  await page.reload();
  await assertAtEnd();
});

test("approvals come to every page, and each takes one answer", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server, "My chat", "guarded");
  const command = (word: string) => ({ command: `echo '${word}' >> ran`, unconfined: true, wait_seconds: 0 });
  const ask = async (word: string): Promise<void> => assert.equal((await chat.refused("run_command", command(word))).code, "approval_pending");
  const card = (word: string) => page.getByRole("region", { name: /needs your answer/ }).filter({ hasText: `echo '${word}'` });
  await page.addInitScript(`window.notified = [];
    window.Notification = class extends EventTarget {
      static permission = "default";
      static async requestPermission() { return (this.permission = "granted"); }
      constructor(_, { body }) { super(); notified.push(body); }
    }`);
  await openConsole(page, server);
  await page.getByRole("button", { name: "Notify me" }).click();
  const waiting = chat.run(`echo '${MARKUP}' >> ran`, { unconfined: true });
  await card(MARKUP).waitFor();
  assert.deepEqual([await page.title(), await page.evaluate("notified")], ["(1) Activity · onputer", ["“My chat” asks for your approval."]]);
  await ask("always");
  await press(page, "Addresses");
  assert.equal(await page.title(), "(2) Addresses · onputer");
  await clickTwiceSlowly(page, card(MARKUP).getByRole("button", { name: "Allow once" }));
  await assertShows(page, "is allowed once", "Addresses", "echo 'always'");
  await waiting;

  // The second click of a double click lands where the next request's button has come to be.
  await ask("denied");
  await press(page, "Approvals");
  await Promise.all([page.waitForEvent("load"), card("always").getByRole("button", { name: "Always allow" }).dblclick({ delay: 150 })]);
  await card("denied").getByRole("textbox").fill("아직 안 돼");
  await ask("late");
  await card("late").waitFor();
  await press(card("denied"), "Deny");
  assert.match((await chat.refused("run_command", command("denied"))).message, /아직 안 돼/);
  await chat.run(command("always").command, { unconfined: true });
  assert.deepEqual(read(server, "ran"), [`${MARKUP}\nalways\n`]);

  await page.route("**/waiting?*", () => undefined);
  const { connections } = JSON.parse(server.run("connections", "list", "--json")) as { connections: { id: string }[] };
  for (const access of ["read", "guarded"]) server.run("connections", "set", connections[0]?.id ?? "", "--access", access);
  await press(card("late"), "Allow once");
  await assertShows(page, "Your answer changed nothing");
  await press(page, "Connections");
  await press(page, "Change…");
  await press(page, "Withdraw");
  await ask("always");
  await press(page, "Activity");
  await press(page.getByRole("article"), /My chat/);
  await assertShows(page, "You allowed once", "You denied");
});
