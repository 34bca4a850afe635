"""Drives the tools with real language servers. Run it through `scripts/language-servers`."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import projects
from client import Client, Json, scratch, serve, serve_in

BOM = "\ufeff"
# It fails if the base is renamed without the override, or without the call through `super()`.
OVERRIDE = """
import click

class Counting(click.Context):
    count = 0

    def close(self):
        super().close()
        self.count += 1

def test_override():
    with Counting(click.Command("x")) as context:
        pass
    assert context.count == 1
"""


@dataclass
class Case:
    root: Path
    # The method's file, a part of the line that defines it, and its name.
    path: str
    declaration: str
    name: str
    new_name: str
    # For each of some files, a line with a namesake.
    namesakes: dict[str, str]
    # A file that is added. `NAME` stands for the name, mostly in the first line, where a mark can shift it.
    user_path: str
    user_text: str
    # The project's own checks.
    check: list[str]
    settings: Json


def typescript(corpus: Path, folder: Path) -> Case:
    text = "import { Subscription } from './internal/Subscription'; /* 한글 😀 */ new Subscription().NAME(() => {});"
    namesakes = {"src/internal/operators/distinct.ts": "distinctKeys.add(key)"}
    root = projects.rxjs(corpus, folder)
    # It is the one type that the package takes from Node.js.
    (root / "src/node.d.ts").write_text("declare namespace NodeJS { type Timeout = number }\n")
    # The DOM's types have become stricter since its release.
    socket = root / "src/internal/observable/dom/WebSocketSubject.ts"
    socket.write_text(socket.read_text().replace("| ArrayBufferView;", "| ArrayBufferView<ArrayBuffer>;"))
    method = ("src/internal/Subscription.ts", "  add(teardown", "add", "attach")
    return Case(root, *method, namesakes, "src/사용.ts", text, ["tsc"], {})


def python(corpus: Path, folder: Path, server: list[str]) -> Case:
    text = "import click; print('한글 😀', click.Context(click.Command('x')).NAME())"
    root = projects.click(corpus, folder)
    # pyright cannot tell overrides, and the result only warns of them.
    if server[0] == "ty":
        (root / "tests/test_override.py").write_text(OVERRIDE)
    namesakes = {"src/click/utils.py": "self._f.close()", "src/click/_compat.py": "def close(self, delete"}
    check = ["sh", "-c", "export PYTHONPATH=src; python -B src/사용.py && python -B -m pytest -q -p no:cacheprovider"]
    method = ("src/click/core.py", "def close(self)", "close", "shut")
    settings = {"languageServers": {"python": server}}
    return Case(root, *method, namesakes, "src/사용.py", text, check, settings)


def rust(_: Path, folder: Path) -> Case:
    """semver has no dependency that a default build needs, so it is locked offline."""
    subprocess.run(["cargo", "new", "-q", "--vcs", "none", "fetch"], cwd=folder, check=True)
    subprocess.run(["cargo", "add", "-q", "semver@=1.0.23"], cwd=folder / "fetch", check=True)
    subprocess.run(["cargo", "vendor", "-q"], cwd=folder / "fetch", check=True, stdout=subprocess.DEVNULL)
    root = Path(shutil.move(folder / "fetch/vendor/semver", folder / "semver"))
    with (root / "Cargo.toml").open("a") as manifest:
        manifest.write('\n[[test]]\nname = "uses"\npath = "tests/uses.rs"\n')
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=root, check=True)
    subprocess.run(["cargo", "fetch", "-q"], cwd=root, check=True)
    text = '#[test] fn a() { let _ = ("한글 😀", semver::VersionReq::STAR.NAME(&semver::Version::new(1, 0, 0))); }'
    method = ("src/lib.rs", "pub fn matches(&self", "matches", "admits")
    namesakes = {"src/lib.rs": "matches(&self, version: &Version) -> bool {\n        eval::matches_comparator"}
    return Case(root, *method, namesakes, "tests/uses.rs", text, ["cargo", "test", "-q", "--tests"], {})


def written(folder: Path, files: dict[str, str]) -> Path:
    root = folder / "project"
    root.mkdir()
    for path, text in files.items():
        (root / path).write_text(text)
    return root


def go(_: Path, folder: Path) -> Case:
    files = {
        "go.mod": "module example.invalid/doors\ngo 1.21\n",
        "door.go": "package doors\n\ntype Door struct{}\n\nfunc (Door) Close() {}\n",
        "file.go": "package doors\n\ntype File struct{}\n\nfunc (f File) Close() { f.Close() }\n",
    }
    text = "package doors; func Leave(d Door) { /* 한글 😀 */ d.NAME() }"
    method = ("door.go", "Close()", "Close", "Shut")
    return Case(written(folder, files), *method, {"file.go": "f.Close()"}, "use.go", text, ["go", "vet"], {})


def cpp(_: Path, folder: Path) -> Case:
    files = {
        "door.h": "struct Door {\n  void close();\n};\n",
        "door.cpp": '#include "door.h"\nvoid Door::close() {}\n',
        "file.cpp": "struct File { void close() { close(); } };\n",
    }
    text = '#include "door.h"\r\nvoid leave(Door d) { /* 한글 😀 */ d.NAME(); }'
    method = ("door.h", "close()", "close", "shut")
    check = ["c++", "-fsyntax-only", "door.cpp", "file.cpp", "use.cpp"]
    return Case(written(folder, files), *method, {"file.cpp": "{ close(); }"}, "use.cpp", text, check, {})


def plain_c(_: Path, folder: Path) -> Case:
    files = {
        "door.h": "int leave(int new);\n",
        "door.c": '#include "door.h"\nint leave(int new) { return new; }\n',
        "file.c": "static int leave(void) { return leave(); }\n",
    }
    text = '#include "door.h"\r\nint go(void) { /* 한글 😀 */ return NAME(1); }'
    check = ["cc", "-Werror=implicit-function-declaration", "-fsyntax-only", "door.c", "file.c", "use.c"]
    method = ("door.h", "leave(int", "leave", "quit")
    return Case(written(folder, files), *method, {"file.c": "return leave();"}, "use.c", text, check, {})


CASES: dict[str, Callable[[Path, Path], Case]] = {
    "tsc": typescript,
    "ty": partial(python, server=["ty", "server"]),
    "pyright": partial(python, server=["pyright-langserver", "--stdio"]),
    "rust-analyzer": rust,
    "gopls": go,
    "clangd": cpp,
    "clangd-c": plain_c,
}


def tree(root: Path) -> dict[Path, bytes]:
    files = (path for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not {"target", ".cache"} & set(path.relative_to(root).parts)}


def saved_on_windows(text: str) -> bytes:
    return (BOM + text + "\r\n").encode()


def place(case: Case) -> str:
    lines = (case.root / case.path).read_text().split("\n")
    return f"{case.path}:{next(index for index, line in enumerate(lines) if case.declaration in line) + 1}"


def uses(client: Client, case: Case) -> list[tuple[str, int, int]]:
    found = client.call("search_code", query=case.name, kind="references", at=place(case), limit=200)
    assert found["confidence"] == "semantic", found["coverage"]["warnings"]
    return [(each["path"], each["line"], each["column"]) for each in found["matches"]]


def problems(client: Client, path: str) -> int:
    """In C, a call of an unknown function is only a warning."""
    checked = client.call("check_code", paths=[path])
    assert checked["checked_files"] == 1, checked
    return int(checked["total_problems"])


def sees_changes(client: Client, case: Case) -> None:
    user, first = case.root / case.user_path, uses(client, case)
    original = user.read_bytes()
    assert case.user_path in [path for path, _, _ in first], first
    assert uses(client, case) == first
    assert problems(client, case.user_path) == 0
    user.write_bytes(saved_on_windows(case.user_text.replace("NAME", "missing")))
    assert uses(client, case) == [use for use in first if use[0] != case.user_path]
    assert problems(client, case.user_path) > 0
    user.unlink()
    client.call("search_code", query=case.name, at=place(case))
    user.write_bytes(original)
    assert uses(client, case) == first
    # An error that only another file's change brings about.
    declared = (case.root / case.path).read_bytes()
    gone = case.declaration.replace(case.name, "gone")
    (case.root / case.path).write_bytes(declared.replace(case.declaration.encode(), gone.encode(), 1))
    broken = client.call("check_code", paths=[case.user_path])
    assert broken["problems"] or broken["unchecked"], broken
    (case.root / case.path).write_bytes(declared)
    assert problems(client, case.user_path) == 0


def renames(client: Client, case: Case) -> str:
    before = tree(case.root)
    renamed = client.call("rename_symbol", name=case.name, at=place(case), new_name=case.new_name)
    assert (case.root / case.user_path).read_bytes() == saved_on_windows(case.user_text.replace("NAME", case.new_name))
    for path, line in case.namesakes.items():
        assert (case.root / path).read_text().count(line) == before[case.root / path].decode().count(line) > 0, path
    checked = subprocess.run(case.check, cwd=case.root, capture_output=True, text=True)
    assert checked.returncode == 0, (checked.stdout[-2000:], checked.stderr[-2000:], renamed)
    client.call("undo_changes", target_task_id=renamed["task_id"], target_operation_id=renamed["operation_id"])
    assert tree(case.root) == before
    return f"{renamed['renamed']} places in {len(renamed['files'])} files, and {renamed['namesakes']} namesakes left"


def renames_through_an_index(client: Client, case: Case) -> None:
    user = case.root / "src/public.ts"
    user.write_text("import { noop } from './index';\nexport const handlers = { noop };\nhandlers.noop();\n")
    client.call("rename_symbol", name="noop", at="src/public.ts:1", new_name="nothing")
    assert user.read_text().startswith("import { nothing } from './index';\nexport const handlers = { noop: nothing };")
    subprocess.run(case.check, cwd=case.root, check=True)


def renames_exports_and_properties_with_no_warning(client: Client, case: Case) -> None:
    module = case.root / "src/click/shop.py"
    text = (
        '__all__ = [  # (public)\n    "FUNCTION",\n]\n\n\ndef FUNCTION() -> int:\n    return 1\n\n\n'
        "class Cart:\n    @property\n    def PROPERTY(self) -> int:\n        return 1\n\n"
        "    @PROPERTY.setter\n    def PROPERTY(self, value: int) -> None: ...\n\n\n"
        "Cart().PROPERTY = Cart().PROPERTY\n"
    )
    module.write_text(text.replace("FUNCTION", "old_sum").replace("PROPERTY", "old_size"))
    facade = module.with_name("facade.py")
    facade.write_text('from .shop import *\n\n__all__ = ["old_sum"]\n')
    for name, line, new_name in [("old_sum", 6, "new_sum"), ("old_size", 12, "new_size")]:
        renamed = client.call("rename_symbol", name=name, at=f"src/click/shop.py:{line}", new_name=new_name)
        assert not renamed.get("warnings") and not renamed["left"], renamed
    assert module.read_text() == text.replace("FUNCTION", "new_sum").replace("PROPERTY", "new_size")
    assert "new_sum" in facade.read_text()
    module.unlink()
    facade.unlink()


def doubts_what_tsc_does_not_check(client: Client, case: Case) -> None:
    (case.root / "loose.js").write_text("missing();\n")
    assert client.call("check_code", paths=["loose.js"])["unchecked_files"] == 1
    config = case.root / "tsconfig.json"
    sound = config.read_text()
    config.write_text(sound.replace('"strict"', '"strictly"'))
    assert "tsconfig.json has an error" in client.call("check_code", paths=[case.path])["unchecked"][0]["reason"]
    config.write_text(sound)


def works_in_the_sandbox(case: Case, home: Path) -> None:
    with serve_in(home, [case.root], "", **case.settings) as client:
        expected = uses(client, case)
        add = ["connections", "add", "--name", "chat", "--access", "guarded", "--workspace", str(case.root)]
        command = [os.environ["ONPUTER"], "--config", str(home / "config.json"), *add]
        client.token = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        assert uses(client, case) == expected
        assert problems(client, case.user_path) == 0


def main() -> None:
    os.environ.pop("CARGO_TARGET_DIR", None)
    has_sandbox = subprocess.run(["bwrap", "--unshare-user", "--ro-bind", "/", "/", "true"]).returncode == 0
    for server in sys.argv[2:]:
        with scratch() as folder, scratch() as home:
            case = CASES[server](Path(sys.argv[1]), folder)
            (case.root / case.user_path).write_bytes(saved_on_windows(case.user_text.replace("NAME", case.name)))
            with serve([case.root], **case.settings) as client:
                sees_changes(client, case)
                outcome = renames(client, case)
                if server == "tsc":
                    renames_through_an_index(client, case)
                    doubts_what_tsc_does_not_check(client, case)
                if server == "ty":
                    renames_exports_and_properties_with_no_warning(client, case)
            if has_sandbox:
                works_in_the_sandbox(case, home)
        print(f"{server}: renamed {outcome}" + ("" if has_sandbox else "; SKIPPED in the sandbox"), flush=True)


main()
