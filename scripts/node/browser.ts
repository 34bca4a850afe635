// Headless Chromium, and the SDK's OAuth client signing in through it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, type TestContext } from "node:test";
import { auth, type OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { conform } from "./conformance.ts";
import { connect, type Server } from "./harness.ts";

const PATIENCE_MS = 30_000;
let browser: Promise<Browser> | undefined;
after(async () => (await browser)?.close());

/** The test fails if a page throws, opens a dialog, breaks its security policy or asks another host for anything. */
export async function openPage(test: TestContext, options: BrowserContextOptions = {}): Promise<Page> {
  browser ??= chromium.launch({ executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim() });
  const context = await (await browser).newContext({ ignoreHTTPSErrors: true, locale: "en-US", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  page.on("request", (request) => /^https?:\/\/(?!localhost:|127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** Signs in on the page that has just asked for the token. */
export async function giveToken(page: Page, server: Server): Promise<void> {
  await page.locator("#token").fill(server.token);
  await page.keyboard.press("Enter");
  await page.locator("nav.top").waitFor();
}

export async function openConsole(page: Page, server: Server, path = ""): Promise<void> {
  if ((await page.goto(`${server.origin}/console${path}`))?.status() === 401) await giveToken(page, server);
}

/** Follows a link or presses a button, and waits for the page that it leads to. */
export async function press(within: Page | Locator, name: string | RegExp): Promise<void> {
  const page = "page" in within ? within.page() : within;
  const control = within.getByRole("link", { name }).or(within.getByRole("button", { name })).first();
  await Promise.all([page.waitForEvent("load"), control.click()]);
}

export async function assertShows(within: Page | Locator, ...texts: string[]): Promise<void> {
  const shown = await ("page" in within ? within : within.locator("main")).innerText();
  for (const text of texts) assert.ok(shown.includes(text), `${JSON.stringify(text)} is not in:\n${shown}`);
}

/** Clicks a button, and again once the server has taken the form but before its answer has reached the page. */
export async function clickTwiceSlowly(page: Page, button: Locator): Promise<void> {
  await button.click({ trial: true });
  const { x, y } = (await button.boundingBox()) ?? assert.fail("the button is not shown");
  let taken = (): void => undefined;
  const isTaken = new Promise<void>((resolve) => (taken = resolve));
  const secondClick = isTaken.then(() => page.mouse.click(x + 5, y + 5));
  await page.route("**", async (route) => {
    if (route.request().method() !== "POST") return route.continue();
    const response = await route.fetch({ maxRedirects: 0 });
    taken();
    await secondClick;
    // The browser has dropped the first request if it sent a second.
    await route.fulfill({ response }).catch(() => undefined);
  });
  await Promise.all([page.waitForEvent("load"), page.mouse.click(x + 5, y + 5)]);
  await page.unrouteAll({ behavior: "wait" });
}

/** With SCREENSHOTS naming a folder, saves the page there: light and wide, then dark and narrow. */
export async function photograph(page: Page, name: string): Promise<void> {
  for (const [colorScheme, width] of [["dark", 380], ["light", 1100]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 500 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width, `${name} is too wide`);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`), fullPage: true });
    }
  }
}

/** Photographs a page of the console in the other language, and then in its own again. */
export async function photographInBothLanguages(page: Page, name: string): Promise<void> {
  const own = (await page.locator("html").getAttribute("lang")) ?? "";
  for (const language of [own === "ko" ? "en" : "ko", own]) {
    await press(page.locator("nav.top"), language === "ko" ? "한국어" : "English");
    await photograph(page, `${language}-${name}`);
  }
}

export async function allow(page: Page, server: Server, access: string): Promise<void> {
  const pairing = server.run("connections", "pair", "--json");
  await page.getByRole("radio", { name: new RegExp(`^${access}`) }).check();
  await page.getByLabel("Pairing code").fill((JSON.parse(pairing) as { code: string }).code);
  await page.keyboard.press("Enter");
}

export async function signIn(test: TestContext, page: Page, server: Server, url: string): Promise<OAuthClientProvider> {
  const callback = createServer((_, response) => response.end("back")).listen(0, "127.0.0.1");
  await once(callback, "listening");
  test.after(() => callback.close().closeAllConnections());
  const redirectUrl = `http://127.0.0.1:${(callback.address() as AddressInfo).port}/back`;
  const kept: { client?: OAuthClientInformationMixed; tokens?: OAuthTokens; verifier?: string } = {};
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { client_name: "My chat", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier ?? "",
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: async (consent) => void (await page.goto(consent.href)),
  };
  await assert.rejects(connect(test, url, { authProvider }), /Unauthorized/);
  await allow(page, server, "Full");
  await page.waitForURL(`${redirectUrl}?*`);
  const authorizationCode = new URL(page.url()).searchParams.get("code") ?? "";
  assert.equal(await auth(authProvider, { serverUrl: url, authorizationCode }), "AUTHORIZED");
  return authProvider;
}

/** Runs the conformance suite's sign-in as that client, whose redirect is at `port`, and gives what the suite printed. */
export function conformAuthorization(test: TestContext, page: Page, server: Server & { publicUrl: string }, clientId: string, port: number): Promise<string> {
  return conform(test, ["authorization", "--url", server.publicUrl, "--client-id", clientId, "--port", String(port)], async (line) => {
    const consent = /https:\S+\/oauth\/authorize\?\S+/.exec(line)?.[0];
    if (consent) await page.goto(consent).then(() => allow(page, server, "Read"));
  });
}
