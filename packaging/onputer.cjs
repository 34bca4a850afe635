#!/usr/bin/env node
// Runs the binary in this platform's package, and ends as that does.
"use strict";

const { spawn } = require("node:child_process");

const isWindows = process.platform === "win32";
const platformPackage = `onputer-${process.platform}-${process.arch}`;

function findBinary() {
  try {
    return require.resolve(`${platformPackage}/bin/onputer${isWindows ? ".exe" : ""}`);
  } catch {
    console.error(
      `onputer: the package ${platformPackage} is not installed. Either optional dependencies were left out, so install ` +
        "onputer again with --include=optional, or there is no build for this system. On Linux, it needs glibc.",
    );
    process.exit(1);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });

// This process outlives a signal, so that the prompt comes back only when onputer has ended its commands. On Windows,
// the console has told onputer already, and `kill` would end it at once. Elsewhere, the signal may have come to this
// process alone, and onputer does not mind getting it twice.
/** @type {NodeJS.Signals[]} */
const signals = isWindows ? ["SIGINT", "SIGBREAK", "SIGHUP"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) {
  process.on(signal, () => {
    if (!isWindows) child.kill(signal);
  });
}

child.on("error", (error) => {
  console.error(`onputer: cannot start the program in ${platformPackage}: ${error.message}`);
  process.exit(1);
});

child.on("exit", (code, signal) => {
  process.exitCode = code ?? 1;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
