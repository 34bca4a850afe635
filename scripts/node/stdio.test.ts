// The official SDK over stdio, and the Claude Desktop bundle.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { getMcpConfigForManifest, type McpbManifestAny } from "@anthropic-ai/mcpb";
import { binary, call, doCompactJob, doJob, scratch, startServer, withStdioClient } from "./harness.ts";

test("the SDK does a job over stdio, in JSON and in plain text", async (context) => {
  const server = await startServer(context);
  const stdio = (...flags: string[]) => ({ command: binary, args: ["--config", server.config, "stdio", ...flags] });
  await withStdioClient(stdio("--json"), async (first) => {
    await doJob(first);
    await withStdioClient(stdio(), doCompactJob);
    assert.equal((await call(first, "server_status")).access, "guarded");
  });
});

test("the bundle is valid for each system, and its command serves a call from where it is unpacked", async (context) => {
  const home = realpathSync(scratch(context));
  const mcpb = (...given: string[]) => execFileSync(join(import.meta.dirname, "node_modules/.bin/mcpb"), given).toString();
  const unpack = (program: string, target: string): string => {
    const [bundle, folder] = [join(home, `${target}.mcpb`), join(home, `확장 ${target}`)];
    execFileSync(join(import.meta.dirname, "../bundle"), [program, target, bundle]);
    mcpb("unpack", bundle, folder);
    assert.match(mcpb("validate", join(folder, "manifest.json")), /passes/);
    return folder;
  };
  const [stripped, empty] = [join(home, "stripped"), join(home, "empty")];
  writeFileSync(empty, "");
  assert.ok(existsSync(join(unpack(empty, "x86_64-pc-windows-msvc"), "server/onputer.exe")));
  assert.ok(existsSync(join(unpack(empty, "x86_64-apple-darwin"), "server/onputer")));
  execFileSync("strip", ["-o", stripped, binary]);
  const extensionPath = unpack(stripped, "x86_64-unknown-linux-gnu");
  chmodSync(join(extensionPath, "server/onputer"), 0o600);

  const folders = ["내 문서", "my app"].map((name) => join(home, name));
  for (const folder of [...folders, join(home, ".onputer")]) mkdirSync(folder);
  // The default port may be another program's.
  writeFileSync(join(home, ".onputer/config.json"), JSON.stringify({ roots: [home], port: 0 }));
  const manifest = JSON.parse(readFileSync(join(extensionPath, "manifest.json"), "utf8")) as McpbManifestAny;
  const options = { manifest, extensionPath, systemDirs: { HOME: home }, pathSeparator: "/" };
  assert.equal(await getMcpConfigForManifest({ ...options, userConfig: {} }), undefined);
  const program = await getMcpConfigForManifest({ ...options, userConfig: { folders, access: "Full" } });
  assert.ok(program);
  await withStdioClient({ ...program, env: { ...program.env, HOME: home } }, async (client) => {
    const { content } = await client.callTool({ name: "list_workspaces" });
    assert.deepEqual(content, [{ type: "text", text: `workspace 1: ${folders[0]}\nworkspace 2: ${folders[1]}` }]);
    await doCompactJob(client, 2);
  });
  // It waits for the server to end, before its folder is removed.
  execFileSync("flock", ["--timeout", "60", join(home, ".onputer/history/.lock"), "true"]);
});
