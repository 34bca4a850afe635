"""What whole jobs cost a model on the compact route, in calls and bytes.

Each job takes the fewest and narrowest calls. A hash or a fact may be used only after a result has shown it.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import openpyxl
from client import Client, Json, message, scratch, serve_in
from measure import row, table
from undo import git

PYTEST = "PYTHONPATH=src PYTHONDONTWRITEBYTECODE=1 pytest -q -p no:cacheprovider --tb=short"
HASH_DIGITS = 12
Part = tuple[str, int, int]


@dataclass
class Cost:
    calls: int = 0
    sent: int = 0
    # Of what was sent, a client shows the model only this.
    text: int = 0

    def add(self, other: "Cost") -> None:
        self.calls, self.sent, self.text = (self.calls + other.calls, self.sent + other.sent, self.text + other.text)


class Chat:
    def __init__(self, client: Client, root: Path) -> None:
        self.client, self.root, self.cost, self.seen = client, root, Cost(), ""
        self.task: Json = {}

    def call(self, tool: str, **arguments: object) -> str:
        request = message("tools/call", {"name": tool, "arguments": arguments})
        body = self.client.exchange(self.client.request(f"POST /compact/mcp/{self.client.token}", request))[1]
        result = json.loads(body)["result"]
        text: str = result["content"][0]["text"]
        assert not result["isError"], text
        self.cost.add(Cost(1, len(body), len(text.encode())))
        self.seen += text
        return text

    def knows(self, *facts: str) -> None:
        for fact in facts:
            assert fact in self.seen, f"no result has shown {fact}"

    def hash(self, path: str) -> str:
        digest = hashlib.sha256((self.root / path).read_bytes()).hexdigest()[:HASH_DIGITS]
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

    def definition(self, name: str) -> None:
        self.call("search_code", query=name, with_source=True)

    def read(self, *parts: Part) -> None:
        self.call("read_file", paths=[f"{path}:{first}-{last}" for path, first, last in parts])

    def edit_document(self, path: str, edits: list[Json], **more: object) -> None:
        self.call("edit_document", path=path, edits=edits, expected_hash=self.hash(path), **more, **self.task)

    def start_counting(self) -> None:
        """What came before was another chat's work, or only set the scene."""
        self.cost, self.seen = Cost(), ""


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


def resume(chat: Chat) -> None:
    chat.start("Add a decimal type")
    chat.call("search_files", query="UUID", case_sensitive=True, with_hashes=True, **chat.task)
    chat.patch({"src/click/types.py": DECIMAL_TYPE, "tests/test_basic.py": DECIMAL_TEST})
    chat.test("tests/test_basic.py", should_pass=False)
    # The earlier chat leaves the note, but it is a cost of resuming.
    chat.start_counting()
    note = "DECIMAL and its test are written. tests/test_basic.py fails until src/click/__init__.py exports it."
    chat.call("note_task", **chat.task, note=note)
    chat.call("open_workspace")
    chat.knows(chat.task["task_id"], "DECIMAL")
    chat.call("search_files", query="import UUID", path="src/click/__init__.py", with_hashes=True)
    chat.edit("src/click/__init__.py", EXPORT, f"from .types import DECIMAL as DECIMAL\n{EXPORT}")
    chat.test("tests/test_basic.py")
    chat.call("finish_task", **chat.task, summary="Added DECIMAL, with a test, which passes.")


def office(chat: Chat) -> None:
    """Enters an expense in a ledger of 60 rows, fills in a form for it, and reports the sums by month."""
    ledger, form = "지출.xlsx", "지출결의서.docx"
    rows = "".join(f"| 2026-{10 + day // 20}-{1 + day % 20:02} | 소모품 | 10,000 |\n" for day in range(60))
    content = f"# 지출\n\n| 날짜 | 항목 | 금액 |\n|---|---|---|\n{rows}| 합계 | | 600,000 |\n"
    chat.call("create_document", path=ledger, content=content)
    blanks = "| 항목 | 내용 |\n|---|---|\n| 신청자 | |\n| 사용일 | |\n| 금액 | |\n"
    chat.call("create_document", path=form, content=f"# 지출 결의서\n\n{blanks}")
    chat.start_counting()

    chat.call("open_workspace")
    chat.call("list_files")
    chat.start("12월 지출 처리")
    chat.call("read_file", paths=[ledger, form])
    chat.knows("row 64 | 합계", "신청자")
    chat.edit_document(ledger, [{"action": "insert", "at": "지출!4:63", "rows": [["2026-12-28", "소모품", "48000"]]}])
    values = {"신청자": "홍길동", "사용일": "2026-12-28", "금액": "48,000원"}
    edits: list[Json] = [{"action": "set", "at": label, "value": value} for label, value in values.items()]
    chat.edit_document(form, edits, save_as="지출결의서 12월.docx")
    chat.call("query_table", path=ledger, sql="SELECT substr(날짜, 1, 7), sum(금액) FROM t GROUP BY 1")
    chat.knows("2026-12 | 248000")
    sums = "| 월 | 금액 |\n|---|--:|\n| 10월 | 200,000 |\n| 11월 | 200,000 |\n| 12월 | 248,000 |\n"
    chat.call("create_document", path="보고서.hwpx", content=f"# 4분기 지출 보고\n\n{sums}", **chat.task)
    chat.call("finish_task", **chat.task, summary="지출을 넣고, 결의서와 보고서를 만들었습니다.")
    assert openpyxl.load_workbook(chat.root / ledger, data_only=True)["지출"]["C65"].value == 648_000


@contextmanager
def chat_in(project: Path | None) -> Iterator[Chat]:
    """Works on a repository made of a copy of the project, or else in an empty folder."""
    with scratch() as home, scratch() as root:
        if project:
            shutil.copytree(project, root, dirs_exist_ok=True)
            for step in [["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]]:
                git(root, *step)
        with serve_in(home, [root]) as client:
            yield Chat(client, root)


def run(corpus: Path) -> None:
    click, django = corpus.parent / "small/click", corpus / "django"
    table("Whole jobs", "Job", "Calls", "Bytes of results", "Of those, the text")
    jobs: list[tuple[str, Path | None, Callable[[Chat], None]]] = [
        ("A feature with tests, in click", click, feature),
        ("A rename, in click", click, rename),
        ("A failing test, in click", click, failing_test),
        ("How Django routes a request", django, question),
        ("Resuming a task", click, resume),
        ("A workbook, a form and a report", None, office),
    ]
    for name, project, job in jobs:
        with chat_in(project) as chat:
            job(chat)
        row(name, f"{chat.cost.calls:,}", f"{chat.cost.sent:,}", f"{chat.cost.text:,}")
