"""Compares the code analysis with independent oracles. Run it through `benches/accuracy`."""

import argparse
import ast
import json
import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import grimp
from client import Client, Json, serve

# A file, a line, and a name or an imported file.
Fact = tuple[str, int, str]

TYPESCRIPT_ORACLE = Path(__file__).parent.parent / "scripts/node/typescript-oracle.ts"
JAVASCRIPT = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"]
FUNCTIONS_AND_TYPES = {"function", "method", "class", "struct", "interface", "trait", "enum", "type"}
# For each language: its extensions, and ctags' names for it and for its functions and types.
CTAGS = {
    "rust": (["rs"], "Rust", "function method struct enum interface typedef"),
    "go": (["go"], "Go", "func methodSpec struct interface type talias"),
    "c": (["c", "h"], "C", "function struct union enum typedef"),
    "cpp": (["cc", "cpp", "h", "hpp"], "C++", "function class struct union enum typedef"),
    "java": (["java"], "Java", "method class interface enum annotation"),
    "csharp": (["cs"], "C#", "method class struct interface enum typedef"),
}


def inventory(client: Client, extensions: Iterable[str]) -> list[str]:
    paths: list[str] = []
    page: Json = {"has_more": True, "next_offset": 0}
    while page["has_more"]:
        page = client.call("inspect_project", offset=page["next_offset"], limit=200)
        paths += [file["path"] for file in page["files"]]
    return [path for path in paths if path.rpartition(".")[2] in extensions]


def pages(client: Client, **arguments: str) -> Iterator[Json]:
    page: Json = {"has_more": True, "next_offset": 0}
    while page["has_more"]:
        page = client.call("search_code", offset=page["next_offset"], limit=200, **arguments)
        yield from page["matches"]


def outlines(client: Client, paths: Iterable[str]) -> Iterator[Json]:
    return (each for path in paths for each in pages(client, path=path))


def facts_as_written(definitions: Iterable[Json]) -> set[Fact]:
    return {(each["path"], each["line"], each["name"]) for each in definitions}


def facts(definitions: Iterable[Json]) -> set[Fact]:
    """ctags spells `operator ==` and C#'s `IEnumerable.GetEnumerator` in its own way."""
    prefix = re.compile(r"\s|^r#|^~|^operator\b|^.*\.(?=\w+$)")
    return {(each["path"], each["line"], prefix.sub("", each["name"])) for each in definitions}


def imports(client: Client, paths: Iterable[str], expected: set[Fact]) -> tuple[set[Fact], set[Fact]]:
    """A call shows a file's first 50 imports, so both sides stop at the line where that list does."""
    found: set[Fact] = set()
    ends: dict[str, int] = {}
    for path in paths:
        result = client.call("inspect_project", path=path, limit=1)
        found |= {(path, each["line"], each["to"]) for each in result["imports"] if each["confidence"] == "resolved"}
        if result["import_preview_truncated"]:
            ends[path] = result["imports"][-1]["line"]

    def shown(side: set[Fact]) -> set[Fact]:
        return {fact for fact in side if fact[1] < ends.get(fact[0], sys.maxsize)}

    return shown(found), shown(expected)


def typescript(root: Path, mode: str, paths: list[str]) -> set[Fact]:
    command = ["node", str(TYPESCRIPT_ORACLE), mode]
    output = subprocess.run(command, cwd=root, input=json.dumps(paths), text=True, stdout=subprocess.PIPE, check=True)
    return {(path, line, name) for path, line, name in json.loads(output.stdout)}


def python_definitions(root: Path, paths: list[str]) -> set[Fact]:
    warnings.simplefilter("ignore")
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    nodes = ((path, node) for path in paths for node in ast.walk(ast.parse((root / path).read_bytes())))
    return {(path, node.lineno, node.name) for path, node in nodes if isinstance(node, kinds)}


def python_imports(root: Path) -> tuple[list[str], set[Fact]]:
    sys.path.insert(0, str(root))
    graph = grimp.build_graph(root.name, cache_dir=None)

    def file(module: str) -> str:
        path = module.replace(".", "/")
        return f"{path}/__init__.py" if (root / path / "__init__.py").exists() else f"{path}.py"

    return [file(module) for module in graph.modules], {
        (file(importer), detail["line_number"], file(imported))
        for importer in graph.modules
        for imported in graph.find_modules_directly_imported_by(importer)
        for detail in graph.get_import_details(importer=importer, imported=imported)
    }


def ctags(root: Path, paths: list[str], language: str, kinds: str) -> set[Fact]:
    command = ["ctags", "--output-format=json", "--fields=+nK", "--extras=-{anonymous}", f"--language-force={language}"]
    output = subprocess.run(
        [*command, "-L", "-"], cwd=root, input="\n".join(paths).encode(), capture_output=True, check=True
    )
    return facts(tag for tag in map(json.loads, output.stdout.splitlines()) if tag.get("kind") in kinds.split())


def compare(check: str, root: Path, client: Client) -> tuple[set[Fact], set[Fact]]:
    """What onputer finds, and what the oracle does."""
    if check == "ts-definitions":
        paths = inventory(client, ["ts", "tsx", "mts", "cts"])
        top_level = (each for each in outlines(client, paths) if "container" not in each and each["kind"] != "method")
        top_level = (each for each in top_level if each["name"].replace("$", "_").isidentifier())
        return facts(top_level), typescript(root, "definitions", paths)
    if check == "js-lookups":
        # A lookup passes over files where the name cannot be a definition; an outline does not.
        everything = facts_as_written(outlines(client, inventory(client, JAVASCRIPT)))
        names = sorted({name for _, _, name in everything})
        sample = set(names[:: len(names) // 400 + 1])
        looked_up = facts_as_written(each for name in sample for each in pages(client, query=name))
        return looked_up & everything, {fact for fact in everything if fact[2] in sample}
    if check == "js-imports":
        paths = inventory(client, JAVASCRIPT)
        return imports(client, paths, typescript(root, "imports", paths))
    if check == "py-definitions":
        paths = inventory(client, ["py"])
        defined = (each for each in outlines(client, paths) if each["kind"] != "variable")
        return facts(defined), python_definitions(root, paths)
    if check == "py-imports":
        return imports(client, *python_imports(root))
    extensions, language, kinds = CTAGS[check]
    paths = inventory(client, extensions)
    defined = (each for each in outlines(client, paths) if each["kind"] in FUNCTIONS_AND_TYPES)
    return facts(defined), ctags(root, paths, language, kinds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", metavar="CHECK=FOLDER")
    parser.add_argument("--differences", type=int, default=0, metavar="N", help="show N of each kind")
    options = parser.parse_args()
    print("| Check | Package | Oracle's count | Recall | Precision |\n|---|---|---|---|---|")
    for check, folder in (each.split("=") for each in options.checks):
        root = Path(folder).resolve()
        with serve([root]) as client:
            found, expected = compare(check, root, client)
        shared = len(found & expected)
        print(
            f"| {check} | {root.name} | {len(expected):,} | {shared / len(expected):.2%} | {shared / len(found):.2%} |"
        )
        for label, differences in [("missed", sorted(expected - found)), ("extra", sorted(found - expected))]:
            step = len(differences) // max(options.differences, 1) + 1
            for path, line, name in differences[::step][: options.differences]:
                source = (root / path).read_text(errors="replace").split("\n")[line - 1].strip()
                print(f"    {label} {name} at {path}:{line}: {source[:110]}")


if __name__ == "__main__":
    main()
