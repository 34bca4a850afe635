// The consent page, and the connections in the console.

import assert from "node:assert/strict";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { assertShows, clickTwiceSlowly, openConsole, openPage, photograph, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { freePort, startProxy, startPublicServer } from "../proxy.ts";
import { connectApp, listed, pairingCode, registerApp } from "./app.ts";
import { chatWith, newChat } from "./chat.ts";

async function enter(page: Page, code: string): Promise<void> {
  await page.getByLabel("Pairing code").fill(code);
  await press(page, /^Allow$/);
}

/** The page is in English before and after. */
async function lookInBothLanguages(page: Page, name: string): Promise<void> {
  for (const [language, other] of [["en", "한국어"], ["ko", "English"]]) {
    await photograph(page, `${language}-${name}`);
    await press(page, other);
  }
}

test("signing in again changes the one connection, and the page says what it gives", async (context) => {
  const [server, page] = [await startPublicServer(context, ["shop", "shop/private", "other"]), await openPage(context)];
  const app = await registerApp(context, server, "My chat");
  await page.goto(app.begin());
  await assertShows(page, "sandbox", "This includes private");
  await page.getByRole("radio", { name: /^Full/ }).check();
  for (const name of [/^shop/, /^private/]) await page.getByRole("checkbox", { name }).check();
  await enter(page, pairingCode(server));
  const first = await chatWith(context, server, app.answers[0] ?? "");
  const { task_id } = await first.call("start_task", { title: "Open" });

  await page.goto(app.begin());
  await assertShows(page, "connected already, with Full access");
  assert.deepEqual(await page.locator(":checked").evaluateAll((all) => all.map((each) => each.closest("label")?.innerText.split(/\s/)[0])), ["Full", "shop", "private"]);
  const second = await chatWith(context, server, await connectApp(page, server, app, "read"));
  assert.deepEqual(listed(server), ["My chat read"]);
  await assert.rejects(first.run("true"), /revoked/);
  await second.call("finish_task", { task_id });
  await page.goto((await registerApp(context, server, "My chat")).begin());
  await assertShows(page, "was connected before");

  await server.restart({ roots: [server.root] });
  await openConsole(page, server, "/connections");
  await press(page, "Change…");
  await press(page, "Save");
  await assertShows(page, "shop/private");
});

for (const javaScriptEnabled of [true, false]) {
  test(`Allow connects once, and the page is then finished (scripts: ${javaScriptEnabled})`, async (context) => {
    const [server, page] = [await startPublicServer(context), await openPage(context, { javaScriptEnabled })];
    const app = await registerApp(context, server, "My chat");
    const [consent, stale] = [app.begin(), await page.context().newPage()];
    await stale.goto(consent);
    await page.goto(consent);
    await page.getByLabel("Pairing code").fill(pairingCode(server));
    await clickTwiceSlowly(page, page.getByRole("button", { name: "Allow" }));
    await page.goBack();
    await assertShows(page, "This sign-in is finished");
    await press(stale, "Deny");
    await assertShows(stale, "This sign-in is finished", "You allowed");
    assert.deepEqual([app.answers.length, listed(server), server.log().split("was given").length - 1], [1, ["My chat read"], 1]);
    await (await chatWith(context, server, app.answers[0] ?? "")).call("server_status");

    // The answer is lost on its way, and the owner opens the page again.
    await page.goto(app.begin());
    await page.getByLabel("Pairing code").fill(pairingCode(server));
    const address = page.url();
    await page.route("**/authorize?*", async (route) => route.fetch({ maxRedirects: 0 }).then(() => route.fulfill({ status: 502, body: "lost" })), { times: 1 });
    await press(page, /^Allow$/);
    await page.goto(address);
    await press(page, "Go back to the chat");
    await (await chatWith(context, server, app.answers[1] ?? "")).call("server_status");
  });
}

test("each request has its own code, and only a new wrong one costs a try", async (context) => {
  const server = await startPublicServer(context);
  const [page, owner] = [await openPage(context, { javaScriptEnabled: false }), await openPage(context)];
  const [one, other] = [await registerApp(context, server, "One"), await registerApp(context, server, "Other")];
  const codeOf = async (name: string): Promise<string> => {
    await openConsole(owner, server, "/connections");
    return owner.getByRole("listitem").filter({ hasText: `“${name}”` }).locator("code").innerText();
  };
  const [ofOne, ofOther] = [one.begin(), other.begin()];
  await page.goto(ofOther);
  await page.goto(ofOne);
  await enter(page, await codeOf("Other"));
  for (let count = 0; count < 4; count++) await page.reload();
  await enter(page, "한글로 친 코드");
  await assertShows(page, "did not count", "4 tries are left");
  await enter(page, `\t${(await codeOf("One")).replace("-", "–").toLowerCase()} `);
  assert.deepEqual(listed(server), ["One read"]);

  await page.goto(ofOther);
  await press(page, "Deny");
  await page.goto(other.begin());
  for (const sign of "23456") await enter(page, `AAAA-AAA${sign}`);
  await assertShows(page, "No code is valid");
  await page.goto(other.begin());
  await enter(page, await codeOf("Other"));
  assert.deepEqual([other.answers[0], listed(server)], ["access_denied", ["One read", "Other read"]]);
});

test("a token is made once, changed, and revoked by name", async (context) => {
  const [server, page] = [await startServer(context, [], ["one", "two"]), await openPage(context, { javaScriptEnabled: false })];
  await openConsole(page, server, "/connections");
  await press(page, "Make a token");
  await page.getByLabel("Name").fill("편집기");
  await page.getByRole("radio", { name: /^Write/ }).check();
  for (const name of ["one", "two"]) await page.getByRole("checkbox", { name }).check();
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Make the token" }));
  await page.reload();
  for (const language of ["한국어", "English"]) await press(page, language);
  const chat = await chatWith(context, server, await page.getByText(/^onputer_ct_/).innerText());
  await newChat(context, server, "Next");
  assert.deepEqual(listed(server), ["편집기 write", "Next full"]);

  await press(page, "Change…");
  const stale = await page.context().newPage();
  await stale.goto(page.url());
  await page.getByRole("radio", { name: /^Read/ }).check();
  await page.getByRole("checkbox", { name: "two" }).uncheck();
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Save" }));
  await assertShows(page, "“편집기” is changed");
  await press(stale, "Save");
  await assertShows(stale, "nothing was saved");
  assert.equal((await chat.refused("write_file", { path: "a", content: "" })).code, "not_permitted");
  assert.equal((await chat.refused("list_files", { workspace: 1 })).code, "not_permitted");

  await Promise.all([page.waitForURL(/revoke/), page.getByRole("link", { name: "Revoke…" }).first().dblclick()]);
  assert.equal(listed(server).length, 2);
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Revoke “편집기”" }));
  await assertShows(page, "Revoked: 편집기");
  assert.deepEqual(listed(server), ["Next full"]);
});

test("a tunnel's refusal gives advice that works, and the owner chooses which dead connections go", async (context) => {
  const [server, page] = [await startPublicServer(context, ["one", "two"]), await openPage(context)];
  await connectApp(page, server, await registerApp(context, server, "Old chat"), "read");
  server.run("connections", "add", "--name", "Homeless", "--access", "read", "--workspace", join(server.home, "two"));
  await newChat(context, server, "Alive");
  renameSync(join(server.home, "two"), join(server.home, "unplugged"));
  const port = await freePort();
  await startProxy(context, port, server.origin, "proxy_set_header Host $http_host;");
  await server.restart({ allowedHosts: ["127.0.0.1"], publicUrl: undefined });
  await page.goto(`https://localhost:${port}/compact/mcp`);
  const advice = await page.locator("main").innerText();
  assert.doesNotMatch(advice, /allowedHosts/);
  const publicUrl = /--public-url (\S+)/.exec(advice)?.[1] ?? "";
  await server.restart({}, "--public-url", publicUrl);
  await connectApp(page, server, await registerApp(context, { ...server, publicUrl }, "New chat"), "read");

  assert.match(server.run("doctor"), /FAIL +chat .*Old chat[^]*FAIL +chat .*Homeless/);
  await openConsole(page, server, "/connections");
  await assertShows(page.getByRole("listitem").filter({ hasText: "Old chat" }), "Dead", server.publicUrl, "Add the connector");
  await assertShows(page.getByRole("listitem").filter({ hasText: "Homeless" }), "Dead", "Connect the drive");
  await press(page, "Remove the dead ones (2)");
  await assertShows(page.locator("label", { hasText: "Homeless" }), "may only be unplugged");
  await page.getByRole("checkbox", { name: "Old chat" }).uncheck();
  await page.reload();
  await lookInBothLanguages(page, "prune");
  await press(page, "Remove the ticked ones");
  await assertShows(page, "every connection is kept");
  await press(page, "Remove the dead ones (2)");
  await page.getByRole("checkbox", { name: "Old chat" }).check();
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Remove the ticked ones" }));
  await page.reload();
  assert.deepEqual(listed(server), ["Homeless read", "Alive full", "New chat read"]);
  renameSync(join(server.home, "unplugged"), join(server.home, "two"));
  await page.reload();
  assert.equal(await page.getByText("Dead", { exact: true }).count(), 0);
});

test("a chat that is added again at a new address keeps its access, folders, rules and open tasks", async (context) => {
  const [server, page] = [await startPublicServer(context, ["shop", "diary"]), await openPage(context)];
  const first = await registerApp(context, server, "ChatGPT");
  await page.goto(first.begin());
  await page.getByRole("radio", { name: /^Guarded/ }).check();
  await page.getByRole("checkbox", { name: "shop" }).check();
  await enter(page, pairingCode(server));
  const earlier = await chatWith(context, server, first.answers[0] ?? "");
  const { task_id } = await earlier.call("start_task", { title: "Open" });
  await earlier.refused("run_command", { command: "echo allowed", unconfined: true, wait_seconds: 0 });
  await openConsole(page, server, "/approvals");
  await Promise.all([page.waitForEvent("load"), page.locator("main [value=always]").first().click()]);

  await server.restart({ publicUrl: "https://some-words.trycloudflare.com" });
  await openConsole(page, server, "/connections");
  await assertShows(page, "take this one’s place", "For an address that stays");
  await lookInBothLanguages(page, "stranded");
  const port = await freePort();
  const moved = { ...server, publicUrl: `https://localhost:${port}` };
  await server.restart({ publicUrl: moved.publicUrl });
  await startProxy(context, port, server.origin, "proxy_set_header Host $http_host;");
  const [second, code] = [await registerApp(context, moved, "ChatGPT"), pairingCode(server)];
  await page.goto(second.begin());
  await lookInBothLanguages(page, "consent-again");
  for (const [language, other] of [["ko", "한국어"], ["en", "English"]]) {
    await page.reload();
    await press(page, other);
    await page.locator("#code").fill(code);
    await clickTwiceSlowly(page, page.locator("button.primary"));
    await photograph(page, `${language}-earlier-connections`);
  }
  await assertShows(page, "Guarded", "Workspaces: shop", "Answers that last", "echo allowed");
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Allow" }));
  assert.deepEqual([second.answers.length, listed(server)], [1, ["ChatGPT guarded"]]);

  const later = await chatWith(context, server, second.answers[0] ?? "");
  assert.equal((await later.run("echo allowed", { unconfined: true })).output, "allowed\n");
  assert.equal((await later.refused("list_files", { workspace: 1 })).code, "not_permitted");
  await later.call("finish_task", { task_id });
});

test("two sign-ins with one name are told apart by their numbers, and an expired code is called so", async (context) => {
  const [server, page, owner] = [await startPublicServer(context), await openPage(context), await openPage(context)];
  const [mine, other] = [await registerApp(context, server, "ChatGPT"), await registerApp(context, server, "ChatGPT")];
  await page.goto(mine.begin());
  await fetch(other.begin());
  const number = await page.getByText(/^Request \d+$/).innerText();
  const [expired, stored] = [pairingCode(server), join(server.home, "oauth.json")];
  writeFileSync(stored, readFileSync(stored, "utf8").replace('"expires_at": "2', '"expires_at": "1'));
  await enter(page, expired);
  await assertShows(page, "has expired", "5 tries are left");
  await photograph(page, "en-consent-expired");
  await page.reload();
  await assertShows(page, number);

  await openConsole(owner, server, "/connections");
  await lookInBothLanguages(owner, "sign-ins");
  await page.getByLabel("Pairing code").fill(await owner.getByRole("listitem").filter({ hasText: number }).locator("code").innerText());
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Allow" }));
  assert.deepEqual([mine.answers.length, listed(server)], [1, ["ChatGPT read"]]);
});
