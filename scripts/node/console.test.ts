import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openPage, photograph, signIn } from "./browser.ts";
import { call, connect } from "./harness.ts";
import { startPublicServer } from "./proxy.ts";

const BEFORE = 'def total(items):\n    """장바구니 합계."""\n    return sum(item.price for item in items)\n';

test("the owner reads a diff, undoes it, watches and stops a command, and revokes the connection", async (context) => {
  const [server, page] = [await startPublicServer(context), await openPage(context)];
  const visit = async (tab: string, name: string): Promise<void> => {
    await page.getByRole("navigation").getByRole("link", { name: tab, exact: true }).click();
    await page.getByRole("heading", { name: tab, exact: true }).waitFor();
    await photograph(page, name);
  };
  assert.equal((await page.goto(`${server.origin}/console`))?.status(), 401);
  await photograph(page, "sign-in");
  await page.getByLabel("Token").fill(server.token);
  await page.keyboard.press("Enter");
  for (const tab of ["Overview", "Tasks", "Connections"]) await visit(tab, `empty-${tab}`);

  const url = `${server.publicUrl}/mcp`;
  const authProvider = await signIn(context, page, server, url);
  const client = await connect(context, url, { authProvider });
  const [cart, feed] = [join(server.root, "cart.py"), join(server.root, "feed")];
  writeFileSync(cart, BEFORE);
  writeFileSync(feed, "first\n");
  const { task_id } = await call(client, "start_task", { title: "Count the quantity in the cart's total" });
  const { sha256 } = await call(client, "read_file", { task_id, path: "cart.py" });
  const check = { task_id, command: "grep -n quantity cart.py", wait_seconds: 45 };
  await call(client, "run_command", check);
  const edit = { old_text: "item.price", new_text: "item.price * item.quantity", expected_hash: sha256 };
  await call(client, "edit_file", { task_id, path: "cart.py", ...edit });
  await call(client, "run_command", check);
  await call(client, "finish_task", { task_id, summary: "The total now multiplies by the quantity." });
  const { process_id } = await call(client, "run_command", { command: "tail -f feed", wait_seconds: 0 });

  await page.goto(`${server.origin}/console`);
  await photograph(page, "overview");
  await page.getByRole("button", { name: "Show secrets" }).click();
  await page.getByRole("button", { name: "Copy Bearer token" }).click();
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate("navigator.clipboard.readText()"), server.token);
  await visit("Tasks", "tasks");
  await page.getByRole("link", { name: "Count the quantity" }).click();
  assert.match(await page.locator("ins").innerText(), /item\.price \* item\.quantity/);
  await page.getByText("장바구니 합계").waitFor();
  await photograph(page, "task");
  await page.getByRole("button", { name: "Undo this call" }).click();
  await page.getByText("Nothing has changed yet").waitFor();
  await photograph(page, "undo");
  assert.notEqual(readFileSync(cart, "utf8"), BEFORE);
  await page.getByRole("button", { name: "Undo 1 file" }).click();
  await page.getByRole("heading", { name: "Undone" }).waitFor();
  assert.equal(readFileSync(cart, "utf8"), BEFORE);

  await visit("Overview", "overview-later");
  await page.getByRole("link", { name: "tail -f feed", exact: true }).click();
  await page.getByLabel("Output").getByText("first").waitFor();
  appendFileSync(feed, "둘째 <img src=x onerror=alert(1)>\n");
  await page.getByLabel("Output").getByText("둘째 <img src=x onerror=alert(1)>").waitFor();
  await photograph(page, "process");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("stopped", { exact: true }).waitFor();
  assert.equal((await call(client, "read_process", { process_id })).state, "stopped");

  await visit("Connections", "connections");
  await page.getByRole("button", { name: "New pairing code" }).click();
  await page.getByText(/^\w{4}-\w{4}$/).waitFor();
  await photograph(page, "pairing");
  await page.getByRole("button", { name: "Revoke" }).click();
  await page.getByText("No chat has signed in").waitFor();
  await assert.rejects(call(client, "server_status"), /revoked/);
});
