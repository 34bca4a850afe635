// nginx on loopback, standing in for a tunnel. `scripts/browser` makes its certificate and has Node trust it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { scratch, type Server, startServer } from "./harness.ts";

export const certificate: string = process.env.NODE_EXTRA_CA_CERTS ?? "";

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await new Promise((resolve) => listener.close(resolve));
  return port;
}

export async function startProxy(test: TestContext, port: number, upstream: string, directives: string): Promise<void> {
  const folder = scratch(test);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`);
  const config = `daemon off; master_process off; pid ${folder}/pid; events {}
    http { access_log off; ${paths.join(" ")}
      server { listen 127.0.0.1:${port} ssl; ssl_certificate ${certificate}; ssl_certificate_key ${certificate}.key;
        location / { proxy_pass ${upstream}; ${directives} } } }`;
  writeFileSync(join(folder, "nginx.conf"), config);
  const nginx = spawn("nginx", ["-e", join(folder, "log"), "-c", join(folder, "nginx.conf")], { stdio: "inherit" });
  test.after(() => nginx.kill());
  while (!(await fetch(`https://localhost:${port}/health`).catch(() => null))) {
    if (nginx.exitCode !== null) throw new Error("nginx did not start");
    await setTimeout(20);
  }
}

/** A server whose public URL is a proxy's. */
export async function startPublicServer(test: TestContext, folders?: string[], variables?: Record<string, string>): Promise<Server & { publicUrl: string }> {
  const port = await freePort();
  const publicUrl = `https://localhost:${port}`;
  const server = await startServer(test, ["--public-url", publicUrl], folders, variables);
  await startProxy(test, port, server.origin, "proxy_set_header Host $http_host;");
  return { ...server, publicUrl };
}
