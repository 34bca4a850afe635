// Client ID metadata documents, from a stand-in on loopback. Only its port counts as a public address.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { allow, assertShows, conformAuthorization, openPage, press } from "../browser.ts";
import type { Server } from "../harness.ts";
import { certificate, freePort, startPublicServer } from "../proxy.ts";
import { connectApp, listed, pairingCode, startApp } from "./app.ts";
import { chatWith } from "./chat.ts";

interface StandIn {
  origin: string;
  answers: Map<string, (response: ServerResponse) => unknown>;
  connectionCount(): number;
}

async function startStandIn(context: TestContext): Promise<StandIn> {
  const answers: StandIn["answers"] = new Map();
  const keys = { cert: readFileSync(certificate), key: readFileSync(`${certificate}.key`) };
  const standIn = createServer(keys, (request, response) => answers.get(request.url ?? "")?.(response));
  let count = 0;
  standIn.on("connection", () => count++).listen(0, "127.0.0.1");
  await once(standIn, "listening");
  context.after(() => standIn.close().closeAllConnections());
  return { origin: `https://localhost:${(standIn.address() as AddressInfo).port}`, answers, connectionCount: () => count };
}

/** A server, and a stand-in that it takes for public and whose certificate it trusts. */
async function startBoth(context: TestContext, folders?: string[]): Promise<{ standIn: StandIn; server: Server & { publicUrl: string } }> {
  const standIn = await startStandIn(context);
  const variables = { SSL_CERT_FILE: certificate, ONPUTER_TEST_FAULT_PUBLIC_PORT: new URL(standIn.origin).port };
  return { standIn, server: await startPublicServer(context, folders, variables) };
}

function documentOf(client_id: string, redirect = "http://127.0.0.1/back"): string {
  return JSON.stringify({ client_id, client_name: "My chat", redirect_uris: [redirect], token_endpoint_auth_method: "none" });
}

function publish(standIn: StandIn, path: string, redirect?: string): string {
  standIn.answers.set(path, (response) => response.end(documentOf(standIn.origin + path, redirect)));
  return standIn.origin + path;
}

test("an app's document is fetched once, and its public id neither shows nor gives anyone's access", async (context) => {
  const [{ standIn, server }, page] = [await startBoth(context, ["shop", "diary"]), await openPage(context)];
  const id = publish(standIn, "/client.json");
  const app = await startApp(context, server, () => Promise.resolve(id));
  const first = await chatWith(context, server, await connectApp(page, server, app, "full"));
  const { task_id } = await first.call("start_task", { title: "Open" });

  await page.goto(app.begin());
  await assertShows(page, "described by localhost", "was connected before");
  await page.getByRole("radio", { name: /^Make a new/ }).check();
  assert.deepEqual(await page.locator(":checked").evaluateAll((all) => all.map((each) => each.getAttribute("value"))), ["false", "read"]);
  await page.getByRole("checkbox", { name: "diary" }).check();
  await allow(page, server, "Read");
  await page.getByText("back in the chat").waitFor();
  assert.deepEqual(listed(server), ["My chat full", "My chat read"]);
  await first.call("server_status");

  await page.goto(app.begin());
  await page.getByLabel("Pairing code").fill(pairingCode(server));
  await press(page, "Continue");
  await assertShows(page, "will be signed out");
  await page.getByRole("radio", { name: /Full/ }).check();
  await press(page, "Allow");
  await (await chatWith(context, server, app.answers[2] ?? "")).call("finish_task", { task_id });
  await assert.rejects(first.call("server_status"), /revoked/);
  assert.deepEqual([listed(server), standIn.connectionCount()], [["My chat full", "My chat read"], 1]);
});

test("a document that is private, redirects, stalls, lies or grows lets nobody in, and is not cached", async (context) => {
  const [{ standIn, server }, privateHost] = [await startBoth(context), await startStandIn(context)];
  const ask = async (client_id: string): Promise<string> => {
    const query = new URLSearchParams({ client_id, redirect_uri: "http://127.0.0.1/back", response_type: "code", code_challenge: "a".repeat(43), code_challenge_method: "S256" });
    const response = await fetch(`${server.publicUrl}/oauth/authorize?${query.toString()}`, { redirect: "manual" });
    return `${response.status} ${await response.text()}`;
  };
  const grow = (response: ServerResponse): void => void response.write(" ".repeat(1024), (error) => error ?? grow(response));
  const cases: [string, (response: ServerResponse) => unknown, string][] = [
    ["/redirects", (response) => response.writeHead(302, { location: publish(privateHost, "/moved") }).end(), "status 302"],
    ["/stalls", () => undefined, "did not come in time"],
    ["/stalls-midway", (response) => response.write("{"), "did not come in time"],
    ["/lies", (response) => response.end(documentOf(`${standIn.origin}/other`)), "not its own URL"],
    ["/elsewhere", (response) => response.end(documentOf(`${standIn.origin}/elsewhere`, "https://localhost/back")), "redirect_uri is not"],
    ["/page", (response) => response.end("<html>"), "not a JSON object"],
    ["/grows", grow, "over 5120 bytes"],
  ];
  for (const [path, answer] of cases) standIn.answers.set(path, answer);
  await Promise.all(cases.map(async ([path, , expected]) => assert.match(await ask(standIn.origin + path), new RegExp(`^400 [^]*${expected}`))));
  for (const host of ["localhost", "127.0.0.1"]) {
    assert.match(await ask(publish(privateHost, "/client.json").replace("localhost", host)), /^400 [^]*from a public address/);
  }
  assert.equal(privateHost.connectionCount(), 0);
  assert.match(await ask(publish(standIn, "/lies")), /^200 /);
});

test("conformance: authorization, with a metadata document", async (context) => {
  const [{ standIn, server }, page, port] = [await startBoth(context), await openPage(context), await freePort()];
  const id = publish(standIn, "/client.json", `http://127.0.0.1:${port}/callback`);
  // The second check of the server's metadata is that it offers documents, and would otherwise only warn.
  assert.match(await conformAuthorization(context, page, server, id, port), /metadata-endpoint: 2 passed/);
});
