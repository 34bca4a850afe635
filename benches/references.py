"""Compares references by meaning with independent oracles. Run it through `benches/accuracy references`."""

import argparse
import ast
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jedi  # type: ignore[import-untyped]
import projects
from accuracy import pages
from client import Client, scratch, serve
from measure import row, table

TYPESCRIPT_ORACLE = Path(__file__).parent.parent / "scripts/node/references-oracle.ts"
FRESH_STARTS = 10
# A file and a line.
Line = tuple[str, int]


@dataclass
class Method:
    name: str
    at: str
    uses: set[Line]


def typescript_methods(root: Path) -> list[Method]:
    output = subprocess.run(["node", str(TYPESCRIPT_ORACLE)], cwd=root, stdout=subprocess.PIPE, check=True).stdout
    return [Method(each["name"], each["at"], set(map(tuple, each["uses"]))) for each in json.loads(output)]


def python_methods(root: Path) -> list[Method]:
    """Special methods are left out, since they are called without being named."""
    # For speed, jedi would stop after 30 files.
    jedi.inference.references._PARSED_FILE_LIMIT = sys.maxsize
    project = jedi.Project(root, added_sys_path=[root / "src"])
    methods = []
    for file in sorted((root / "src").rglob("*.py")):
        script = jedi.Script(path=file, project=project)
        for holder in (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ClassDef)):
            for node in holder.body:
                if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
                    column = node.col_offset + len("def ")
                    found = script.get_references(node.lineno, column, include_builtins=False)
                    own = (use for use in found if not use.is_definition() and use.module_path.is_relative_to(root))
                    uses = {(str(use.module_path.relative_to(root)), use.line) for use in own}
                    methods.append(Method(node.name, f"{file.relative_to(root)}:{node.lineno}:{column + 1}", uses))
    return methods


def lines(client: Client, method: Method, *, by_meaning: bool = True) -> set[Line]:
    """What an answer by meaning marks as a mere match of the name is no part of it."""
    at = {"at": method.at} if by_meaning else {}
    matches = pages(client, query=method.name, kind="references", **at)
    return {(each["path"], each["line"]) for each in matches if (each["confidence"] == "semantic") == by_meaning}


def in_source(found: set[Line]) -> set[Line]:
    return {line for line in found if line[0].startswith("src/")}


def shares(methods: list[Method], answers: list[set[Line]]) -> list[str]:
    shared = sum(len(answer & method.uses) for method, answer in zip(methods, answers, strict=True))
    return [f"{shared / sum(len(method.uses) for method in methods):.1%}", f"{shared / sum(map(len, answers)):.1%}"]


def compare(root: Path, server: str, methods: list[Method], differences: int) -> None:
    with serve([root]) as client:
        answers = [lines(client, method) for method in methods]
        by_name = [lines(client, method, by_meaning=False) for method in methods]
    most_used = sorted(zip(methods, answers, strict=True), key=lambda pair: -len(pair[1]))[:FRESH_STARTS]
    same = 0
    for method, answer in most_used:
        with serve([root]) as client:
            same += lines(client, method) == answer
    counts = (f"{len(methods)}", f"{sum(len(method.uses) for method in methods):,}")
    row(root.name, server, *counts, *shares(methods, answers), shares(methods, by_name)[1], f"{same} of {FRESH_STARTS}")
    if (root / "tests").exists():
        own = [Method(method.name, method.at, in_source(method.uses)) for method in methods]
        figures = (*shares(own, list(map(in_source, answers))), shares(own, list(map(in_source, by_name)))[1])
        row("Only the lines in `src`", "", "", f"{sum(len(method.uses) for method in own):,}", *figures, "")
    for method, answer in zip(methods, answers, strict=True):
        for label, differing in [("missed", method.uses - answer), ("extra", answer - method.uses)]:
            for path, line in sorted(differing)[:differences]:
                source = (root / path).read_text().split("\n")[line - 1].strip()
                print(f"    {label} {method.name} of {method.at} at {path}:{line}: {source[:80]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--differences", type=int, default=0, metavar="N", help="show N of each kind for each method")
    options = parser.parse_args()
    headings = ("Methods", "Oracle's lines", "Recall", "Precision", "Precision by name", "First calls that agree")
    table("References by meaning", "Package", "Server", *headings)
    with scratch() as folder:
        rxjs, click = projects.rxjs(options.corpus, folder), projects.click(options.corpus, folder)
        compare(rxjs, "tsc", typescript_methods(rxjs), options.differences)
        compare(click, "ty", python_methods(click), options.differences)


if __name__ == "__main__":
    main()
