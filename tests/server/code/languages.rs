//! One fixture for each language. Each has a Korean name with text before it on its line.

use onputer_testkit::*;

/// The outline as `kind container.name line:column-end_line`, with `+` for what is exported; then where `used` is
/// referred to. The file is tried as LF, as CRLF with a BOM, and as UTF-16.
#[track_caller]
fn check(path: &str, source: &str, outline: &[&str], (used, places): (&str, &[&str])) {
    let server = Server::start();
    for bytes in [source.into(), format!("\u{feff}{}", source.replace('\n', "\r\n")).into_bytes(), utf16(source)] {
        server.files.write(path, bytes);
        let result = server.call("search_code", json!({"path": path}));
        let describe = |each: &Value| {
            let container = each["container"].as_str().map(|name| format!("{name}.")).unwrap_or_default();
            let (kind, name, mark) =
                (text(&each["kind"]), text(&each["name"]), if each["exported"] == true { "+" } else { "" });
            assert_eq!(
                server.call("search_code", json!({"query": name}))["matches"]
                    .as_array()
                    .map(|found| found.contains(each)),
                Some(true),
                "{name}"
            );
            format!("{mark}{kind} {container}{name} {}:{}-{}", each["line"], each["column"], each["end_line"])
        };
        assert_eq!(result["matches"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>(), outline);
        assert_eq!(result["coverage"]["warnings"].as_array().unwrap().len(), 1, "{}", result["coverage"]);
        let references = server.call("search_code", json!({"query": used, "kind": "references"}))["matches"].take();
        let place = |each: &Value| format!("{}:{}", each["line"], each["column"]);
        assert_eq!(references.as_array().unwrap().iter().map(place).collect::<Vec<_>>(), places);
    }
}

#[test]
fn typescript() {
    let source = r#"/* 😀 */ export function 합계(a: number) { const local = "합계"; }
export type * from "./types"; // 합계
export interface Box<in out T> { open(): import("./t").Lid<T> }
export const first = () => 합계(1), second = `${합계}`;
abstract class Shape {
  #hide() {}
  abstract area(): number;
  onClick = () => {};
}
namespace Inner { export enum Color { Red } type Id = string }
"#;
    let outline = [
        "+function 합계 1:25-1",
        "+interface Box 3:18-3",
        "method Box.open 3:34-3",
        "+function first 4:14-4",
        "+variable second 4:35-4",
        "class Shape 5:16-9",
        "method Shape.#hide 6:3-6",
        "method Shape.area 7:12-7",
        "method Shape.onClick 8:3-8",
        "module Inner 10:11-10",
        "+enum Inner.Color 10:31-10",
        "type Inner.Id 10:50-10",
    ];
    check("a.ts", source, &outline, ("합계", &["4:28", "4:47"]));
    check(
        "a.tsx",
        "/* 한 */ const 화면 = <T,>(p: T) => <화면 a='화면'>화면</화면>;",
        &["function 화면 1:15-1"],
        ("화면", &["1:35", "1:49"]),
    );
}

#[test]
fn javascript() {
    let source = "/* 한 */ function* 생성() {}\nlet a, b;\nexport default class Store { static async load() { 생성(); } }\nStore.prototype.save = function () { return { 생성 }; };\nconst { skipped } = /생성/;\n";
    let outline = [
        "function 생성 1:19-1",
        "variable a 2:5-2",
        "variable b 2:8-2",
        "+class Store 3:22-3",
        "method Store.load 3:43-3",
        "function save 4:17-4",
    ];
    check("a.mjs", source, &outline, ("생성", &["3:52", "4:47"]));
}

#[test]
fn python() {
    let source = "값 = 1; _둘 = 2\n@decorate\nclass 계좌(Base):\n    '''값'''\n    async def 입금(self):\n        local = f'{값}'  # 값\n        def switch(): pass\n";
    let outline = [
        "+variable 값 1:1-1",
        "variable _둘 1:8-1",
        "+class 계좌 3:7-7",
        "+method 계좌.입금 5:15-7",
        "function 입금.switch 7:13-7",
    ];
    check("a.py", source, &outline, ("값", &["6:20"]));
}

#[test]
fn go() {
    let source = "package p\n/* 한 */ type 계좌[T any] struct{}\ntype Reader interface { Read() }\nfunc (a *계좌[T]) Close() {\n\tvar s = \"계좌\"\n}\nconst A, b = 1, 2\n";
    let outline = [
        "struct 계좌 2:14-2",
        "+interface Reader 3:6-3",
        "+method Reader.Read 3:25-3",
        "+method 계좌.Close 4:17-6",
        "+variable A 7:7-7",
        "variable b 7:10-7",
    ];
    check("a.go", source, &outline, ("계좌", &["4:10"]));
}

#[test]
fn rust() {
    let source = "/* 한 */ pub struct 계좌<'a>(&'a str);\nimpl<'a> Show for 계좌<'a> {\n    fn show(&self) { println!(\"계좌\", 계좌); }\n}\nmod inner { pub trait T { fn f(); } }\nwrap! { fn hidden() {} }\nmacro_rules! m { () => {} }\n";
    let outline = [
        "+struct 계좌 1:20-1",
        "method 계좌.show 3:8-3",
        "module inner 5:5-5",
        "+trait inner.T 5:23-5",
        "method T.f 5:30-5",
        "function hidden 6:12-6",
        "macro m 7:14-7",
    ];
    check("a.rs", source, &outline, ("계좌", &["2:19", "3:37"]));
}

#[test]
fn csharp() {
    let source = "namespace Shop {\n/* 한 */ public record 계좌(int A) {\n#if DEBUG\n  public 계좌 Copy() {\n#else\n  계좌 Copy(int a) {\n#endif\n    return Log(\"계좌\"); }\n  int Size { get; }\n}\n}\n";
    let outline =
        ["module Shop 1:11-11", "+class Shop.계좌 2:23-10", "+method 계좌.Copy 4:13-8", "variable 계좌.Size 9:7-9"];
    check("a.cs", source, &outline, ("계좌", &["4:10", "6:3"]));
}

#[test]
fn java() {
    let source = "/* 한 */ public class 계좌 {\n  @Override\n  public <T> 계좌 copy() { return log(\"계좌\"); }\n  enum Kind { A }\n  int size;\n}\n";
    let outline =
        ["+class 계좌 1:22-6", "+method 계좌.copy 3:17-3", "enum 계좌.Kind 4:8-4", "variable 계좌.size 5:7-5"];
    check("A.java", source, &outline, ("계좌", &["3:14"]));
}

#[test]
fn c() {
    let source = "#define TWICE(x) 합계(x)\n/* 한 */ static char **합계(int a) { int local; puts(\"합계\"); }\ntypedef struct node { int a; } *link;\nAPI int WINAPI run(void);\nvoid (*hook)(int) = 합계;\n";
    let outline = [
        "+macro TWICE 1:9-1",
        "function 합계 2:23-2",
        "+struct link.node 3:16-3",
        "+type link 3:33-3",
        "+prototype run 4:16-4",
        "+variable hook 5:8-5",
    ];
    check("a.c", source, &outline, ("합계", &["1:18", "5:21"]));
}

#[test]
fn cpp() {
    let source = "namespace shop {\n/* 한 */ class EXPORT 계좌 {\n  int size() const NO_THROW { return 1; }\n  void close();\n};\ntemplate <class T> T& 계좌::get(T& t) { return t; }\n}\n";
    let outline = [
        "+module shop 1:11-7",
        "+class shop.계좌 2:22-5",
        "+method 계좌.size 3:7-3",
        "+prototype 계좌.close 4:8-4",
        "+method 계좌.get 6:27-6",
    ];
    check("a.cpp", source, &outline, ("계좌", &["6:23"]));
    check("a.h", source, &outline, ("계좌", &["6:23"]));
}

#[test]
fn swift() {
    let source = "/* 한 */ public struct 계좌 {\n  var size = 1\n}\nprotocol Shape { func area() -> 계좌 }\nextension Shape {\n  func show() { let s = \"계좌\" }\n}\nfinal class Bank {}\n";
    let outline = [
        "+struct 계좌 1:23-3",
        "variable 계좌.size 2:7-2",
        "protocol Shape 4:10-4",
        "method Shape.area 4:23-4",
        "method Shape.show 6:8-6",
        "class Bank 8:13-8",
    ];
    check("a.swift", source, &outline, ("계좌", &["4:33"]));
}

#[test]
fn a_comment_before_the_body_is_no_part_of_a_signature() {
    let server = Server::start();
    server.files.write_all(&[
        ("a.py", "def f(a):\n    # one\n    # two\n    return a\nclass C(B):  # noqa\n    pass\n"),
        ("b.c", "int g(void) /* why */\n{ return 1; }\n"),
        ("c.ts", "function h(): void // why\n{}\n"),
        ("d.rs", "fn i() // why\n{}\n"),
    ]);
    let signature =
        |name| server.call("search_code", json!({"query": name, "exact": true}))["matches"][0]["signature"].take();
    assert_eq!(
        ["f", "C", "g", "h", "i"].map(signature),
        ["def f(a)", "class C(B)", "int g(void)", "function h(): void", "fn i()"]
    );
}
