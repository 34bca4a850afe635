// A server on a scratch workspace, and the official SDK's client on it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
} from "@modelcontextprotocol/sdk/client/streamableHttp.js";

export const binary: string = process.env.ONPUTER ?? "onputer";

export interface Server {
  origin: string;
  token: string;
  root: string;
  config: string;
}

export function scratch(test: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "onputer-"));
  test.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function startServer(test: TestContext, ...flags: string[]): Promise<Server> {
  const home = mkdtempSync(join(tmpdir(), "onputer-"));
  const [root, config] = [join(home, "my-app"), join(home, "config.json")];
  mkdirSync(root);
  const child = spawn(binary, ["--config", config, "--root", root, "--port", "0", ...flags]);
  const exited = once(child, "exit");
  let log = "";
  child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
  test.after(async () => {
    child.kill();
    await exited;
    rmSync(home, { recursive: true });
  });
  for await (const line of createInterface(child.stdout)) {
    const origin = /ready at (\S+)\/mcp/.exec(line)?.[1];
    if (origin) {
      return { origin, root, config, token: (JSON.parse(readFileSync(config, "utf8")) as { token: string }).token };
    }
  }
  throw new Error(`the server did not start: ${log}`);
}

export async function connect(
  test: TestContext,
  url: string,
  options?: StreamableHTTPClientTransportOptions,
): Promise<Client> {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  test.after(() => client.close());
  return client;
}

export function bearer(token: string): StreamableHTTPClientTransportOptions {
  return { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
}

export async function call(
  client: Client,
  name: string,
  values: Record<string, unknown> = {},
): Promise<Record<string, unknown>> {
  const result = await client.callTool({ name, arguments: values });
  assert.equal(result.isError, false, JSON.stringify(result.content));
  return result.structuredContent as Record<string, unknown>;
}

/** Writes a script, sees it fail, mends it, sees it pass, and takes it all back. */
export async function doJob(client: Client): Promise<void> {
  const { task_id } = await call(client, "start_task", { title: "검사" });
  const path = "검사.sh";
  const { sha256 } = await call(client, "write_file", { task_id, path, content: "echo 결과\nexit 1\n" });
  const run = () => call(client, "run_command", { task_id, command: `sh ${path}`, wait_seconds: 45 });
  assert.partialDeepStrictEqual(await run(), { exit_code: 1, output: "결과\n" });
  await call(client, "edit_file", { task_id, path, old_text: "exit 1", new_text: "exit 0", expected_hash: sha256 });
  assert.equal((await run()).exit_code, 0);
  await call(client, "undo_changes", { target_task_id: task_id });
  const missing = await client.callTool({ name: "read_file", arguments: { path } });
  assert.partialDeepStrictEqual(missing, { isError: true, structuredContent: { error: { code: "not_found" } } });
  assert.equal((await call(client, "finish_task", { task_id })).operation_count, 4);
}
