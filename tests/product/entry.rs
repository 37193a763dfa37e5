//! Text arrives whole, or the command says what the field holds.

use crate::support::*;

#[test]
fn any_text_reaches_the_app_and_survives_a_replay() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<textarea aria-label=Note>old</textarea><div id=rich contenteditable>old \
         <b>text</b></div><button \
         onclick=\"got(document.querySelector('textarea').value)\">Send</button>",
    );
    let texts = [
        "plain",
        "two\nlines",
        "\"quoted\" \\ it's ${HOME} $& `x`",
        "--delay-ms",
        "日本語 👩‍👩‍👧 é",
        "  spaced  ",
        "",
    ];
    for text in texts {
        let answer = finish(
            user.command("fill label=Note --")
                .arg(text)
                .stdout(std::process::Stdio::piped())
                .spawn()
                .unwrap(),
        );
        assert_has(answer.text(), "checked");
        user.ok("press label=Send");
    }
    site.expect(&texts);
    assert_eq!(user.delivery("fill id=rich 'new words'"), "checked");
    user.ok("session save-script texts.ad");
    user.ok("replay texts.ad");
    site.expect(&texts);
}

#[test]
fn a_mask_may_reformat_but_a_field_may_not_lose_text() {
    let site = Site::new();
    let user = User::on(
        &site,
        r#"<input id=phone oninput="value = value.replace(/\D/g, '').replace(/(\d{3})(\d{3})(\d+)/, '($1) $2-$3')">
           <input id=cancel onbeforeinput="event.preventDefault(); value = (event.data ?? '').toUpperCase()">
           <input id=short maxlength=4><input id=number type=number><input id=stuck value=same oninput="value = 'same'">"#,
    );
    let phone = user.data("fill id=phone 5551234567");
    assert_eq!((&phone["delivery"], &phone["value"]), (&"sent".into(), &"(555) 123-4567".into()));
    assert_eq!(user.last_step(), r#"fill "id=phone" "5551234567""#);
    assert_eq!(user.data("fill id=cancel abc")["value"], "ABC");
    for (field, held) in [("short", "abcd"), ("number", ""), ("stuck", "same")] {
        let error = user.error(&format!("fill id={field} abcdfg"));
        assert_eq!(
            (&error["details"]["value"], &error["details"]["delivery"]),
            (&held.into(), &"sent".into())
        );
    }
    assert_has(user.script(), "# failed (sent): fill");
}

#[test]
fn typing_is_real_keys_and_needs_a_focus() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<form onsubmit=\"got('submit ' + q.value);return false\"><input id=q onkeydown=\"keys += \
         event.key\"></form><button onclick=got(keys)>Keys</button><script>keys = ''</script>",
    );
    assert_has(user.refused("type hello"), "No text field has the focus");
    user.ok("fill id=q ab --delay-ms 5");
    assert_eq!(user.last_step(), r#"fill "id=q" "ab" --delay-ms 5"#);
    assert_eq!(user.delivery("type C!"), "checked");
    user.ok("keyboard enter");
    user.ok("key Control+a");
    user.ok("type z");
    user.ok("paste ' pasted'");
    user.ok("key Enter");
    user.ok("press label=Keys");
    site.expect(&["submit abC!", "submit z pasted", "DeleteabC!EnterControlazControlvEnter"]);
    assert_has(user.refused("type hello"), "No text field has the focus");
    assert_has(user.refused("key Entre"), "is not a key");
}

#[test]
fn text_never_goes_to_a_field_that_steals_the_focus() {
    let site = Site::new();
    let user =
        User::on(&site, "<input id=a onfocus=b.focus()><input id=b oninput=got(this.value)>");
    user.refused("fill id=a secret");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn dates_and_other_pickers_take_one_format() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<body onchange=got(event.target.value)><input id=d type=date><input id=t \
         type=time><input id=r type=range>",
    );
    for (field, value) in [("d", "2027-01-31"), ("t", "14:30"), ("r", "70")] {
        assert_eq!(user.delivery(&format!("fill id={field} {value}")), "checked");
        site.expect(&[value]);
    }
    assert_has(user.refused("fill id=d 31/01/2027"), "cannot hold");
    assert_eq!(user.data("get text id=d")["text"], "2027-01-31");
}

#[test]
fn select_prefers_text_to_value_and_opens_drawn_lists() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<select aria-label=Size onchange=got(this.value)><option value=2>1</option><option \
         value=x>2</option><option value=y>Large</option><option disabled>Gone</option><option \
         hidden>Secret</option></select><button onclick=got('deleted')>Delete</button>
         <button role=combobox aria-label=Colour onclick='l.hidden = false'>Red</button><ul id=l \
         role=listbox hidden onclick='got(event.target.textContent); l.hidden = true'><li \
         role=option>Red<li role=option>Blue</ul>",
    );
    assert_eq!(user.delivery("select label=Size 2"), "checked");
    user.ok("select label=Size y");
    user.ok("select label=Colour Blue");
    site.expect(&["x", "y", "Blue"]);
    assert_eq!(user.last_step(), r#"select "label=Colour" "Blue""#);
    for option in ["Gone", "Secret"] {
        assert_has(user.refused(&format!("select label=Size {option}")), "disabled");
    }
    assert_has(user.refused("select label=Delete Blue"), "does not say that it has options");
    assert_has(user.fails("select label=Size Huge --timeout 0"), "\"Large\" = \"y\"");
    assert_has(user.fails("press label=Size"), "select TARGET OPTION");
}

#[test]
fn uploads_reach_inputs_and_choosers_and_replay_from_anywhere() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<script>const send = async (input) => got(input.files[0].name + ' ' + await \
         input.files[0].text())</script>
         <input id=plain type=file onchange=send(this)><input id=h type=file hidden \
         onchange=send(this)><button onclick=h.click()>Attach</button>
         <label>Photo<input type=file hidden onchange=send(this)></label><button>Nothing</button>",
    );
    user.write("a b.txt", "hello");
    for target in ["id=plain", "label=Attach", "label=Photo"] {
        user.ok(&format!("upload {target} 'a b.txt'"));
        site.expect(&["a b.txt hello"]);
    }
    assert_has(user.refused("upload id=plain missing.txt"), "missing.txt");
    user.ok("session save-script other/up.ad");
    assert!(
        user.command("replay up.ad")
            .current_dir(user.path("other"))
            .output()
            .unwrap()
            .status
            .success()
    );
    site.expect(&["a b.txt hello"; 3]);
    assert_has(user.fails("upload label=Nothing 'a b.txt'"), "opened no file chooser");
}

#[test]
fn typed_text_that_is_cut_short_and_numbers_that_change_are_failures() {
    let site = Site::new();
    let user = User::on(
        &site,
        r#"<input id=old value=abc maxlength=5><input id=short maxlength=3><input id=digits oninput="value = value.replace(/\D/g, '')">
           <input id=money oninput="value = '$' + Number(value).toFixed(2)">"#,
    );
    user.ok("focus id=old");
    user.ok("key End");
    assert_has(user.fails("type abc"), "abcab");
    user.ok("focus id=short");
    assert_has(user.fails("type 'abcdef\n'"), "lost text");
    for amount in ["12.50", "-5", "1,5"] {
        assert_has(user.fails(&format!("fill id=digits -- {amount}")), "lost text");
    }
    assert_eq!(user.data("fill id=money 12.5")["value"], "$12.50");
}

#[test]
fn select_waits_for_its_own_list() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<div id=from role=combobox aria-expanded=false onclick='setTimeout(() => own.hidden = \
         false, 200)'>From</div>
         <ul role=listbox><li role=option onclick=got('to')>Rome</ul><ul id=own role=listbox \
         hidden><li role=option onclick=got('from')>Rome</ul>",
    );
    user.ok("select id=from Rome");
    site.expect(&["from"]);
}

#[test]
fn text_that_the_browser_respells_is_not_lost() {
    let user = User::on(
        &Site::new(),
        "<input id=when type=datetime-local><input id=at type=time><input id=mail type=email>",
    );
    for line in
        ["fill id=when 2027-01-31T14:30:00", "fill id=at 14:30:00", "fill id=mail ann@bücher.de"]
    {
        assert_eq!(user.delivery(line), "checked", "{line}");
    }
}
