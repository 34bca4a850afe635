// From no folder to a connected chat, and each setting, with no config file opened.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import type { Page } from "playwright-core";
import { assertShows, clickTwiceSlowly, openPage, photograph, press } from "../browser.ts";
import { scratch, type Server, startServer } from "../harness.ts";
import { freePort, startProxy } from "../proxy.ts";
import { registerApp } from "./app.ts";
import { chatWith, newChat } from "./chat.ts";

interface FirstRun {
  server: Server;
  /** The owner's home folder, which has `문서/보고서` in it. */
  home: string;
  tunnelPort: number;
}

/** Starts with no config, and follows the link that onputer hands to the browser. */
async function firstRun(context: TestContext, page: Page): Promise<FirstRun> {
  const [home, tunnelPort] = [realpathSync(scratch(context)), await freePort()];
  const [bin, link] = [join(home, ".bin"), join(home, ".link")];
  for (const folder of [bin, join(home, "문서/보고서")]) mkdirSync(folder, { recursive: true });
  const started = JSON.stringify({ lvl: "info", msg: "started tunnel", url: `https://localhost:${tunnelPort}` });
  writeFileSync(join(bin, "ngrok"), `#!/bin/sh\necho '${started}'\nexec sleep 600\n`, { mode: 0o755 });
  writeFileSync(join(bin, "xdg-open"), `#!/bin/sh\necho "$1" > ${link}.new; mv ${link}.new ${link}\n`, { mode: 0o755 });
  const variables = { HOME: home, XDG_CONFIG_HOME: "", PATH: `${bin}:/usr/bin:/bin`, DISPLAY: ":99", SSH_CONNECTION: "" };
  const server = await startServer(context, ["--open"], [], variables);
  while (!existsSync(link)) await setTimeout(20);
  await page.goto(readFileSync(link, "utf8").trim());
  return { server, home, tunnelPort };
}

function saved(server: Server): Record<string, unknown> {
  return JSON.parse(readFileSync(server.config, "utf8")) as Record<string, unknown>;
}

for (const [language, locale] of [["en", "en-US"], ["ko", "ko-KR"]]) {
  test(`a first run leads from no folder to a chat's first call, in ${language}`, async (context) => {
    const page = await openPage(context, { locale });
    const { server, home, tunnelPort } = await firstRun(context, page);
    const follow = (selector: string): Promise<unknown> =>
      Promise.all([page.waitForEvent("load"), page.locator(`main ${selector}`).first().click()]);
    await photograph(page, `${language}-start-empty`);
    await follow(".card a.primary");
    await photograph(page, `${language}-folders-home`);
    await press(page.locator("#page"), "문서");
    await press(page.locator("#page"), "보고서");
    await clickTwiceSlowly(page, page.locator(".confirm button"));
    await page.reload();
    assert.deepEqual(saved(server).roots, [join(home, "문서/보고서")]);

    await startProxy(context, tunnelPort, server.origin, "proxy_set_header Host $http_host;");
    await page.locator("[name=tunnel][value=ngrok]").check();
    await follow("[action$=tunnel] button");
    const publicUrl = `https://localhost:${tunnelPort}`;
    await page.locator(`#connecting [data-copy="${publicUrl}/compact/mcp"]`).waitFor();

    const [app, consent] = [await registerApp(context, { ...server, publicUrl }, "ChatGPT"), await page.context().newPage()];
    await consent.goto(app.begin());
    const code = await page.locator("#connecting .pairing").innerText();
    await photograph(page, `${language}-start-code`);
    await consent.locator("#code").fill(code);
    await press(consent, /^(Allow|허용)$/);
    await assertShows(consent, "back in the chat");
    assert.equal(await page.locator("#first-calls .completed").count(), 0);
    await (await chatWith(context, server, app.answers[0])).call("list_files");
    await page.locator("#first-calls .completed", { hasText: "ChatGPT" }).waitFor();
    await photograph(page, `${language}-start-done`);

    await follow("[action$=autostart] button");
    await Promise.all([page.waitForEvent("load"), page.locator("header [action$=pause] button").click()]);
    await page.goto(`${server.origin}/console/settings`);
    await photograph(page, `${language}-settings`);
  });
}

test("each setting is saved once, and is in force when its page has loaded", async (context) => {
  const page = await openPage(context);
  const { server, home } = await firstRun(context, page);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  await press(page, "Settings");
  await press(page, "Add a folder…");
  await page.getByLabel("Name of a new folder").fill("새 폴더");
  await clickTwiceSlowly(page, button("Make it"));
  await press(page, "Use this folder");
  const chat = await newChat(context, server);

  await clickTwiceSlowly(page, button("Turn commands off"));
  await page.reload();
  assert.equal((await chat.refused("run_command", { command: "true" })).code, "not_permitted");
  await press(page, "Turn commands on");
  await chat.run("true");

  await clickTwiceSlowly(page, button("Ask me for every command instead"));
  await page.getByText("the sandbox is turned off").waitFor();
  await press(page, "Turn the sandbox on");
  await page.getByText("(bubblewrap)").waitFor();

  writeFileSync(server.config, JSON.stringify({ ...saved(server), snapshotMaxBytes: 12_345_678_901 }));
  await page.getByLabel("Days to keep the history").fill("90");
  await clickTwiceSlowly(page, button("Save"));
  await page.getByLabel("Host").fill("pypi.org");
  await clickTwiceSlowly(page, button("Add a host"));
  await press(page, "Add a folder to read…");
  await page.getByLabel("Path").fill(`"${home}/문서"`);
  await press(page, /^Go$/);
  await press(page, "Use this folder");
  const sandbox = { hosts: ["pypi.org"], read: [join(home, "문서")] };
  assert.partialDeepStrictEqual(saved(server), { historyRetentionDays: 90, snapshotMaxBytes: 12_345_678_901, sandbox });
  for (const name of ["pypi.org", join(home, "문서"), join(home, "새 폴더")]) {
    await clickTwiceSlowly(page, button(`Remove ${name}`));
  }
  assert.deepEqual([saved(server).roots, saved(server).sandbox], [[], { enabled: true, hosts: [], read: [] }]);

  await clickTwiceSlowly(page, button("Start at login"));
  await page.reload();
  await assertShows(page, "onputer starts when you log in");
  await press(page, "Do not start at login");
  await assertShows(page, "does not start when you log in");
});

test("one button pauses every chat and stops its commands", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  await page.goto(/http\S+/.exec(server.run("console"))?.[0] ?? "");
  const chat = await newChat(context, server);
  const running = chat.run("touch began; sleep 600");
  while (!existsSync(join(server.root, "began"))) await setTimeout(20);
  await clickTwiceSlowly(page, page.getByRole("button", { name: "Pause" }));
  await running.catch(() => undefined);
  await page.reload();
  await assertShows(page, "All chats are paused");
  assert.match((await chat.refused("list_files", {})).message, /paused/);
  await press(page, "Resume");
  assert.deepEqual((await chat.call("list_processes", { running: true })).processes, []);
});

test("after signing out, the page names ways in that work", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const signIn = (): Promise<unknown> => page.goto(/http\S+/.exec(server.run("console"))?.[0] ?? "");
  await signIn();
  await press(page, "Sign out");
  await assertShows(page, "onputer console", join(server.home, "connection.txt"));
  await signIn();
  await page.locator("nav.top").waitFor();
});
