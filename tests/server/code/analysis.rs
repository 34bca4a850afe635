//! Imports, impact, freshness and hostile input.

use std::fs;

use onputer_testkit::*;

fn server_with(files: &[(&str, &str)]) -> Server {
    let server = Server::start();
    server.files.write_all(files);
    server
}

/// Where the imports of one file lead, with `~` before a guess.
#[track_caller]
fn check_imports(server: &Server, path: &str, expected: &[&str]) {
    let imports = server.call("inspect_project", json!({"path": path}))["imports"].take();
    let target = |import: &Value| match text(&import["confidence"]) {
        "unresolved" => "-".to_owned(),
        confidence => format!("{}{}", if confidence == "heuristic" { "~" } else { "" }, text(&import["to"])),
    };
    assert_eq!(imports.as_array().unwrap().iter().map(target).collect::<Vec<_>>(), expected);
}

fn commands(impact: &Value) -> Vec<String> {
    let describe = |each: &Value| {
        format!("{}: {}", text(&each["cwd"]), text(&each["command"]).replace(".cmd", "").replace("python3", "python"))
    };
    impact["recommended_commands"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn typescript_imports_follow_the_nearest_config_and_workspace_packages() {
    let imports = ["@/한글", "./dir", "./x.js", "./a.css", "@shop/ui", "@shop/unbuilt", "../dist/x.js", "react"]
        .map(|name| format!("import '{name}';\n"));
    let server = server_with(&[
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("base.json", "\u{feff}{ // comment\r\n\"compilerOptions\": {\"paths\": {\"@/*\": [\"./app/src/*\"]},}}"),
        (
            "app/tsconfig.json",
            r#"{"extends": ["@absent/tsconfig", "../base.json"], "compilerOptions": {"outDir": "dist"}}"#,
        ),
        ("app/src/main.ts", &(imports.concat() + "require('./x'); import('./dir');")),
        ("packages/ui/package.json", r#"{"name": "@shop/ui", "exports": "./ui.ts"}"#),
        ("packages/unbuilt/package.json", r#"{"name": "@shop/unbuilt", "main": "dist/index.js"}"#),
    ]);
    let found = [
        "app/src/한글.ts",
        "app/src/dir/index.tsx",
        "app/src/x.ts",
        "app/src/a.css",
        "packages/ui/ui.ts",
        "packages/unbuilt/src/index.ts",
    ];
    found.iter().for_each(|path| drop(server.files.write(path, "")));
    let expected =
        [&found[..5], &["~packages/unbuilt/src/index.ts", "~app/src/x.ts", "-", found[2], found[1]]].concat();
    check_imports(&server, "app/src/main.ts", &expected);
    server.files.write("base.json", "{}");
    check_imports(&server, "app/src/main.ts", &[&["-"], &expected[1..]].concat());
}

#[test]
fn other_languages_resolve_by_their_own_rules() {
    let server = server_with(&[
        ("py/tests/test_a.py", "from pkg import mod\nfrom pkg import (name, # x\n  other)\nimport pkg.json as j, os\n"),
        ("py/src/pkg/mod.py", "import json\nfrom . import json\nfrom .json import x\n"),
        ("rs/Cargo.toml", "[package]\nname = \"my-lib\"\n"),
        (
            "rs/src/a/b.rs",
            "use crate::{a::C, d::{self, E}};\nuse super::F;\nmod c;\nmod tests { use super::super::G; }\nuse std::fs;",
        ),
        ("rs/tests/t.rs", "use my_lib::a::b::X;"),
        ("go/go.mod", "module example.com/m\n"),
        ("go/main.go", "package main\nimport (\n\"fmt\"\nx \"example.com/m/util\"\n)"),
        ("j/src/main/java/a/A.java", "import static b.c.B.Inner.f;\nimport b.c.*;\nimport java.util.List;"),
        ("c/src/a.c", "#include \"a.h\"\n#include <lib/b.h>\n#include <a.h>\n"),
    ]);
    let empty = "py/src/pkg/__init__.py py/src/pkg/json.py rs/src/lib.rs rs/src/a/mod.rs rs/src/d.rs rs/src/a/b/c.rs go/util/u.go j/src/main/java/b/c/B.java c/src/a.h c/include/lib/b.h";
    empty.split(' ').for_each(|path| drop(server.files.write(path, "")));
    check_imports(
        &server,
        "py/tests/test_a.py",
        &["py/src/pkg/mod.py", "py/src/pkg/__init__.py", "py/src/pkg/json.py", "-"],
    );
    check_imports(&server, "py/src/pkg/mod.py", &["-", "py/src/pkg/json.py", "py/src/pkg/json.py"]);
    check_imports(
        &server,
        "rs/src/a/b.rs",
        &[
            "rs/src/a/mod.rs",
            "rs/src/d.rs",
            "rs/src/d.rs",
            "rs/src/a/mod.rs",
            "rs/src/a/b/c.rs",
            "rs/src/a/mod.rs",
            "-",
        ],
    );
    check_imports(&server, "rs/tests/t.rs", &["rs/src/a/b.rs"]);
    check_imports(&server, "go/main.go", &["-", "go/util/u.go"]);
    check_imports(
        &server,
        "j/src/main/java/a/A.java",
        &["j/src/main/java/b/c/B.java", "~j/src/main/java/b/c/B.java", "-"],
    );
    check_imports(&server, "c/src/a.c", &["c/src/a.h", "~c/include/lib/b.h", "-"]);
}

#[test]
fn an_overview_names_the_parts_of_a_project() {
    let server = server_with(&[
        ("package.json", "{}"),
        ("README.md", ""),
        ("src/index.ts", "export function f(\n  a: number,\n): void {\n}"),
        ("tests/a.py", "import x"),
    ]);
    let overview = server.call("inspect_project", json!({"offset": 2, "limit": 1}));
    let areas = json!([{"path": ".", "files": 2}, {"path": "src", "files": 1}, {"path": "tests", "files": 1}]);
    let files = json!([{"path": "src/index.ts", "language": "typescript", "role": "source", "entrypoint": true}]);
    let keys = ["project_types", "languages", "important_files", "areas", "files", "next_offset", "has_more"];
    assert_eq!(
        pick(&overview, &keys),
        json!([["node"], ["typescript", "python"], ["package.json"], areas, files, 3, true])
    );
    assert_eq!(column(&overview["symbols"], "signature"), json!(["export function f( a: number, ): void"]));
    let counts = ["inventory_files", "analyzed_files", "symbols", "imports", "unresolved_imports", "truncated"];
    assert_eq!(pick(&overview["coverage"], &counts), json!([4, 2, 1, 1, 1, false]));
}

#[test]
fn a_lookup_parses_only_the_files_that_hold_the_name_and_pages_them() {
    let server = server_with(&[
        ("a.py", "def find_user(): pass\nclass UserId: pass"),
        ("b.py", "find_user()\n  # find_user\nx = find_user"),
        ("c.py", "other = 1"),
    ]);
    let found = server.call("search_code", json!({"query": "find_user", "kind": "references", "offset": 1}));
    assert_eq!(
        found["matches"],
        json!([{"name": "find_user", "path": "b.py", "line": 3, "column": 5, "text": "x = find_user", "enclosing": "x", "confidence": "syntax"}])
    );
    assert_eq!((&found["total"], &found["coverage"]["parsed_files"]), (&json!(2), &json!(2)));
    assert_eq!(
        column(&server.call("search_code", json!({"query": "USER", "exact": false}))["matches"], "name"),
        json!(["find_user", "UserId"])
    );
    assert_eq!(server.call("search_code", json!({"query": "user"}))["total"], 0);
    server.refuses("search_code", json!({}), "invalid_argument");
}

#[test]
fn every_outside_change_shows_in_the_very_next_call() {
    let server = server_with(&[("a.ts", "export const one = 1"), ("b.ts", "import './a'")]);
    let (root, files) = (&server.files.root, &server.files);
    let check = |names: Value, paths: Value, target: &str| {
        assert_eq!(column(&server.call("inspect_project", json!({}))["symbols"], "name"), names);
        assert_eq!(
            column(&server.call("search_code", json!({"query": "e", "exact": false}))["matches"], "path"),
            paths
        );
        check_imports(&server, "b.ts", &[target]);
    };
    check(json!(["one"]), json!(["a.ts"]), "a.ts");
    files.write("a.ts", "export const three = 1");
    check(json!(["three"]), json!(["a.ts"]), "a.ts");
    let modified = root.join("a.ts").metadata().unwrap().modified().unwrap();
    files.write("a.ts", "export const seven = 1");
    fs::File::options().write(true).open(root.join("a.ts")).unwrap().set_modified(modified).unwrap();
    check(json!(["seven"]), json!(["a.ts"]), "a.ts");
    fs::rename(root.join("a.ts"), root.join("a.tsx")).unwrap();
    check(json!(["seven"]), json!(["a.tsx"]), "a.tsx");
    fs::remove_file(root.join("a.tsx")).unwrap();
    check(json!([]), json!([]), "-");
}

#[test]
fn hostile_files_cost_a_warning_and_nothing_private_is_read() {
    let alias = r#"{"compilerOptions": {"paths": {"alias": ["${configDir}/target.ts"]}}}"#;
    let server = server_with(&[
        ("broken.ts", "function bad( {\nexport function after() {}\n"),
        ("bundle.js", &"function after(){};".repeat(50_000)),
        ("cycle/a.ts", "import './b'"),
        ("cycle/b.ts", "import './a'"),
        ("huge.py", &"#".repeat(3 << 20)),
        ("../outside.json", alias),
        (".env.json", alias),
        (".ssh/hidden.ts", "function after() {}"),
    ]);
    for extension in ["ts", "js", "py", "go", "rs", "cs", "java", "c", "cpp", "swift"] {
        server.files.write(&format!("deep/open.{extension}"), "(\n".repeat(100_000));
        server.files.write(
            &format!("deep/closed.{extension}"),
            format!("x = {}{}", "[\n".repeat(100_000), "]".repeat(100_000)),
        );
    }
    server.files.write("legacy.c", b"// \xC7\xD1\nvoid after() {}");
    let outside = json!(server.files.home.join("outside.json")).to_string();
    for (folder, extends) in [
        ("own", "\"./tsconfig.json\""),
        ("up", "\"../../outside.json\""),
        ("absolute", &outside),
        ("denied", "\"../.env.json\""),
    ] {
        server.files.write(&format!("{folder}/tsconfig.json"), format!("{{\"extends\": {extends}}}"));
        server
            .files
            .write(&format!("{folder}/target.ts"), "import 'alias'\nimport './target'\nimport '../.ssh/hidden'");
        check_imports(&server, &format!("{folder}/target.ts"), &["-", &format!("{folder}/target.ts"), "-"]);
    }
    let coverage = server.call("inspect_project", json!({}))["coverage"].take();
    assert_eq!(coverage["truncated"], true);
    assert_has(
        &coverage["warnings"].to_string(),
        &[
            "broken.ts",
            "(minified): bundle.js",
            "(file too large): huge.py",
            "legacy.c",
            "own/tsconfig.json",
            "up/tsconfig.json",
        ],
    );
    assert_eq!(
        column(&server.call("search_code", json!({"query": "after"}))["matches"], "path"),
        json!(["broken.ts", "legacy.c"])
    );
    assert_eq!(
        column(&server.call("analyze_changes", json!({"paths": "[\"cycle/a.ts\"]"}))["dependents"], "path"),
        json!(["cycle/b.ts"])
    );
    server.refuses("analyze_changes", json!({"paths": [".env"]}), "denied_path");
    server.refuses("search_code", json!({"path": ".ssh/hidden.ts"}), "denied_path");
}

#[test]
fn impact_follows_importers_to_depth_eight() {
    let server = server_with(&[
        ("package.json", r#"{"scripts": {"test": "vitest run", "lint": "touch ran", "build": "x"}}"#),
        ("pnpm-lock.yaml", ""),
        ("src/auth.ts", ""),
        ("src/n1.ts", "import './auth'"),
        ("test/chain.test.ts", "import '../src/n1'"),
        ("test/auth; rm.test.ts", ""),
    ]);
    (2..=10).for_each(|step| drop(server.files.write(&format!("src/n{step}.ts"), format!("import './n{}'", step - 1))));
    let impact = server.call("analyze_changes", json!({"paths": ["src/auth.ts"]}));
    assert_eq!(column(&impact["dependents"], "depth"), json!([1, 2, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(
        impact["dependents"][2],
        json!({"path": "test/chain.test.ts", "via": "src/n1.ts", "depth": 2, "confidence": "resolved"})
    );
    assert_eq!(column(&impact["related_tests"], "confidence"), json!(["resolved_import_chain", "heuristic"]));
    assert_eq!(
        (&impact["affected_areas"], column(&impact["review_signals"], "kind")),
        (&json!(["src", "test"]), json!(["sensitive_area"]))
    );
    assert_has(&impact["coverage"]["warnings"].to_string(), &["8 steps"]);
    assert_eq!(commands(&impact), [".: pnpm run test", ".: pnpm run lint"]);
    fs::remove_file(server.files.root.join("src/n1.ts")).unwrap();
    let deleted = server.call("analyze_changes", json!({"paths": ["src/n1.ts", "src/block.ts"]}));
    assert_eq!(
        (column(&deleted["related_tests"], "confidence"), &deleted["review_signals"]),
        (json!(["heuristic_import_chain"]), &json!([]))
    );
    assert_eq!(commands(&deleted)[0], ".: pnpm run test test/chain.test.ts");
    assert!(!server.files.exists("ran"));
}

#[test]
fn each_runner_is_narrowed_to_the_related_tests() {
    let server = server_with(&[
        ("py/lib.py", ""),
        ("py/example/setup.py", "import lib"),
        ("py/tests/test 한.py", "import lib"),
        ("go/p/a.go", "package p\nfunc Add() {}"),
        ("go/p/sum_test.go", "package p\nfunc TestAdd() { Add() }"),
        ("go/q/other_test.go", "package q\nfunc TestAdd() { Add() }"),
        ("cs/Shop/Cart.cs", "class Cart {}"),
        ("cs/Shop.Tests/BuyTests.cs", "class BuyTests { Cart cart; }"),
        ("mvn/src/main/java/a/Bank.java", "class Bank {}"),
        ("mvn/src/test/java/a/PayTest.java", "class PayTest { Bank bank; }"),
        ("gr/src/test/java/b/OwnTest.java", ""),
    ]);
    let manifests = "py/pyproject.toml go/go.mod rs/Cargo.toml cs/Shop/Shop.csproj cs/Shop.Tests/T.csproj mvn/pom.xml gr/build.gradle.kts";
    manifests.split(' ').for_each(|path| drop(server.files.write(path, "")));
    let check = |path: &str, expected: &[&str]| {
        assert_eq!(commands(&server.call("analyze_changes", json!({"paths": [path]}))), expected)
    };
    check("py/lib.py", &["py: python -m pytest 'tests/test 한.py'"]);
    server.files.write(".venv/pyvenv.cfg", "");
    let python = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
    check("py/lib.py", &[&format!("py: ./../.venv/{python} -m pytest 'tests/test 한.py'")]);
    check("go/p/a.go", &["go: go test ./p"]);
    check("rs/src/lib.rs", &["rs: cargo test"]);
    check("rs/tests/one.rs", &["rs: cargo test --test one"]);
    check(
        "cs/Shop/Cart.cs",
        &["cs/Shop.Tests: dotnet test T.csproj --filter 'BuyTests'", "cs/Shop: dotnet build Shop.csproj"],
    );
    check("mvn/src/main", &["mvn: mvn test -Dtest=PayTest"]);
    check("gr/src/test/java/b/OwnTest.java", &["gr: gradle test --tests OwnTest"]);
}

#[test]
fn git_supplies_the_changes() {
    require!(has_program("git"), "Git");
    let server =
        server_with(&[("old.py", "x = 1\n"), ("user.py", "import old\n"), ("edited.py", ""), (".env", "SECRET=1")]);
    server.files.commit("first");
    server.files.git(&["mv", "old.py", "새.py"]);
    server.files.write_all(&[
        ("edited.py", "y = 1"),
        ("fresh.py", ""),
        ("user.py", "import old\n"),
        (".env", "SECRET=2"),
    ]);
    assert_eq!(
        pick(&server.call("analyze_changes", json!({})), &["changed_files", "excluded_paths"]),
        json!([["edited.py", "fresh.py"], 1])
    );
    let staged = server.call("analyze_changes", json!({"staged": true}));
    assert_eq!(
        (&staged["changed_files"], column(&staged["dependents"], "path")),
        (&json!(["old.py", "새.py"]), json!(["user.py"]))
    );
}

const SHOP: &str = "import os\r\n\r\nclass Response:\r\n    # 닫는다\r\n    @traced\r\n    def close(self):\r\n        return os.path\r\n\r\n\
    class File:\r\n    def close(self):\r\n        def later():\r\n            self.close()\r\n\r\ndef close(): pass\r\nhook = close\r\n";

#[test]
fn a_qualified_name_finds_one_definition_with_its_source() {
    let server = Server::start();
    let hash = server.files.write("shop/net.py", format!("\u{feff}{SHOP}"));
    server.files.write_all(&[
        ("src/io.rs", "impl<T> Response<T> {\n    fn close(&self) {}\n}\n"),
        ("a.cs", "namespace Shop.Net { }\n"),
    ]);
    let places = |query: &str| {
        let found = server.call("search_code", json!({"query": query}))["matches"].take();
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|symbol| format!("{}:{}", text(&symbol["path"]), symbol["line"]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    for (query, expected) in [
        ("Response.close", "shop/net.py:6 src/io.rs:2"),
        ("shop.Response.close()", "shop/net.py:6"),
        ("crate::io::Response::close", "src/io.rs:2"),
        ("net.close", "shop/net.py:14"),
        ("Shop.Net", "a.cs:1"),
        ("Other.close", ""),
    ] {
        assert_eq!(places(query), expected, "{query}");
    }
    let found =
        server.call("search_code", json!({"query": "net.Response.close", "with_source": true}))["matches"][0].take();
    let read = server.call("read_file", json!({"path": "shop/net.py:4-7"}));
    assert_eq!(pick(&found, &["source", "sha256", "next_line"]), json!([read["content"], hash, null]));

    server.files.write("big.py", format!("def big():\n{}", "    pass\n".repeat(200)));
    let big = server.call("search_code", json!({"query": "big", "with_source": true}))["matches"][0].take();
    assert_eq!((text(&big["source"]).lines().count(), &big["next_line"]), (150, &json!(151)));
}

#[test]
fn a_reference_names_the_function_that_it_is_in() {
    let server = Server::start();
    server
        .files
        .write_all(&[("net.py", SHOP), ("a.ts", "export const stop = () => { const done = close(); };\nclose();\n")]);
    let uses = |query: &str| server.call("search_code", json!({"query": query, "kind": "references"}));
    assert_eq!(column(&uses("close")["matches"], "enclosing"), json!(["stop", null, "close.later", "hook"]));
    let qualified = uses("File.close");
    assert_eq!(qualified["matches"], uses("close")["matches"]);
    assert_has(&qualified["coverage"]["warnings"].to_string(), &["may not be of File"]);
    assert_eq!(column(&uses("os.path")["matches"], "enclosing"), json!(["Response.close"]));
}

#[test]
fn entry_points_come_from_manifests_and_from_names_only_without_them() {
    let check = |files: &[(&str, &str)], expected: &[&str]| {
        let server = Server::start();
        server.files.write_all(files);
        let project = server.call("inspect_project", json!({}));
        assert_eq!(column(&project["entrypoints"], "path"), json!(expected));
        assert_eq!(project["map"]["entrypoints"], project["entrypoints"]);
    };
    let package = r#"{"bin": {"shop": "./dist/cli/run.js"}, "exports": {".": {"types": "./x.d.ts", "import": "./dist/shop.mjs"}}}"#;
    check(
        &[
            ("package.json", &format!("\u{feff}{package}")),
            ("src/cli/run.ts", ""),
            ("src/shop.ts", ""),
            ("src/app.ts", ""),
            ("x.d.ts", ""),
        ],
        &["src/cli/run.ts", "src/shop.ts"],
    );
    check(
        &[
            ("pyproject.toml", "[project.scripts]\r\nshop = \"shop.admin:run\"\r\n"),
            ("src/shop/__init__.py", ""),
            ("src/shop/admin/__init__.py", ""),
            ("src/shop/main.py", ""),
            ("examples/demo/setup.py", "setup(entry_points='demo=demo:main')"),
            ("examples/demo/demo.py", ""),
        ],
        &["src/shop/admin/__init__.py", "src/shop/__init__.py"],
    );
    check(
        &[
            ("Cargo.toml", "[[bin]]\npath = \"tool/go.rs\"\n"),
            ("tool/go.rs", ""),
            ("src/lib.rs", ""),
            ("src/cli.rs", ""),
        ],
        &["tool/go.rs", "src/lib.rs"],
    );
    check(&[("go.mod", "module a\n"), ("cmd/a/main.go", ""), ("server.go", "")], &["cmd/a/main.go"]);
    check(&[("package.json", "{"), ("server.js", ""), ("a/b/c/main.js", ""), ("tests/app.js", "")], &["server.js"]);
}

fn shop() -> Server {
    let server = Server::start();
    server.files.write_all(&[
        ("pyproject.toml", ""),
        ("shop/__init__.py", "from .money import total, Coin\nfrom .ui.page import draw\n"),
        ("shop/money.py", "def total(): pass\nclass Coin:\n    pass\ndef _round(): pass\n"),
        ("shop/ui/page.py", "from shop.money import total\ndef draw(): pass\n"),
        ("shop/locale/ko/a.po", ""),
        ("tests/conftest.py", "import shop\nshop.total(); shop.Coin()\n"),
        ("tests/test_a.py", "import shop\nshop.draw()\n"),
        ("tests/test_b.py", "import shop\nshop.total()\n"),
        ("tests/test_c.py", "import shop\nshop.total(shop.Coin())\n"),
    ]);
    server
}

#[test]
fn the_map_has_the_areas_the_tests_and_the_most_imported_files() {
    let server = shop();
    let map = server.call("inspect_project", json!({}))["map"].take();
    let areas = json!([
        {"path": ".", "code_files": 0, "parts": [{"name": "tests", "code_files": 4}, {"name": "shop", "code_files": 3}]},
        {"path": "shop", "code_files": 2, "parts": [{"name": "ui", "code_files": 1}, {"name": "locale", "code_files": 0}]},
    ]);
    let hubs = json!([
        {"path": "shop/money.py", "importers": 2, "names": ["total", "Coin", "_round"]},
        {"path": "shop/ui/page.py", "importers": 1, "names": ["draw"]},
    ]);
    assert_eq!(pick(&map, &["areas", "most_imported"]), json!([areas, hubs]));
    assert_has(text(&map["test_commands"][0]["command"]), &["-m pytest"]);
    let part = server.call("inspect_project", json!({"path": "shop/ui"}))["map"].take();
    assert_eq!((column(&part["areas"], "path"), &part["test_commands"]), (json!(["shop/ui"]), &map["test_commands"]));
    assert_eq!(server.call("inspect_project", json!({"path": "shop/money.py"}))["map"]["areas"], json!([]));
}

#[test]
fn a_folders_map_leaves_out_a_neighbour_whose_name_starts_alike() {
    let server = server_with(&[
        ("app/main.py", "import app.page\nimport app_utils.money\n"),
        ("app/page.py", ""),
        ("app_utils/money.py", ""),
    ]);
    let map = server.call("inspect_project", json!({"path": "app"}))["map"].take();
    assert_eq!(column(&map["most_imported"], "path"), json!(["app/page.py"]));
}

#[test]
fn tests_that_all_import_the_package_are_ranked_by_what_they_use() {
    let tests = shop().call("analyze_changes", json!({"paths": ["shop/money.py"]}))["related_tests"].take();
    assert_eq!(
        column(&tests, "path"),
        json!(["tests/test_c.py", "tests/test_b.py", "tests/test_a.py", "tests/conftest.py"])
    );
    assert_eq!(column(&tests, "uses"), json!([["Coin", "total"], ["total"], null, ["Coin", "total"]]));
}
