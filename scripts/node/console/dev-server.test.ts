// A page that a sandboxed command serves, in a browser that is signed in to the console.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { openConsole, openPage } from "../browser.ts";
import { type Server, startServer } from "../harness.ts";
import { type Chat, newChat, read, write } from "./chat.ts";

/** Notes each request's cookies in `seen`, and redirects to what follows `?to=`. */
const WEB_SERVER = `
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("seen", "a") as seen: print(self.path, self.headers.get("Cookie", ""), file=seen)
        target = self.path.partition("?to=")[2]
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<h1>The app</h1>")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"Serving on {server.server_port}.", flush=True)
server.serve_forever()
`;

interface Scene {
  server: Server;
  chat: Chat;
  consolePage: Page;
  /** Another tab of the same browser. */
  tab: Page;
  port: string;
  /** Where the port is opened, if the command is sandboxed. */
  url: string;
}

async function serve(context: TestContext, access: string): Promise<Scene> {
  const [server, consolePage] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server, "My chat", access);
  write(server, { "serve.py": WEB_SERVER });
  const started = await chat.run("python3 serve.py", { wait_for: "Serving on" });
  assert.equal(started.sandboxed, access === "guarded");
  const port = /Serving on (\d+)/.exec(String(started.output))?.[1] ?? "";
  const url = (started.ports as { url: string }[] | undefined)?.[0]?.url ?? "";
  await openConsole(consolePage, server);
  return { server, chat, consolePage, tab: await consolePage.context().newPage(), port, url };
}

test("a plain server on 127.0.0.1 is sent the console's cookie", async (context) => {
  const { server, tab, port } = await serve(context, "full");
  await tab.goto(`http://127.0.0.1:${port}/console`);
  assert.match(read(server, "seen").join(), /^\/console .*onputer_console_/m);
});

test("a sandboxed server is never sent the console's cookie", async (context) => {
  const { server, consolePage, tab, port, url } = await serve(context, "guarded");
  const opening = consolePage.context().waitForEvent("page");
  await consolePage.locator(`a[href="${url}"]`).click({ modifiers: ["Control"] });
  await (await opening).getByText("The app").waitFor();
  await tab.goto(`${url}/console`);
  assert.equal(await tab.evaluate("document.cookie"), "");
  for (const host of ["127.0.0.1", "localhost"]) {
    const redirected = await tab.context().newPage();
    await assert.rejects(redirected.goto(`${url}/?to=http://${host}:${port}/console`), /ERR_CONNECTION_REFUSED/);
  }
  const seen = read(server, "seen").join();
  assert.match(seen, /^\/console $/m);
  assert.doesNotMatch(seen, /onputer/);
});

test("a sandboxed server's page can neither read the console nor answer a request", async (context) => {
  const { server, chat, consolePage, tab, url } = await serve(context, "guarded");
  const ask = () => chat.refused("run_command", { command: "true", unconfined: true, wait_seconds: 0 });
  await ask();
  await consolePage.reload();
  // The page is even given the form's own secret, and the same request from the console's own page is the control.
  const form = consolePage.locator("form:has([value=once])");
  const action = JSON.stringify(`${server.origin}${await form.getAttribute("action")}`);
  const fields = { answer: "once", csrf: await form.locator("[name=csrf]").inputValue() };
  const post = `fetch(${action}, { method: "POST", mode: "no-cors", credentials: "include", body: new URLSearchParams(${JSON.stringify(fields)}) })`;
  const approvals = JSON.stringify(`${server.origin}/console/approvals`);
  await tab.goto(url);

  await assert.rejects(tab.evaluate(`fetch(${approvals}, { credentials: "include" })`), /Failed to fetch/);
  await tab.evaluate(`${post}.catch(() => null)`);

  await tab.evaluate(`new Promise((onload) => document.body.append(Object.assign(document.createElement("iframe"), { src: ${approvals}, onload })))`);
  await tab.frameLocator("iframe").getByText("another site tried to frame").waitFor();

  const [popup] = await Promise.all([tab.waitForEvent("popup"), tab.evaluate(`void (window.opened = open(${approvals}))`)]);
  await popup.locator("#token").waitFor();
  await assert.rejects(tab.evaluate("opened.document.title"), /SecurityError/);

  const inputs = Object.entries(fields).map(([name, value]) => `<input name="${name}" value="${value}">`);
  await tab.setContent(`<form method="post" action=${action}>${inputs.join("")}<button>Send</button></form>`);
  const [refusal] = await Promise.all([tab.waitForResponse(`${server.origin}/**`), tab.getByRole("button").click()]);
  assert.equal(refusal.status(), 403);
  assert.equal((await ask()).code, "approval_pending");

  await consolePage.evaluate(post);
  assert.equal((await chat.run("true", { unconfined: true })).approved, true);
});
