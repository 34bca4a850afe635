// The wheel and the npm packages, installed from their files. No registry is asked for anything.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test, type TestContext } from "node:test";
import { bearer, binary, connect, doCompactJob, scratch, startServer, withStdioClient } from "./harness.ts";

const folder = mkdtempSync(join(tmpdir(), "onputer 패키지-"));
after(() => rmSync(folder, { recursive: true }));

function run(program: string, ...given: string[]): string {
  return execFileSync(program, given, { cwd: folder }).toString().trim();
}

run("strip", "-o", "onputer", binary);
const [target, version] = [run("rustc", "--print", "host-tuple"), run(binary, "--version").split(" ")[1]];
const packer = join(import.meta.dirname, "../registry_packages.py");
const [wheel, npmBinary, npmLauncher, serverJson] = run("python", packer, "onputer", target, version, folder, "--compression", "0").split("\n");

function installWithNpm(name: string, ...files: string[]): string {
  const prefix = join(folder, name);
  run("npm", "install", "--prefix", prefix, "--cache", join(folder, "cache"), "--offline", "--ignore-scripts", "--no-audit", ...files);
  return join(prefix, "node_modules/.bin/onputer");
}

const fromNpm = installWithNpm("npm", npmBinary, npmLauncher);

/** Over stdio, it is started as server.json tells a client to. */
async function assertServes(context: TestContext, program: string, registryType: string): Promise<void> {
  const server = await startServer(context, [], undefined, {}, program);
  await doCompactJob(await connect(context, `${server.origin}/compact/mcp`, bearer(server.token)));
  const { packages } = JSON.parse(readFileSync(serverJson, "utf8")) as { packages: { registryType: string; packageArguments: Record<string, string>[] }[] };
  const listed = packages.find((each) => each.registryType === registryType)?.packageArguments ?? [];
  const args = listed.flatMap((each) => (each.type === "named" ? [each.name, each.default ?? server.root] : [each.value]));
  await withStdioClient({ command: program, args, env: { ONPUTER_CONFIG: server.config } }, doCompactJob);
  assert.deepEqual(await server.stop(), [0, null]);
  await assert.rejects(fetch(`${server.origin}/health`));
}

test("the wheel serves calls over HTTP and stdio", async (context) => {
  run("python", "-m", "pip", "install", "--no-index", "--disable-pip-version-check", "--target", "wheel", wheel);
  await assertServes(context, join(folder, "wheel/bin/onputer"), "pypi");
});

test("the npm packages serve calls over HTTP and stdio", (context) => assertServes(context, fromNpm, "npm"));

test("npm's launcher ends with onputer's exit code", () => {
  const { status, stderr } = spawnSync(fromNpm, ["--no such flag"]);
  assert.equal(status, 1);
  assert.match(stderr.toString(), /unexpected argument '--no such flag'/);
});

test("Ctrl+C, which reaches both npm's launcher and onputer, ends them cleanly", async (context) => {
  const flags = ["--config", join(scratch(context), "config.json"), "--root", scratch(context), "--port", "0"];
  const launcher = spawn(fromNpm, flags, { detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const closed = once(launcher, "close");
  await once(launcher.stdout, "data");
  process.kill(-(launcher.pid ?? assert.fail("it did not start")), "SIGINT");
  assert.deepEqual(await closed, [0, null]);
});

test("npm's launcher says what is missing when its binary was left out", () => {
  const { status, stderr } = spawnSync(installWithNpm("bare", npmLauncher));
  assert.equal(status, 1);
  assert.match(stderr.toString(), /onputer-linux-\w+ is not installed/);
});
