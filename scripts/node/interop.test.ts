import assert from "node:assert/strict";
import { test } from "node:test";
import { conform } from "./conformance.ts";
import { bearer, connect, doCompactJob, doJob, startServer } from "./harness.ts";

test("the SDK does a job with the token in a header", async (context) => {
  const { origin, token } = await startServer(context);
  const client = await connect(context, `${origin}/mcp`, bearer(token));
  assert.equal(client.getServerVersion()?.name, "onputer");
  assert.equal((await client.listTools()).tools[0].name, "server_status");
  await assert.rejects(client.callTool({ name: "nothing" }), { code: -32602 });
  await assert.rejects(connect(context, `${origin}/mcp`, bearer("wrong")), { code: 401 });
  await doJob(client);
});

test("the SDK does a job through the token URL", async (context) => {
  const { origin, token } = await startServer(context);
  await doJob(await connect(context, `${origin}/mcp/${token}`));
});

test("the SDK does a job on the compact route", async (context) => {
  const { origin, token } = await startServer(context);
  await doCompactJob(await connect(context, `${origin}/compact/mcp`, bearer(token)));
});

for (const [scenario, ...flags] of [
  ["server-initialize"],
  ["ping"],
  ["tools-list"],
  ["dns-rebinding-protection"],
  ["tools-list", "--spec-version", "2026-07-28"],
  ["http-header-validation", "--spec-version", "2026-07-28"],
]) {
  test(`conformance: ${[scenario, ...flags].join(" ")}`, async (context) => {
    const { origin, token } = await startServer(context);
    await conform(context, ["server", "--url", `${origin}/mcp/${token}`, "--scenario", scenario, ...flags]);
  });
}
