import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { assertShows, conformAuthorization, openPage, press, signIn } from "./browser.ts";
import { registerApp } from "./console/app.ts";
import { bearer, binary, call, connect, doJob, type Server, startServer } from "./harness.ts";
import { certificate, freePort, startProxy, startPublicServer } from "./proxy.ts";

function doctor(server: Server): Promise<string> {
  const env = { ...process.env, SSL_CERT_FILE: certificate };
  return new Promise((resolve) => execFile(binary, ["--config", server.config, "doctor"], { env }, (_, out) => resolve(out)));
}

test("the SDK does a job through an HTTPS proxy, by header and by token URL", async (context) => {
  const server = await startPublicServer(context);
  await doJob(await connect(context, `${server.publicUrl}/mcp`, bearer(server.token)));
  await doJob(await connect(context, `${server.publicUrl}/mcp/${server.token}`));
  assert.match(await doctor(server), /ok +tunnel[^]*Everything works/);
});

test("doctor tells a dead tunnel from a refused Host from a bad token", async (context) => {
  for (const [isDead, directives, expected] of [
    [true, "", /FAIL +tunnel +the tunnel is dead.*502/],
    [false, "proxy_set_header Host other.example;", /FAIL +tunnel .*refuses the Host.*other\.example/],
    [false, 'proxy_set_header Authorization "";', /FAIL +tunnel .*refuses the token/],
  ] as const) {
    const port = await freePort();
    const server = await startServer(context, ["--public-url", `https://localhost:${port}`]);
    await startProxy(context, port, isDead ? `http://unix:${server.root}/nobody` : server.origin, directives);
    assert.match(await doctor(server), expected);
  }
});

test("the SDK discovers, registers, authorizes in Chromium, works and refreshes", async (context) => {
  const server = await startPublicServer(context);
  const url = `${server.publicUrl}/mcp`;
  const authProvider = await signIn(context, await openPage(context), server, url);
  const client = await connect(context, url, { authProvider });
  await doJob(client);
  const first = await authProvider.tokens();
  assert.ok(first);
  await authProvider.saveTokens({ ...first, access_token: "expired" });
  assert.equal((await call(client, "server_status")).access, "full");
  assert.notEqual((await authProvider.tokens())?.refresh_token, first.refresh_token);
});

test("the choices on a consent page outlast a mistyped code, a reload and a switch of language", async (context) => {
  const [server, page] = [await startPublicServer(context, ["shop", "diary"]), await openPage(context)];
  const ticked = () => page.locator(":checked").evaluateAll((all) => all.map((each) => each.closest("label")?.innerText.split(/\s/)[0]));
  const app = await registerApp(context, server, "My chat");
  await page.goto(app.begin());
  await page.getByRole("radio", { name: /^Write/ }).check();
  await page.getByRole("checkbox", { name: "shop" }).check();
  await page.getByLabel("Pairing code").fill("AAAA-AAAA");
  await press(page, /^Allow$/);
  await assertShows(page, "not the pairing code");
  assert.deepEqual(await ticked(), ["Write", "shop"]);
  await page.reload();
  assert.deepEqual(await ticked(), ["Write", "shop"]);
  await press(page, "한국어");
  assert.deepEqual(await ticked(), ["쓰기", "shop"]);
  // Another sign-in starts afresh.
  await page.goto(app.begin());
  assert.deepEqual(await ticked(), ["읽기"]);
});

test("conformance: authorization", async (context) => {
  const [server, page, port] = [await startPublicServer(context), await openPage(context), await freePort()];
  const body = JSON.stringify({ redirect_uris: [`http://127.0.0.1:${port}/callback`] });
  const registered = await fetch(`${server.publicUrl}/oauth/register`, { method: "POST", body });
  const { client_id } = (await registered.json()) as { client_id: string };
  await conformAuthorization(context, page, server, client_id, port);
});
