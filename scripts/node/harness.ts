// A server on a scratch workspace, and the official SDK's client on it.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
} from "@modelcontextprotocol/sdk/client/streamableHttp.js";

export const binary: string = process.env.ONPUTER ?? "onputer";

/** A command must not open the browser of whoever runs the tests. */
const WITHOUT_DESKTOP = { ...process.env, DISPLAY: "", WAYLAND_DISPLAY: "" };

export interface Server {
  origin: string;
  token: string;
  root: string;
  home: string;
  config: string;
  log(): string;
  /** Runs a command of onputer's, and gives its output. */
  run(...given: string[]): string;
  stop(): Promise<unknown>;
  /** On the same port, with these keys added to its config. */
  restart(keys?: Record<string, unknown>, ...flags: string[]): Promise<void>;
}

export function scratch(test: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "onputer-"));
  test.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The first of the folders is its `root`. */
export async function startServer(
  test: TestContext,
  flags: string[] = [],
  folders: string[] = ["my-app"],
  variables: Record<string, string> = {},
  program: string = binary,
): Promise<Server> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "onputer-")));
  const [roots, config] = [folders.map((folder) => join(home, folder)), join(home, "config.json")];
  for (const root of roots) mkdirSync(root, { recursive: true });
  let log = "";
  let stop = (): Promise<unknown> => Promise.resolve();
  const start = async (...given: string[]): Promise<string> => {
    const child = spawn(program, ["--config", config, ...given], { env: { ...process.env, TZ: "Asia/Seoul", ...variables } });
    const exited = once(child, "exit");
    child.stderr.on("data", (chunk: Buffer) => (log += chunk.toString()));
    stop = () => (child.kill(), exited);
    for await (const line of createInterface(child.stdout)) {
      const origin = /ready at (\S+)\/mcp/.exec(line)?.[1];
      if (origin) return origin;
    }
    throw new Error(`the server did not start: ${log}`);
  };
  test.after(async () => {
    await stop();
    rmSync(home, { recursive: true });
  });
  const origin = await start(...roots.flatMap((root) => ["--root", root]), "--port", "0", ...flags);
  const saved = (): Record<string, unknown> => JSON.parse(readFileSync(config, "utf8")) as Record<string, unknown>;
  return {
    origin,
    home,
    root: roots[0] ?? home,
    config,
    token: String(saved().token),
    log: () => log,
    run: (...given) => spawnSync(program, ["--config", config, ...given], { env: WITHOUT_DESKTOP }).stdout.toString(),
    stop: () => stop(),
    restart: async (keys = {}, ...given) => {
      await stop();
      writeFileSync(config, JSON.stringify({ ...saved(), ...keys }));
      await start("--port", new URL(origin).port, ...given);
    },
  };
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

export async function withStdioClient(program: StdioServerParameters, work: (client: Client) => Promise<void>): Promise<void> {
  const [client, faults] = [new Client({ name: "interop", version: "1" }), [] as Error[]];
  // A line of output that is not the protocol arrives here.
  client.onerror = (fault) => faults.push(fault);
  await client.connect(new StdioClientTransport(program));
  try {
    await work(client);
  } finally {
    await client.close();
  }
  assert.deepEqual(faults, []);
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

/** The like of that, where the answers are plain text. */
export async function doCompactJob(client: Client, workspace?: number): Promise<void> {
  const text = async (name: string, values: Record<string, unknown>, isError = false): Promise<string> => {
    const result = await client.callTool({ name, arguments: { workspace, ...values } });
    assert.deepEqual([result.isError, result.structuredContent], [isError, undefined], JSON.stringify(result.content));
    return (result.content as { text: string }[])[0].text;
  };
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "run_command"));
  const since = new Date().toISOString();
  await text("write_file", { path: "검사.sh", content: "echo 결과\n" });
  assert.match(await text("run_command", { command: "sh 검사.sh", wait_seconds: 45 }), /결과/);
  await text("undo_changes", { since });
  assert.match(await text("read_file", { path: "검사.sh" }, true), /검사\.sh/);
}
