// A chat's side of an OAuth sign-in.

import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import type { Page } from "playwright-core";
import { assertShows, press } from "../browser.ts";
import type { Server } from "../harness.ts";

const VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";

export interface App {
  /** The consent page of a new request. */
  begin(): string;
  /** What came back for each request: an access token, or an error. */
  answers: string[];
}

type PublicServer = Server & { publicUrl: string };

async function post(server: PublicServer, path: string, body: string | URLSearchParams): Promise<Record<string, string>> {
  return (await fetch(`${server.publicUrl}/oauth/${path}`, { method: "POST", body })).json() as Promise<Record<string, string>>;
}

export function registerApp(test: TestContext, server: PublicServer, name: string): Promise<App> {
  return startApp(test, server, async (redirectUri) => {
    const redirect_uris = ["cursor://anysphere.cursor-mcp/oauth/callback", redirectUri];
    return (await post(server, "register", JSON.stringify({ client_name: name, redirect_uris }))).client_id;
  });
}

/** `identify` gives the app's client id. */
export async function startApp(test: TestContext, server: PublicServer, identify: (redirectUri: string) => Promise<string>): Promise<App> {
  const answers: string[] = [];
  const callback = createServer((request, response) => {
    const given = new URL(request.url ?? "", "http://chat").searchParams;
    const [code, error] = [given.get("code"), given.get("error")];
    const form = { client_id, redirect_uri, grant_type: "authorization_code", code: code ?? "", code_verifier: VERIFIER };
    const outcome = code === null ? Promise.resolve({ error }) : post(server, "token", new URLSearchParams(form));
    void outcome.then((tokens: Record<string, string | null>) => {
      const answer = tokens.access_token ?? tokens.error;
      if (answer) answers.push(answer);
      response.setHeader("content-type", "text/html").end("<main>back in the chat</main>");
    });
  }).listen(0, "127.0.0.1");
  await once(callback, "listening");
  test.after(() => callback.close().closeAllConnections());
  const redirect_uri = `http://127.0.0.1:${(callback.address() as AddressInfo).port}/back`;
  const client_id = await identify(redirect_uri);
  const code_challenge = createHash("sha256").update(VERIFIER).digest("base64url");
  const request = { client_id, redirect_uri, response_type: "code", code_challenge, code_challenge_method: "S256" };
  const begin = (): string => `${server.publicUrl}/oauth/authorize?${new URLSearchParams({ ...request, state: randomUUID() }).toString()}`;
  return { begin, answers };
}

/** Each connection's name and access. */
export function listed(server: Server): string[] {
  const { connections } = JSON.parse(server.run("connections", "list", "--json")) as { connections: Record<string, string>[] };
  return connections.map(({ name, access }) => `${name} ${access}`);
}

export function pairingCode(server: Server): string {
  return (JSON.parse(server.run("connections", "pair", "--json")) as { code: string }).code;
}

/** Signs in from start to end, with every folder, and gives the access token. */
export async function connectApp(page: Page, server: Server, app: App, access: string): Promise<string> {
  await page.goto(app.begin());
  await page.locator(`[name=access][value=${access}]`).check();
  for (const folder of await page.getByRole("checkbox").all()) await folder.check();
  await page.locator("#code").fill(pairingCode(server));
  await press(page, /^(Allow|허용)$/);
  await assertShows(page, "back in the chat");
  return app.answers.at(-1) ?? "";
}
