use std::cell::Cell;

use super::*;

const HEADER: &str = "--- a/f\n+++ b/f\n";

fn patched(content: &str, patch: &str) -> Result<String, PatchError> {
    let patch = if patch.starts_with("@@") { format!("{HEADER}{patch}") } else { patch.to_owned() };
    apply(&Patch::parse(&patch)?.files[0], content)
}

#[track_caller]
fn check(content: &str, patch: &str, expected: &str) {
    assert_eq!(patched(content, patch).as_deref(), Ok(expected));
}

#[track_caller]
fn refuse(content: &str, patch: &str, message: &str) {
    let error = patched(content, patch).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

fn update(body: &str) -> String {
    format!("*** Begin Patch\n*** Update File: f\n{body}*** End Patch")
}

#[track_caller]
fn check_names(patch: &str, expected: &[(Option<&str>, Option<&str>)]) {
    let files = Patch::parse(patch).unwrap().files;
    assert_eq!(files.iter().map(|file| (file.old.as_deref(), file.new.as_deref())).collect::<Vec<_>>(), expected);
}

#[test]
fn counts_come_from_the_body() {
    check(
        "a\nb\nc\nd\ne\nf\n",
        "@@ -1,2 +1,2 @@\n a\n-b\n+B\n c\n+c2\n@@ -5,9 +6,1 @@\n e\n-f\n+F\n",
        "a\nB\nc\nc2\nd\ne\nF\n",
    );
    check("a\n\nb\n", "@@\n a\n\n-b\n+B\n\n\n", "a\n\nB\n");
    check("a\n", "@@ ... @@\n-a\n+b", "b\n");
}

#[test]
fn prose_is_skipped_only_where_it_cannot_be_a_lost_line() {
    check("a\n", &format!("Here:\n- one\n```diff\n{HEADER}@@\n-a\n+b\n```\nIt does:\n- two\n"), "b\n");
    check("a\n", "@@ -1 +1 @@\n-a\n+b\n\nThat is all.\n", "b\n");
    check("a\n", "@@ -1 +1 @@\n-a\n+b\n-- \n2.47.3\n", "b\n");
    refuse("a\nb\nc\n", "@@\n-a\n+A\nb\n-c\n+C\n", "patch line 6: \"b\" belongs to no hunk");
    refuse("a\nb\nc\n", "@@ -1 +1 @@\n-a\n+A\nb\n-c\n+C\n", "patch line 7: \"-c\" belongs to no hunk");
    refuse("a\n", &format!("{HEADER}-a\n+b\n"), "belongs to no hunk");
    refuse("a\n", "just words", "no file is named");
}

#[test]
fn lines_that_look_like_headers_stay_lines() {
    check("-- x\nm\nn\n", "@@ -1 +1 @@\n--- x\n+++ y\n@@ -3 +3 @@\n-n\n+N\n", "++ y\nm\nN\n");
    check("-- x\nm\n", "@@\n--- x\n+++ y\n m\n", "++ y\nm\n");
    check("*** Update File: g\n", "@@\n *** Update File: g\n+x\n", "*** Update File: g\nx\n");
}

#[test]
fn a_hunk_moves_to_the_nearest_fit_only_if_its_header_is_sound() {
    check("x\na\nx\nb\nx\n", "@@ -2,1 +2,1 @@\n-x\n+X\n", "x\na\nX\nb\nx\n");
    check("x\na\nx\n", "@@ -3,7 +3,7 @@\n-x\n+X\n", "x\na\nX\n");
    refuse("x\na\nx\n", "@@ -2,7 +2,7 @@\n-x\n+X\n", "(lines 1, 3)");
    refuse("x\na\nx\n", "@@ -90,1 +90,1 @@\n-x\n+X\n", "(lines 1, 3)");
    refuse("x\na\nx\n", "@@\n-x\n+X\n", "hunk 1 of f (patch line 3) fits in more than one place (lines 1, 3)");
    refuse("a\n", "@@\n+b\n", "give it context");
}

#[test]
fn hunks_may_share_context_or_come_out_of_order() {
    check("a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", "A\nb\nC\n");
    check("a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A\n", "A\nb\nC\n");
    refuse("a\nb\n", "@@\n-a\n+A\n@@\n-a\n+B\n", "an earlier hunk changes");
    refuse("a\nb\n", "@@ -1,2 +1,0 @@\n-a\n-b\n@@ -1,0 +1,1 @@\n+x\n", "does not match");
}

#[test]
fn an_insertion_before_changed_lines_does_not_free_them_for_a_later_hunk() {
    let two_hunks = "@@\n-b\n-c\n+X\n@@\n a\n+i\n";
    check("a\nb\nc\n", two_hunks, "a\ni\nX\n");
    refuse("a\nb\nc\n", &format!("{two_hunks}@@\n-c\n+Y\n"), "an earlier hunk changes");
}

#[test]
fn endings_follow_the_file_unless_the_patch_quotes_them() {
    check("a\r\nb\r\n", "@@\n a\n-b\n+B\n+C\n", "a\r\nB\r\nC\r\n");
    check("a\nb\n", "--- a/f\r\n+++ b/f\r\n@@\r\n a\r\n-b\r\n+B\r\n", "a\nB\n");
    check("a\r\nb\nc\r\nd\n", "@@\n a\n-b\n-c\n+B\n+C\n d\n", "a\r\nB\nC\r\nd\n");
    check("a\r\n", "@@ -1 +1 @@\n-a\r\n+a\n", "a\n");
    check("a\r\n", "@@ -1,0 +2 @@\n+b\n", "a\r\nb\r\n");
}

#[test]
fn the_final_newline_changes_only_by_a_marker() {
    let marker = "\\ No newline at end of file\n";
    check("a\nb", "@@\n a\n-b\n+B\n", "a\nB");
    check("a\r\nb", "@@\n b\n+c\n", "a\r\nb\r\nc");
    check("a", &format!("@@\n-a\n{marker}+a\n"), "a\n");
    check("a\na\n", &format!("@@\n-a\n+a\n{marker}"), "a\na");
    refuse("a\n", &format!("@@\n-a\n{marker}+b\n"), "the file ends with a newline");
    refuse("a\nb\n", &format!("@@\n-a\n+A\n{marker}"), "not the end of the file");
    refuse("a\n", &format!("@@\n-a\n+A\n{marker}+B\n"), "a line follows");
}

#[test]
fn the_envelope_dialect_places_hunks_by_anchors() {
    let file = "class A:\n  def run(self):\n    go()\nclass B:\n  def run(self):\n    go()\n";
    let expected = "class A:\n  def run(self):\n    go()\nclass B:\n  def run(self):\n    stop()\n";
    let change = "-    go()\n+    stop()\n";
    check(file, &update(&format!("@@ class B\n@@   def run(self):\n{change}")), expected);
    check(file, &update(&format!("{change}*** End of File\n")), expected);
    check("a\n", &update("@@\n+b\n"), "a\nb\n");
    refuse(file, &update(&format!("@@ def run\n{change}")), "(lines 3, 6)");
    refuse(file, &update(&format!("@@ class C\n{change}")), "names \"class C\"");
    refuse(file, &update(&format!("{change}lost\n")), "\"lost\" belongs to no hunk");
    refuse(file, "*** Begin Patch\n*** Add File: f\n+half", "may have been cut short");
}

#[test]
fn trailing_blanks_may_differ_if_the_hunk_then_fits_once() {
    check("a  \r\nb\t\r\n \r\nc\r\n", "@@\n a\n-b\n+B\n\n c\n", "a  \r\nB\r\n \r\nc\r\n");
    check("a\nb\n", &update("@@\n a \n-b\n+B\n"), "a\nB\n");
    check("x \nx\n", "@@\n-x\n+X\n", "x \nX\n");
    refuse("x \na\nx \n", "@@ -3 +3 @@\n-x\n+X\n", "But for trailing whitespace, it fits at lines 1, 3");
    refuse("x \na\nx \n", "@@\n-a\n+A\n@@\n-x\n+X\n", "it fits at lines 1, 3");
    refuse("x\na\nx \n", "@@ -3 +3 @@\n-x\n+X\n", "it fits at lines 1, 3");
    check("a:\n  go\nb:\n  go \n", &update("@@ b:\n-  go\n+  stop\n"), "a:\n  go\nb:\n  stop\n");
    refuse(" a\n", "@@\n-a\n+b\n", "leading whitespace");
}

#[test]
fn an_envelope_may_be_indented() {
    check("", "  *** Add File: f\n  +x\n  +y\n", "x\ny\n");
    check("a\n", "*** Begin Patch\n*** Update File: f\n@@\n-a\n+b\n    *** End Patch\n", "b\n");
    check(
        "a\n\nb\n",
        "\n\t*** Begin Patch\n\t*** Update File: f\n\t@@\n\t a\n\n\t-b\n\t+c\n\t*** End Patch\n",
        "a\n\nc\n",
    );
    check("a\n", "*** Begin Patch\r\n  *** Update File: f\r\n  -a\r\n  +b\r\n*** End Patch", "b\n");
    check("*** End Patch\n", &update(" *** End Patch\n+b\n"), "*** End Patch\nb\n");
    check(
        "*** Begin Patch\n*** End Patch\n",
        "@@\n *** Begin Patch\n+b\n *** End Patch\n",
        "*** Begin Patch\nb\n*** End Patch\n",
    );
}

#[test]
fn names_are_read_in_every_form() {
    check_names("--- a/한 글.md\t2026\n+++ b/한 글.md\t2026\n@@\n-a\n", &[(Some("한 글.md"), Some("한 글.md"))]);
    check_names(
        "--- /dev/null\n+++ \"b/\\355\\225\\234\"\n@@\n+a\n--- a\\x\n+++ /dev/null\n@@\n-a\n",
        &[(None, Some("한")), (Some("a/x"), None)],
    );
    check_names("--- a/x\n+++ a/x\n@@\n-a\n", &[(Some("a/x"), Some("a/x"))]);
    check_names(
        "diff --git a/o p b/n q\nrename from o p\nrename to n q\n--- a/g\n+++ b/g\n@@\n-a\ndiff --git a/e b/e\nnew file mode 100644\n",
        &[(Some("o p"), Some("n q")), (Some("g"), Some("g")), (None, Some("e"))],
    );
    check_names(
        "*** Add File: n\n+x\n*** Delete File: d\n*** Update File: o\n*** Move to: m\n",
        &[(None, Some("n")), (Some("d"), None), (Some("o"), Some("m"))],
    );
    for name in ["/etc/x", "C:/x", "x/../y", "x//y"] {
        refuse("", &format!("--- /dev/null\n+++ {name}\n@@\n+a\n"), "not a plain path");
    }
}

#[test]
fn what_cannot_be_done_is_refused() {
    for (header, message) in [
        ("new file mode 120000", "not links"),
        ("index 1..2 160000", "not links"),
        ("copy from g", "copies"),
        ("GIT binary patch", "binary"),
        ("index 1..2 100644", "has no hunk"),
    ] {
        refuse("", &format!("diff --git a/f b/f\n{header}\n"), message);
    }
}

thread_local! {
    /// How many more lines the running test may compare.
    #[allow(clippy::missing_const_for_thread_local, reason = "it is const, which clippy misses on MinGW")]
    static COMPARISONS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

pub(super) fn count_comparison() {
    COMPARISONS_LEFT.set(COMPARISONS_LEFT.get().checked_sub(1).expect("too many lines were compared"));
}

#[test]
fn a_miss_in_a_repetitive_file_takes_a_linear_number_of_comparisons() {
    let file = ("same\n".repeat(999) + "other\n").repeat(20);
    let context = " same\n".repeat(1000);
    // The hunk's rarest line is nowhere, here and there, or nearly everywhere.
    for removed in ["absent", "other", "same"] {
        COMPARISONS_LEFT.set(2 * file.lines().count());
        refuse(&file, &format!("@@ -1 +1 @@\n{context}-{removed}\n{context}"), "does not match");
    }
}

/// A hunk that has no rare line is looked for by this scan.
#[test]
fn a_scan_of_identical_lines_takes_a_linear_number_of_comparisons() {
    #[derive(Clone)]
    struct CountedLine(&'static str);

    impl PartialEq for CountedLine {
        fn eq(&self, other: &Self) -> bool {
            count_comparison();
            self.0 == other.0
        }
    }

    let file = vec![CountedLine("same"); 20_000];
    for (last, places) in [("same", 19_000), ("other", 0)] {
        let wanted = [&file[..1000], &[CountedLine(last)]].concat();
        COMPARISONS_LEFT.set(3 * (file.len() + wanted.len()));
        assert_eq!(onputer_base::text::occurrences(file.iter().cloned(), &wanted).count(), places);
    }
}

#[test]
fn a_soup_of_markers_never_loses_a_line() {
    let pieces =
        ["@@\n", "@@ -1 +1 @@\n", " a\n", "-a\n", "-b\r\n", "+한\n", "+", "\n", "\\ No newline\n", "*** End of File\n"];
    let mut random = fastrand::Rng::with_seed(3);
    for prefix in ["--- a/f\n+++ b/f\n@@\n", "*** Begin Patch\n*** Update File: f\n"].repeat(3000) {
        let body: String = (0..random.usize(..7)).map(|_| random.choice(pieces).unwrap()).collect();
        super::fuzz::exercise(prefix, &(body + if prefix.starts_with('*') { "*** End Patch" } else { "" }));
    }
}
