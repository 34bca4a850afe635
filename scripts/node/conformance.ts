import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { promisify } from "node:util";
import { scratch } from "./harness.ts";

/** Runs one scenario of the MCP conformance suite, which must pass with at least one check. */
export async function conform(test: TestContext, flags: string[], environment: NodeJS.ProcessEnv = {}): Promise<void> {
  const suite = join(import.meta.dirname, "node_modules/.bin/conformance");
  const options = { cwd: scratch(test), env: { ...process.env, ...environment }, timeout: 60_000 };
  const { stdout } = await promisify(execFile)(suite, flags, options).catch((error: { stdout: string; stderr: string }) =>
    assert.fail(error.stdout + error.stderr),
  );
  const summary = /Passed: [1-9]\d*\/\d+, 0 failed.*/.exec(stdout);
  assert.ok(summary, stdout);
  test.diagnostic(summary[0]);
}
