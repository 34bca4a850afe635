// Headless Chromium, and the SDK's OAuth client signing in through it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { auth, type OAuthClientProvider } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { chromium, type Page } from "playwright-core";
import { binary, connect, type Server } from "./harness.ts";

/** The test fails if a page throws, opens a dialog, breaks its security policy or asks another host for anything. */
export async function openPage(test: TestContext): Promise<Page> {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ ignoreHTTPSErrors: true, permissions: ["clipboard-read", "clipboard-write"] });
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  page.on("request", (request) => /^https?:\/\/(?!localhost:|127\.0\.0\.1:)/.test(request.url()) && faults.push(request.url()));
  test.after(async () => {
    await browser.close();
    assert.deepEqual(faults, []);
  });
  return page;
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

export async function allow(page: Page, server: Server, access: string): Promise<void> {
  const pairing = execFileSync(binary, ["--config", server.config, "connections", "pair", "--json"]).toString();
  await page.getByRole("radio", { name: access }).check();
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
  await photograph(page, "consent");
  await allow(page, server, "Full");
  await page.waitForURL(`${redirectUrl}?*`);
  const authorizationCode = new URL(page.url()).searchParams.get("code") ?? "";
  assert.equal(await auth(authProvider, { serverUrl: url, authorizationCode }), "AUTHORIZED");
  return authProvider;
}
