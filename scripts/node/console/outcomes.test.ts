// What came of commands and calls: what is a failure and what is not, and how it is put to the owner.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { test } from "node:test";
import { assertShows, openConsole, openPage, photographInBothLanguages, press } from "../browser.ts";
import { startServer } from "../harness.ts";
import { startPublicServer } from "../proxy.ts";
import { registerApp } from "./app.ts";
import { newChat, write } from "./chat.ts";

const RED = "main :is(.failure, .failed, .last_failed, .bad):visible";

test("a command that passes in another folder has still failed", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context)];
  const chat = await newChat(context, server);
  write(server, { "fe/t.sh": "exit 1\n", "be/t.sh": "exit 0\n" });
  for (const cwd of ["fe", "be"]) await chat.run("sh t.sh", { cwd });
  await openConsole(page, server);
  await assertShows(page.locator(".failure"), "sh t.sh · in fe", "Exit code 1");
  await assertShows(page, "sh t.sh · in be");
  await photographInBothLanguages(page, "two-folders");
  write(server, { "fe/t.sh": "exit 0\n" });
  await chat.run("sh t.sh", { cwd: "fe" });
  await page.reload();
  await assertShows(page, "Failed, then passed");
});

test("a timeout, the start of a sign-in and the owner's own Deny are not failures", async (context) => {
  const [server, page] = [await startPublicServer(context), await openPage(context)];
  const [chat, guarded] = [await newChat(context, server), await newChat(context, server, "Guarded", "guarded")];
  await chat.run("echo Serving; sleep 600", { timeout_seconds: 1 });
  const { task_id } = await guarded.call("start_task", { title: "Publish" });
  const denied = guarded.refused("run_command", { task_id, command: "git push", unconfined: true, wait_seconds: 45 });
  await openConsole(page, server);
  await press(page, "Deny");
  assert.equal((await denied).code, "approval_denied");
  await page.reload();
  await assertShows(page, "Timed out", "You denied");
  await photographInBothLanguages(page, "no-failures");

  assert.equal((await fetch(`${server.publicUrl}/compact/mcp`, { method: "POST", body: "{}" })).status, 401);
  await page.goto((await registerApp(context, server, "Claude")).begin());
  await press(page, /^(Deny|Cancel|Decline)/);
  for (const path of ["", "/tasks", `/tasks/${String(task_id)}`, "/setup"]) {
    await openConsole(page, server, path);
    assert.deepEqual(await page.locator(RED).allInnerTexts(), [], path);
    assert.doesNotMatch(await page.locator("main").innerText(), /refused or failed/);
  }
});

test("a Korean page tells the owner of refusals and warnings in Korean", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context, { locale: "ko-KR" })];
  const chat = await newChat(context, server);
  write(server, { "글.txt": "한글 문서입니다\n", "깨진.pdf": "%PDF-1.7\n" });
  const { task_id } = await chat.call("start_task", { title: "정리" });
  await chat.refused("read_file", { task_id, path: ".env" });
  await chat.run("iconv -t cp949 글.txt > 임시; mv 임시 글.txt; echo 1 >> 깨진.pdf", { task_id });
  for (const tool of ["list_changes", "inspect_project", "list_processes"]) await chat.call(tool, { task_id });
  await chat.call("undo_changes", { task_id, target_task_id: task_id, dry_run: true });
  await fetch(`${server.origin}/mcp`, { method: "POST", headers: { authorization: "Bearer wrong" } });
  const assertKorean = async (name: string, ...texts: string[]): Promise<void> => {
    await assertShows(page, ...texts);
    assert.doesNotMatch(await page.locator("main").innerText(), /[a-z]_[a-z]|\b(the|is|was|preview)\b/);
    await photographInBothLanguages(page, name);
  };
  await openConsole(page, server, `/tasks/${String(task_id)}`);
  await assertKorean("korean-task", "프로젝트 살펴보기", "문서가 손상되어");
  await press(page, /\.env/);
  await assertKorean("refused-call", "비공개 파일에 접근하려 해서 막았습니다");
  await openConsole(page, server, `/tasks/${String(task_id)}`);
  await press(page, /iconv/);
  await assertKorean("warned-call", "채팅에 경고했습니다");
  await fetch(`${server.origin}/console/sign-in?code=spent`);
  await openConsole(page, server, "/setup");
  await assertKorean("refusals", "토큰이 없거나 틀렸거나 만료된 요청입니다", "이미 쓴 링크로 콘솔에");
});

test("a Korean page says in Korean what keeps an undo from its work", async (context) => {
  const [server, page] = [await startServer(context), await openPage(context, { locale: "ko-KR" })];
  const chat = await newChat(context, server);
  write(server, { "장부.txt": "하나\n" });
  await chat.edit("장부.txt", "하나", "둘");
  await openConsole(page, server);
  await press(page, "되돌리기…");
  renameSync(server.root, `${server.root}-unplugged`);
  await press(page, "파일 1개 되돌리기");
  await assertShows(page, "드라이브를 연결");
  assert.doesNotMatch(await page.locator("main").innerText(), /\b(the|is|not)\b/);
  await photographInBothLanguages(page, "obstacle");
  await page.getByText("자세히 (영어)").click();
  await assertShows(page, "does not exist");
});
