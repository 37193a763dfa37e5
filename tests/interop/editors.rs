//! `fill` on code and rich-text editors that others wrote.

use crate::support::*;

const CODE: &str = "function f(a) {\n    if (a) {\n\treturn [\"x\", 'y'];\n}\n\n// (unclosed\n}";
const PROSE: &str = "Dear **Ada** (and Bob),\nsee 1. -> \"this\"\n\nBye";

/// Each page gives its editor's own idea of its text to `got` when Read is pressed.
fn open(user: &User, site: &Site, make: &str) {
    let bundled = user
        .program(&format!("{ROOT}/tests/interop/node_modules/.bin/esbuild"))
        .args([
            &format!("{ROOT}/tests/interop/pages/editors/{make}.js"),
            "--bundle",
            "--outdir=out",
        ])
        .args(["--loader:.ttf=dataurl", "--log-level=error"])
        .status();
    assert!(bundled.unwrap().success());
    site.put_raw("/editor.js", &user.read(&format!("out/{make}.js")));
    site.put_raw(
        "/editor.css",
        &std::fs::read_to_string(user.path(&format!("out/{make}.css"))).unwrap_or_default(),
    );
    user.visit(site, "<link rel=stylesheet href=/editor.css><div id=host style='height:300px;width:700px;position:relative'></div>
        <button onclick='got(read())' style=margin-top:200px>Read</button><script src=/editor.js></script>");
    user.ok("wait 'editable inside=id=host'");
}

fn fills_exactly(makes: &[&str], text: &str) {
    let (site, user) = (Site::new(), User::new());
    let long: String = (0..400).map(|line| format!("line {line}\n")).collect::<String>() + "end";
    for make in makes {
        open(&user, &site, make);
        for text in [text, "(", &long, "short", ""] {
            let filled = user.command("fill id=host --").arg(text).output().unwrap();
            let said =
                String::from_utf8_lossy(&[filled.stdout, filled.stderr].concat()).into_owned();
            assert!(said.starts_with("checked"), "{make}: {said}");
            user.ok("press label=Read");
            assert_eq!(site.received(), [text], "{make}");
        }
        user.ok("fill id=host 'only here'");
        user.fails("wait text 'only here' --timeout 200");
        user.ok("is text 'editable inside=id=host' 'only here'");
    }
}

#[test]
fn code_editors_hold_exactly_the_text() {
    fills_exactly(&["monaco", "monaco-textarea", "ace", "codemirror5", "codemirror6"], CODE);
}

#[test]
fn rich_text_editors_hold_exactly_the_text() {
    fills_exactly(&["quill", "tiptap", "lexical", "slate", "trix", "tinymce"], PROSE);
}

#[test]
fn typing_that_an_editor_adds_to_is_not_called_checked() {
    let (site, user) = (Site::new(), User::new());
    for make in ["monaco", "codemirror6"] {
        open(&user, &site, make);
        user.ok("fill id=host ''");
        assert_eq!(user.delivery("type 'f(['"), "sent", "{make}");
    }
}
