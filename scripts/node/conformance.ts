import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { scratch } from "./harness.ts";

/** Runs the MCP conformance suite, which must pass with at least one check. `hear` gets each line that it prints. */
export async function conform(test: TestContext, flags: string[], hear?: (line: string) => Promise<void>): Promise<string> {
  const suite = join(import.meta.dirname, "node_modules/.bin/conformance");
  const child = spawn(suite, flags, { cwd: scratch(test), timeout: 60_000, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  let output = "";
  for await (const line of createInterface(child.stdout)) {
    output += `${line}\n`;
    await hear?.(line);
  }
  const summary = /(Passed: [1-9]\d*\/\d+|Total: [1-9]\d* passed), 0 failed.*/.exec(output);
  assert.ok((await exited)[0] === 0 && summary, output);
  test.diagnostic(summary[0]);
  return output;
}
