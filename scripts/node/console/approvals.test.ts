// The cards of requests, and the answers that last.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Locator, Page } from "playwright-core";
import { assertShows, openConsole, openPage, photograph, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { type Chat, newChat } from "./chat.ts";

async function begin(context: TestContext, locale = "en-US"): Promise<[Page, Chat]> {
  const [server, page] = [await startServer(context), await openPage(context, { locale })];
  const chat = await newChat(context, server, "My chat", "guarded");
  await openConsole(page, server, "/approvals");
  return [page, chat];
}

/** Makes a request, and gives its card. */
async function ask(page: Page, chat: Chat, command: string, more: object = { unconfined: true }): Promise<Locator> {
  assert.equal((await chat.refused("run_command", { command, wait_seconds: 0, ...more })).code, "approval_pending");
  const card = page.locator("#waiting section").filter({ hasText: command });
  await card.waitFor();
  return card;
}

test("a request that comes while the page is scrolled is pointed to", async (context) => {
  const [page, chat] = await begin(context);
  await page.setViewportSize({ width: 380, height: 300 });
  await press(page, "Addresses");
  await page.evaluate("scrollTo(0, document.body.scrollHeight)");
  const pointer = page.getByRole("link", { name: "A request needs your answer" });
  assert.equal(await pointer.count(), 0);
  const card = await ask(page, chat, "echo one");
  await pointer.click();
  await pointer.waitFor({ state: "hidden" });
  const top = (await card.boundingBox())?.y ?? -1;
  assert.ok(top >= 0 && top < 100, `the card is at ${top}`);
});

test("a reason that is typed on one card outlasts the answer to another", async (context) => {
  const [page, chat] = await begin(context);
  const [first, second] = [await ask(page, chat, "echo one"), await ask(page, chat, "echo two")];
  await second.getByLabel("Reason").fill("아직 안 돼");
  await press(first, "Allow once");
  await press(second, "Deny");
  assert.match((await chat.refused("run_command", { command: "echo two", unconfined: true })).message, /아직 안 돼/);
});

test("trust is given for a chosen time, and can be ended from any page", async (context) => {
  const [page, chat] = await begin(context);
  const card = await ask(page, chat, "echo one");
  await card.getByLabel("How long").selectOption("10");
  await press(card, "Trust this chat");
  assert.equal((await chat.run("echo two", { unconfined: true })).allowed_by, "trust");
  await press(page, "Tasks");
  await assertShows(page, "“My chat” is trusted");
  await press(page, "End now");
  await ask(page, chat, "echo three");
});

test("a rule is added as it was proposed, and can be withdrawn", async (context) => {
  const [page, chat] = await begin(context);
  await press(await ask(page, chat, "git status -s"), "Allow commands that begin with");
  assert.equal((await chat.run("git status -b", { unconfined: true })).allowed_by, "rule");
  await assertShows(page, "begin with: git status");
  await press(page, "Withdraw");
  await ask(page, chat, "git status -b");
});

for (const [locale, language] of [["en-US", "en"], ["ko-KR", "ko"]] as const) {
  test(`each kind of card and of lasting answer fits a phone: ${language}`, async (context) => {
    const [page, chat] = await begin(context, locale);
    const cards = {
      always: await ask(page, chat, "pip install flask", { hosts: ["pypi.org", "files.pythonhosted.org"] }),
      prefix: await ask(page, chat, "git add -A && git commit -m 'Count the quantity'"),
      trust: await ask(page, chat, "python3 build.py > log"),
    };
    await photograph(page, `${language}-cards`);
    for (const [answer, card] of Object.entries(cards)) {
      await Promise.all([page.waitForEvent("load"), card.locator(`[value=${answer}]`).click()]);
    }
    await photograph(page, `${language}-lasting-answers`);
  });
}
