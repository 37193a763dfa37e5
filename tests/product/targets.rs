//! A recorded selector holds nothing that varies, and its note refuses another thing.

use crate::support::*;

/// The selector that is recorded for the element that another one finds.
fn recorded(user: &User, selector: &str) -> String {
    user.by_ref("hover", selector, "");
    words(&user.last_step()).remove(1)
}

fn replay_on_other_data(user: &User) -> Answer {
    let script = user.keep("flow.ad");
    user.write("flow.ad", script.replace(".html\"", ".html#b\""));
    user.run("replay flow.ad --keep-session")
}

#[test]
fn a_test_id_comes_first_then_a_label_and_a_counted_id_never() {
    let site = Site::new();
    let user = User::at(&site, "ids");
    assert_eq!(recorded(&user, "id=_aria_dropdown_item_14"), r#"role=button label="New File""#);
    user.visit(&site, "<button data-testid=pay id=a>Pay</button><button id=save>Save</button><button id=menu></button>
        <button id=item_14></button><input name=email><label>Title <input></label><div><div contenteditable></div></div>");
    for (found_by, written) in [
        ("label=Pay", "id=pay"),
        ("id=save", "role=button label=Save"),
        ("id=menu", "id=menu"),
        ("name=email", "role=textbox name=email"),
        ("editor", "role=textbox editor"),
    ] {
        assert_eq!(recorded(&user, found_by), written);
    }
    assert_lacks(recorded(&user, "id=item_14"), "14");
}

#[test]
fn counts_and_times_are_left_out_and_a_number_that_names_stays() {
    let site = Site::new();
    let user = User::at(&site, "badge");
    user.by_ref("press", "label~=Inbox", "");
    assert_eq!(words(&user.last_step())[1], r#"role=link label~="^Inbox[\\d\\W]*$""#);
    user.replay_own("").passed();

    user.ok(&format!("open {}", site.stored("timestamp-row")));
    assert_eq!(recorded(&user, "role=button"), "role=button label=notes.txt");

    let days: String = (1..=3).map(|day| format!("<button>January {day}, 2027</button>")).collect();
    user.visit(&site, &format!("<p><button>Cart (3)</button></p><p><a href=#>12 comments</a></p><p><button>Delete order <span>12</span></button></p>
        <p><a href=#>Edited 5 minutes ago</a></p><div>{days}</div><ul><li>Report 10:32 <button>Send</button></ul><ul><li>7. Rye <button>Bake</button></ul>
        <button>Create</button><div role=dialog><h2>New loaf</h2><p><button>Cancel</button><button>Create</button></div>"));
    for (found_by, written) in [
        ("label~=Cart", r#"role=button label~="^Cart[\\d\\W]*$""#),
        ("label~=comments", r#"role=link label~="^[\\d\\W]*comments?$""#),
        ("label~=Delete", r#"role=button label="Delete order 12""#),
        ("label~=Edited", r#"role=link label~="^Edited.+$""#),
        ("label~=January.2", r#"role=button label="January 2, 2027""#),
        ("label=Bake", r#"role=button label=Bake within~="^[\\d\\W]*Rye$""#),
        ("label=Create nth=2", r#"role=button label=Create within="New loaf""#),
        ("label=Send", r#"role=button label=Send within~="^Report.+$""#),
    ] {
        assert_eq!(recorded(&user, found_by), written);
    }
}

#[test]
fn a_count_does_not_tell_namesakes_apart_nor_a_role_that_moves_with_the_focus() {
    let site = Site::new();
    let user = User::new();
    user.visit(&site, "<nav><a href=/issues>Issues</a></nav><main><a href=/rye/issues>Issues <span>1</span></a></main>
        <ul><li><span role=button tabindex=0>sums.txt</span><li><span tabindex=-1>list.txt</span></ul>");
    assert_eq!(
        recorded(&user, "label~=1"),
        r#"role=link label~="^Issues[\\d\\W]*$" inside="role=main""#
    );
    assert_eq!(recorded(&user, "role=button"), "label=sums.txt");
}

#[test]
fn a_caption_in_a_drawing_is_pressed_through_to_its_shape() {
    let site = Site::new();
    let user = User::new();
    let shape = |name: &str| {
        format!(
            "<g><rect width=90 height=40 fill=pink onclick='got(\"{name}\")' /><g style=pointer-events:none><text y=20>{name}</text></g></g>"
        )
    };
    user.visit(
        &site,
        &format!(
            "<svg>{}</svg><svg>{}<rect width=90 height=40 /></svg>",
            shape("Greet"),
            shape("Under")
        ),
    );
    user.ok("press text=Greet");
    assert_has(user.fails("press text=Under --timeout 200"), "covered");
    assert_eq!(site.received(), ["Greet"]);
}

#[test]
fn a_cell_is_named_by_its_row_and_column() {
    let site = Site::new();
    let user = User::at(&site, "cell-value");
    user.by_ref("press", "label=17", "");
    assert_eq!(user.last_step(), r#"press "role=gridcell column=2 within=Pears""#);
    replay_on_other_data(&user).passed();
    assert_eq!(user.text_of("id=o"), "editing Pears");

    user.visit(
        &site,
        "<table><tr><th>Fruit<th>State<th>Qty<tr><td>Pears<td>Ripe<td><input value=4></table>",
    );
    assert_eq!(recorded(&user, "label=Ripe"), "role=cell column=State within=Pears");
    assert_eq!(recorded(&user, "role=textbox"), "role=textbox within=Pears");
    assert_eq!(recorded(&user, "label=Pears"), "role=cell label=Pears");
}

#[test]
fn anything_in_a_row_is_tied_to_it_also_if_it_is_the_only_row() {
    let site = Site::new();
    let user = User::on(&site, "<nav><ul><li>Mail <a href=#>Settings</a></ul></nav>
        <ul><li><input type=checkbox><a href=#>Pears</a> <a href=#>Edit</a><button data-testid=bin></button></ul>
        <div><span>Stamps</span> <button>Remove</button></div>");
    for (found_by, written) in [
        ("role=checkbox", "role=checkbox within=Pears"),
        ("label=Edit", "role=link label=Edit within=Pears"),
        ("id=bin", "id=bin within=Pears"),
        ("label=Pears", "role=link label=Pears"),
        ("label=Settings", "role=link label=Settings"),
        ("label=Remove", "role=button label=Remove beside=Stamps"),
    ] {
        assert_eq!(recorded(&user, found_by), written);
    }
}

#[test]
fn a_row_that_only_the_layout_makes_is_found_by_its_line() {
    let site = Site::new();
    let user = User::at(&site, "columns");
    user.by_ref("press", "label=Delete nth=2", "");
    assert_eq!(user.last_step(), r#"press "role=button label=Delete beside=Stamps""#);
    replay_on_other_data(&user).passed();
    assert_eq!(user.text_of("id=o"), "deleted Stamps");
}

#[test]
fn a_match_that_is_another_thing_is_refused_before_input() {
    let site = Site::new();
    let row = |name: &str, id: &str| {
        format!("<li>{name} <button {id} onclick=\"got('{name}')\">Delete</button>")
    };
    let changes = [
        (
            "id=go",
            "<button id=go>New File (2)</button>".into(),
            "<button id=go>New File (7)</button>".into(),
            true,
        ),
        (
            "id=go",
            "<button id=go>New File</button>".into(),
            "<button id=go onclick=got(1)>Upload File</button>".into(),
            false,
        ),
        (
            "id=go",
            "<button data-testid=go>Pay</button>".into(),
            "<button data-testid=go>Buy</button>".into(),
            true,
        ),
        ("id=go", row("Pens", "data-testid=go"), row("Ink", "data-testid=go"), false),
        (
            "'label=Delete nth=2'",
            row("Ink", "") + &row("Pens", ""),
            row("Pens", "") + &row("Ink", ""),
            false,
        ),
        (
            "'role=button nth=2'",
            "<button></button>".repeat(2),
            "<button onclick=got(1)></button>".repeat(3),
            false,
        ),
        (
            "20 15",
            "<button>Keep</button>".into(),
            "<button onclick=got(1)>Wipe</button>".into(),
            false,
        ),
    ];
    let user = User::new();
    for (target, then, now, is_same) in changes {
        user.ok(&format!("open {}", site.put("/page", &then)));
        user.ok(&format!("press {target} --timeout 300"));
        let script = user.keep("flow.ad");
        site.received();
        site.put("/page", &now);
        let replayed = user.run("replay flow.ad");
        assert_eq!(replayed.ok, is_same, "{script}{}", replayed.text());
        assert!(
            is_same || replayed.err.contains("not what this step was recorded on"),
            "{}",
            replayed.text()
        );
        assert_eq!(site.received(), [""; 0]);
        user.run("close");
    }
}

#[test]
fn input_that_reached_the_app_is_in_the_script_though_its_command_failed() {
    let site = Site::new();
    let user = User::on(&site, "<button role=combobox aria-label=Size aria-expanded=false onclick='l.hidden = false'></button>
        <div id=l hidden><div role=option onclick='got(n.value)'>Large</div></div><input id=n maxlength=3>");
    user.fails("fill id=n abcdef");
    user.fails("select label=Size Huge --timeout 200");
    user.ok("press label=Large");
    site.expect(&["abc"]);
    user.replay_own("").passed();
    site.expect(&["abc"]);
}
