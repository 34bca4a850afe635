"""What whole jobs cost a model, in calls and bytes: on the first release's `/mcp`, and on today's compact route.

Each job is written once, and each way does its steps with the fewest and narrowest calls that it has. A hash or a fact
may be used only after a result has shown it, and both ways must leave the same files.
"""

import hashlib
import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from client import Client, Json, message, scratch, serve_in
from measure import row, table
from undo import git, tree

PYTEST = "PYTHONPATH=src PYTHONDONTWRITEBYTECODE=1 pytest -q -p no:cacheprovider --tb=short"
Part = tuple[str, int, int]


@dataclass
class Cost:
    calls: int = 0
    sent: int = 0
    # A client that drops `structuredContent` shows the model only this.
    text: int = 0

    def add(self, other: "Cost") -> None:
        self.calls, self.sent, self.text = (self.calls + other.calls, self.sent + other.sent, self.text + other.text)


class Chat(ABC):
    route: str
    program: str
    hash_digits: int

    def __init__(self, client: Client, root: Path) -> None:
        self.client, self.root, self.cost, self.seen = client, root, Cost(), ""
        self.task: Json = {}

    def call(self, tool: str, **arguments: object) -> str:
        request = message("tools/call", {"name": tool, "arguments": arguments})
        body = self.client.exchange(self.client.request(f"POST {self.route}/{self.client.token}", request))[1]
        result = json.loads(body)["result"]
        text: str = result["content"][0]["text"]
        assert not result["isError"], text
        self.cost.add(Cost(1, len(body), len(text.encode())))
        self.seen += text
        return text

    def knows(self, *facts: str) -> None:
        for fact in facts:
            assert fact in self.seen, f"{self.route} has not shown {fact}"

    def hash(self, path: str) -> str:
        digest = hashlib.sha256((self.root / path).read_bytes()).hexdigest()[: self.hash_digits]
        self.knows(digest)
        return digest

    def start(self, title: str) -> None:
        self.task = {"task_id": re.findall(r"task_id\W+([\w-]+)", self.call("start_task", title=title))[0]}

    def patch(self, hunks: dict[str, str]) -> None:
        patch = "".join(f"--- a/{path}\n+++ b/{path}\n{hunk}" for path, hunk in hunks.items())
        self.call("apply_patch", patch=patch, expected_hashes={path: self.hash(path) for path in hunks}, **self.task)

    def edit(self, path: str, old: str, new: str) -> None:
        self.call("edit_file", path=path, old_text=old, new_text=new, expected_hash=self.hash(path), **self.task)

    def test(self, arguments: str, should_pass: bool = True) -> None:
        output = self.call("run_command", command=f"{PYTEST} {arguments}", wait_seconds=45, **self.task)
        assert bool(re.search(r"\d failed", output)) != should_pass and re.search(r"\d (passed|failed)", output), output

    @abstractmethod
    def definition(self, name: str) -> None: ...

    @abstractmethod
    def read(self, *parts: Part) -> None: ...

    @abstractmethod
    def resume(self, note: str) -> None:
        """Hands the open task to a new chat, which finds out what remains."""


class Released(Chat):
    route, program, hash_digits = "/mcp", "ONPUTER_RELEASED", 64

    def definition(self, name: str) -> None:
        container, _, query = name.rpartition(".")
        matches = json.loads(self.call("search_code", query=query))["matches"]
        found = next(match for match in matches if match.get("container", "") == container)
        self.read((found["path"], found["line"], found["end_line"]))

    def read(self, *parts: Part) -> None:
        for path, first, last in parts:
            self.call("read_file", path=path, start_line=first, max_lines=last - first + 1)

    def resume(self, note: str) -> None:
        self.call("open_workspace")
        events = self.call("read_task", **self.task, limit=50)
        self.call("read_artifact", **self.task, artifact_id=re.findall(r'"output_ref":"([\w-]+)', events)[-1])
        self.call("git_changes")


class Compact(Chat):
    route, program, hash_digits = "/compact/mcp", "ONPUTER", 12

    def definition(self, name: str) -> None:
        self.call("search_code", query=name, with_source=True)

    def read(self, *parts: Part) -> None:
        self.call("read_file", paths=[f"{path}:{first}-{last}" for path, first, last in parts])

    def resume(self, note: str) -> None:
        # The earlier chat leaves the note, but this way pays for it.
        self.call("note_task", **self.task, note=note)
        self.call("open_workspace")


DECIMAL_TYPE = """@@
+class DecimalParamType(ParamType):
+    name = "decimal"
+
+    def convert(self, value, param, ctx):
+        import decimal
+
+        try:
+            return decimal.Decimal(value)
+        except decimal.InvalidOperation:
+            self.fail(f"{value!r} is not a valid decimal.", param, ctx)
+
+
 class UUIDParameterType(ParamType):
@@
 UUID = UUIDParameterType()
+
+#: An exact decimal number.
+DECIMAL = DecimalParamType()
"""
DECIMAL_TEST = """@@ -179 +179,11 @@
         assert result.exception is None
+
+
+def test_decimal_option(runner):
+    @click.command()
+    @click.option("--price", type=click.DECIMAL)
+    def cli(price):
+        click.echo(repr(price))
+
+    assert runner.invoke(cli, ["--price=1.10"]).output == "Decimal('1.10')\\n"
+    assert runner.invoke(cli, ["--price=x"]).exit_code == 2
"""
EXPORT = "from .types import UUID as UUID\n"


def feature(chat: Chat) -> None:
    chat.call("open_workspace")
    chat.call("inspect_project")
    chat.start("Add a decimal type")
    chat.definition("UUIDParameterType")
    chat.definition("ParamType")
    chat.call("search_files", query="UUID", case_sensitive=True, with_hashes=True)
    chat.read(("tests/test_basic.py", 151, 180), ("docs/api.rst", 100, 135), ("CHANGES.rst", 1, 15))
    chat.knows("def test_uuid_option", "def fail", "autodata:: UUID", "Version 8.1.7")
    chat.patch(
        {
            "src/click/types.py": DECIMAL_TYPE,
            "src/click/__init__.py": f"@@\n+from .types import DECIMAL as DECIMAL\n {EXPORT}",
            "tests/test_basic.py": DECIMAL_TEST,
            "docs/api.rst": "@@\n+.. autodata:: DECIMAL\n+\n .. autodata:: UUID\n",
            "CHANGES.rst": "@@\n+Unreleased\n+----------\n+\n+-   Add ``DECIMAL``.\n+\n Version 8.1.7\n",
        }
    )
    chat.call("analyze_changes")
    chat.test("tests/test_basic.py tests/test_types.py")
    chat.call("git_changes")
    chat.call("finish_task", **chat.task, summary="Added DECIMAL, with a test, which passes.")


def rename(chat: Chat) -> None:
    old, new = "split_arg_string", "split_command_line"
    chat.call("open_workspace")
    chat.call("search_files", query=old, with_hashes=True)
    hunks = {}
    for path in git(chat.root, "grep", "-l", old).decode().split():
        lines = enumerate((chat.root / path).read_text().splitlines(), 1)
        hunks[path] = "".join(
            f"@@ -{at} +{at} @@\n-{line}\n+{line.replace(old, new)}\n" for at, line in lines if old in line
        )
    chat.patch(hunks)
    chat.test("tests/test_parser.py tests/test_shell_completion.py")
    chat.call("git_changes")


def failing_test(chat: Chat) -> None:
    path, right, wrong = ("src/click/utils.py", "if total_length > max_length:", "if total_length >= max_length:")
    (chat.root / path).write_text((chat.root / path).read_text().replace(right, wrong))
    chat.call("open_workspace")
    chat.test("-x", should_pass=False)
    chat.knows("make_default_short_help")
    chat.definition("make_default_short_help")
    chat.knows(wrong)
    chat.edit(path, wrong, right)
    chat.test("")


def question(chat: Chat) -> None:
    """How does a request reach its view, and where does an exception become a response?"""
    base = "django/core/handlers/base.py"
    chat.call("open_workspace")
    chat.call("inspect_project")
    chat.definition("WSGIHandler")
    chat.call("search_code", path=base)
    chat.read((base, 26, 102), (base, 136, 226), (base, 300, 315))
    chat.definition("convert_exception_to_response")
    chat.definition("URLResolver.resolve")
    chat.call("search_code", query="load_middleware", kind="references")
    chat.knows(
        "_middleware_chain", "resolver.resolve(request.path_info)", "response_for_exception", "raise Resolver404"
    )


def unfinished_task(chat: Chat) -> None:
    chat.start("Add a decimal type")
    chat.call("search_files", query="UUID", case_sensitive=True, with_hashes=True, **chat.task)
    chat.patch({"src/click/types.py": DECIMAL_TYPE, "tests/test_basic.py": DECIMAL_TEST})
    chat.test("tests/test_basic.py", should_pass=False)


def resume(chat: Chat) -> None:
    unfinished_task(chat)
    chat.cost, chat.seen = Cost(), ""
    chat.resume("DECIMAL and its test are written. tests/test_basic.py fails until src/click/__init__.py exports it.")
    chat.knows(chat.task["task_id"], "DECIMAL")
    chat.call("search_files", query="import UUID", path="src/click/__init__.py", with_hashes=True)
    chat.edit("src/click/__init__.py", EXPORT, f"from .types import DECIMAL as DECIMAL\n{EXPORT}")
    chat.test("tests/test_basic.py")
    chat.call("finish_task", **chat.task, summary="Added DECIMAL, with a test, which passes.")


def single(tool: str, **arguments: object) -> Callable[[Chat], object]:
    return lambda chat: chat.call(tool, **arguments)


def about_a_task(tool: str) -> Callable[[Chat], object]:
    def job(chat: Chat) -> None:
        unfinished_task(chat)
        chat.cost = Cost()
        chat.call(tool, **(chat.task if tool == "read_task" else {}))

    return job


@contextmanager
def chat_in(way: type[Chat], project: Path) -> Iterator[Chat]:
    with scratch() as home, scratch() as folder:
        root = Path(shutil.copytree(project, folder / project.name))
        for step in [["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]]:
            git(root, *step)
        with serve_in(home, [root], program=os.environ[way.program]) as client:
            yield way(client, root)


def fall(old: int, new: int, most: float | None = None) -> str:
    verdict = "" if most is None else f", target {most:.0%}" + ("" if new / old <= most else ", **missed**")
    return f"{old:,} → {new:,} ({new / old:.0%}{verdict})"


def compare(
    jobs: list[tuple[str, Path, Callable[[Chat], object]]], most_calls: float | None, most_bytes: float
) -> None:
    old_total, new_total = Cost(), Cost()
    for name, project, job in jobs:
        with chat_in(Released, project) as old, chat_in(Compact, project) as new:
            job(old)
            job(new)
            assert sorted(tree(old.root).values()) == sorted(tree(new.root).values()), name
        row(
            name,
            fall(old.cost.calls, new.cost.calls),
            fall(old.cost.sent, new.cost.sent),
            fall(old.cost.text, new.cost.text),
        )
        old_total.add(old.cost)
        new_total.add(new.cost)
    calls, sent = (fall(old_total.calls, new_total.calls, most_calls), fall(old_total.sent, new_total.sent, most_bytes))
    row("All", calls, sent, fall(old_total.text, new_total.text))


def run(corpus: Path) -> None:
    click, django = corpus.parent / "small/click", corpus / "django"
    table("Whole jobs", "Job", "Calls", "Bytes sent", "Of those, the text")
    jobs: list[tuple[str, Path, Callable[[Chat], object]]] = [
        ("A feature with tests, in click", click, feature),
        ("A rename, in click", click, rename),
        ("A failing test, in click", click, failing_test),
        ("How Django routes a request", django, question),
        ("Resuming a task", click, resume),
    ]
    compare(jobs, 0.75, 0.4)
    table("The same calls", "Call", "Calls", "Bytes sent", "Of those, the text")
    jobs = [
        ("`inspect_project` of Django", django, single("inspect_project")),
        ("The outline of click's `core.py`", click, single("search_code", path="src/click/core.py")),
        ("References to `get_resolver`", django, single("search_code", query="get_resolver", kind="references")),
        ("`search_files` for `MIDDLEWARE`", django, single("search_files", query="MIDDLEWARE", glob="*.py")),
        ("`list_files` of click", click, single("list_files")),
        ("`read_task`, with three calls", click, about_a_task("read_task")),
        ("`list_tasks`", click, about_a_task("list_tasks")),
    ]
    compare(jobs, None, 0.3)
