//! Input on widgets that draw themselves, and what the tree says of them.

use crate::support::*;

#[test]
fn typing_from_the_console_stays_in_its_field() {
    let site = Site::new();
    let user = User::at(&site, "covered-editor");
    let mut console = Terminal::open(&user, "attach");
    console.pick("Editor", "editor").send("tabc\r").see("key \"Enter\"");
    assert_eq!(
        (user.text_of("label=Editor"), user.text_of("label=Name")),
        ("abc\n".into(), "".into())
    );
    assert_has(user.script(), "focus \"role=textbox label=Editor\"\ntype \"abc\"");

    let user = User::on(&site, "<form onsubmit='got(n.value); return false'><input id=n aria-label=Name autofocus></form>
        <input aria-label=Shy onfocus='n.focus()'><input aria-label=Robbed id=r><button onclick='n.focus()'>Steal</button>");
    let mut console = Terminal::open(&user, "attach");
    console
        .pick("Shy", "shy")
        .send("tabc\r")
        .see("key \"Enter\"")
        .escape_from("choose the field again");
    console.pick("Robbed", "robbed").send("tx").see("type \"x\"");
    user.ok("press label=Steal");
    console.send("y").see("Robbed\" does not have the focus");
    assert_eq!((user.text_of("id=n"), site.received()), ("".into(), vec![]));
}

#[test]
fn typing_replays_to_what_the_person_left() {
    let site = Site::new();
    let limited = site.page("<input aria-label=Code maxlength=3 autofocus>");
    let cases = [
        (site.stored("autoclose"), "f()x", "f()x"),
        (site.stored("autoclose"), "g()\x7fy", "g(y"),
        (limited, "abcde", "abc"),
    ];
    for (page, keys, left) in cases {
        let user = User::new();
        user.ok(&format!("open {page}"));
        let mut console = Terminal::open(&user, "attach");
        console.pick("Code", "code").send("t").send(keys).send("\x1b[F").see("key \"End\"");
        assert_eq!(user.text_of("label=Code"), left);
        assert_lacks(user.script(), "# failed");
        user.replay_own("").passed();
        assert_eq!(user.text_of("label=Code"), left);
    }
}

#[test]
fn points_stay_points_and_are_recorded_in_their_element() {
    let site = Site::new();
    let user = User::at(&site, "drag-point");
    user.ok("gesture drag '50 50' '700 300' 0 50");
    assert_eq!(user.text_of("id=o"), "down 50,50 up 700,300");
    assert_has(user.script(), r#"gesture drag "id=b at=50,50" "id=b at=700,300""#);

    user.ok(&format!("open {}", site.stored("canvas")));
    user.ok("press 30 20 --element");
    assert_eq!(user.text_of("id=o"), "30,20");
    assert_has(user.script(), r#"press "id=plan at=30,20""#);
    let mut console = Terminal::open(&user, "attach");
    let (x, y) = console.see("MB").locate("2 Screen");
    console.mouse(0, (x + 2, y + 6), true).mouse(0, (x + 2, y + 6), false);
    until("a second press", || user.text_of("id=o") != "30,20");
    let across: f32 = user.text_of("id=o").split(',').next().unwrap().parse().unwrap();
    assert!(across < 300.0, "{across}");

    user.visit(&site, "<canvas id=plan width=99 height=50 style='margin:900px 80px' onclick='got([event.offsetX, event.offsetY])'></canvas>");
    user.ok("press 'id=plan at=30,20'");
    site.expect(&["30,20"]);
    assert_has(user.refused("press 'id=plan at=300,20'"), "only 99x50");
}

#[test]
fn a_drag_scrolls_on_its_way() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<p draggable=true id=card>Card</p><div style=height:3000px></div>
        <p id=bin ondragover='return false' ondrop=\"got('dropped')\">Bin</p>",
    );
    user.ok("gesture drag id=card id=bin 50 100");
    site.expect(&["dropped"]);
}

#[test]
fn a_list_that_draws_its_own_scrolling_scrolls() {
    let site = Site::new();
    let user = User::at(&site, "wheel-list");
    assert_eq!(user.delivery("scroll down --until 'label=\"Row 60\"'"), "checked");
    assert_has(user.ok("scroll up --pixels 80"), "Moved 80 px");
    user.ok("scroll top");
    user.ok("is visible 'label=\"Row 0\"'");
    assert_eq!(user.delivery("scroll up"), "sent");

    user.visit(&site, "<div id=l style='height:120px;width:200px;overflow:hidden'><div id=rows></div></div><script>let y = 0;
        for (let n = 0; n < 40; n++) rows.innerHTML += `<p>Line ${n}`;
        l.onwheel = (e) => requestAnimationFrame(() => rows.style.translate = `0 ${y -= e.deltaY}px`)</script>");
    user.ok("scroll down --until 'label=\"Line 30\"'");
    user.ok("is visible 'label=\"Line 30\"'");
}

#[test]
fn an_input_behind_its_kits_drawing_takes_input_unless_that_is_covered() {
    let site = Site::new();
    let user = User::at(&site, "slider");
    assert_eq!(user.delivery("fill label=Size 70"), "checked");
    assert_eq!(user.delivery("focus label=Size"), "checked");
    user.ok("press label=Size");

    let hidden = "<div style='position:relative;height:40px'><input aria-label=Tags style='opacity:0;width:1px;height:1px;padding:0;border:0'></div>";
    user.visit(&site, hidden);
    assert_eq!(user.delivery("fill label=Tags rye"), "checked");
    user.visit(&site, &format!("{hidden}<div id=veil style='position:fixed;inset:0'></div>"));
    assert_has(user.refused("fill label=Tags rye"), "covered");
}

#[test]
fn a_ref_outlives_its_fields_text_and_a_dialog_over_the_app() {
    let site = Site::new();
    let user = User::at(&site, "ref-dies");
    let code = user.reference("label=Code");
    for text in ["one", "two", "three"] {
        assert_eq!(user.delivery(&format!("fill {code} {text}")), "checked");
    }

    user.visit(&site, "<style>body > div { position: fixed; inset: 0 }</style><div><div><p id=t>Empty</p><button>Add</button></div></div>
        <div id=modal><div><p>New</p><button onclick=\"t.textContent = 'One item'; modal.remove()\">Done</button></div></div>");
    let add = user.reference("label=Add");
    user.ok("press label=Done");
    user.ok(&format!("press {add}"));
}

#[test]
fn names_and_states_are_as_in_the_browsers_own_tree() {
    let site = Site::new();
    let user = User::at(&site, "pseudo");
    assert_has(user.ok("snapshot"), "link \"Issues\"");
    user.ok(&format!("open {}", site.stored("names")));
    let shown = user.ok("snapshot");
    for line in [
        "link \"Choose a Date\"",
        "textbox \"Mail\" [required] [invalid]",
        "columnheader \"Qty\" [ascending]",
    ] {
        assert_has(&shown, line);
    }
    assert_eq!(user.data("get attrs role=columnheader")["node"]["sort"], "ascending");
}
