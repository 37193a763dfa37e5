//! What snapshots show, and what waits and assertions conclude from it.

use serde_json::json;

use crate::support::*;

#[test]
fn a_snapshot_has_roles_names_ids_states_and_shape() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<title>T</title><form aria-label=Checkout><label for=e>Email</label><input id=e \
         data-testid=email value=a@b>
         <label><input type=checkbox checked> Keep</label><button disabled><svg width=9 \
         height=9></svg> Pay <b>now</b></button></form>
         <p>Total: <b>$5</b></p><p hidden>Hidden</p><p style='visibility:hidden'>Unseen</p><div \
         style='cursor:pointer'>Card</div>
         <details><summary>More</summary>Folded</details><p style='margin-top:3000px'>Far</p>",
    );
    let nodes = user.nodes();
    let brief: Vec<String> = nodes
        .iter()
        .map(|node| {
            format!("{} {}", node["role"].as_str().unwrap(), node["label"].as_str().unwrap_or(""))
        })
        .collect();
    assert_eq!(
        brief,
        [
            "form Checkout",
            "textbox Email",
            "checkbox Keep",
            "button Pay now",
            "text Total: $5",
            "generic Card",
            "group ",
            "button More",
            "text Far"
        ]
    );
    assert_eq!(
        [&nodes[1]["identifier"], &nodes[1]["value"], &nodes[1]["parentIndex"]],
        [&json!("email"), &json!("a@b"), &json!(0)]
    );
    assert_eq!(
        [
            &nodes[2]["checked"],
            &nodes[3]["enabled"],
            &nodes[5]["clickable"],
            &nodes[8]["offscreen"]
        ],
        [true, false, true, true]
    );
    assert!(nodes[8]["rect"]["y"].as_f64().unwrap() > 3000.0);

    assert_has(user.ok("snapshot"), "Off screen, 1 node:");
    assert_lacks(user.ok("snapshot -i"), "Total");
    assert_lacks(user.ok("snapshot -s checkout"), "Card");
    assert_lacks(user.ok("snapshot -d 0"), "Email");
    assert_has(user.ok("snapshot --raw"), "document");
    user.ok("press label=More");
    assert_eq!(user.data("snapshot --diff")["added"][0]["label"], "Folded");
    assert_has(user.ok("diff snapshot"), "Nothing changed");
}

#[test]
fn changes_without_a_mutation_are_seen_on_small_and_large_pages() {
    let site = Site::new();
    let user = User::new();
    for filler in [0, 1500] {
        user.visit(
            &site,
            &format!(
                "<style id=s>.late{{display:none}}</style><input id=v><x-late></x-late><button \
                 class=late onclick=got('late')>Twin</button><button \
                 onclick=got('early')>Twin</button><p id=note></p><i>Shy</i><button \
                 onclick=\"s.sheet.insertRule('i{{display:none}}')\">Hide</button>
                 <button onclick=\"v.value = 'set'; s.sheet.deleteRule(0); \
                 s.sheet.insertRule('#note::after{{content:&quot;Drawn&quot;}}'); \
                 document.querySelector('x-late').attachShadow({{mode: 'open'}}).innerHTML = \
                 'Attached'\">Change</button>{}",
                "<p>filler</p>".repeat(filler)
            ),
        );
        assert_eq!(user.delivery("press label=Change"), "checked");
        user.ok("press label=Hide");
        user.fails("wait text Shy 0");
        assert_eq!(user.error("press label=Twin")["code"], "AMBIGUOUS_MATCH");
        user.ok("is text id=v set");
        user.ok("wait text Attached");
        user.ok("wait text Drawn");
    }
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn what_is_behind_a_dialog_gives_way_to_what_is_in_it() {
    let site = Site::new();
    let user = User::new();
    let behind = "<button onclick=got('behind')>Save</button>";
    for page in [
        format!(
            "{behind}<dialog id=d><button \
             onclick=got('front')>Save</button></dialog><script>d.showModal()</script>"
        ),
        format!(
            "<div aria-hidden=true>{behind}</div><div role=dialog><button \
             onclick=got('front')>Save</button></div>"
        ),
    ] {
        user.visit(&site, &page);
        user.ok("press label=Save");
        site.expect(&["front"]);
        assert_eq!(user.ok("snapshot").matches("Save").count(), 1);
    }
}

#[test]
fn waits_and_assertions_pass_and_fail_for_the_right_reasons() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<p id=spin>Loading</p><p>Count: <span id=n>0</span></p><p \
         style='opacity:0'>Ghost</p><select><option>A<option>Unpicked</select><input id=i \
         autofocus>
         <button onclick='setTimeout(() => { spin.remove(); n.textContent = 7 }, \
         1000)'>Start</button>",
    );
    for line in [
        "is visible id=spin",
        "is exists label=Ghost",
        "is hidden label=Ghost",
        "is absent id=nope",
        "is editable id=i",
        "is text id=n 0",
        "find count exists",
        "wait 10",
        "wait stable 50",
    ] {
        user.ok(line);
    }
    for line in [
        "is hidden id=spin",
        "is visible label=Ghost",
        "is absent label=Ghost",
        "is editable id=n",
        "is text id=spin loading",
        "wait text Ghost 50",
        "wait text Unpicked 50",
        "find nothing exists",
        "is selected id=i",
    ] {
        user.fails(line);
    }
    assert_eq!(user.data("wait absent id=spinn")["neverMatched"], true);
    user.write(
        "go.ad",
        "press label=Start\nwait absent id=spin\nwait text \"Count: 7\"\nis text id=n 7\n",
    );
    user.ok("replay go.ad");
    let missing = user.error("wait label=Stort 50");
    assert_has(missing["details"]["candidates"][0].as_str().unwrap(), "Start");
    assert_eq!(user.data("find role button list")["matches"][0]["label"], "Start");
}

#[test]
fn a_tree_past_its_limit_is_marked_and_proves_nothing_absent() {
    let site = Site::new();
    let nested = |levels: u32| {
        format!(
            "<button onclick=got(1)>Top</button><script>let at = document.body; for (let i = 0; i \
             < {levels}; i++) at = at.appendChild(document.createElement('div')); at.textContent \
             = 'Bottom'</script>"
        )
    };
    let user = User::on(&site, &nested(1000));
    assert_eq!(user.data("snapshot")["truncated"], false);
    user.ok("is exists label=Bottom");
    user.visit(&site, &nested(2100));
    assert_has(user.ok("snapshot"), "truncated");
    assert_has(user.fails("is absent label=Bottom"), "truncated");
}

#[test]
fn a_check_on_a_large_page_sees_what_a_style_alone_has_changed() {
    let rows = "<li>row <b>x</b></li>".repeat(500);
    let style = "<style>:checked ~ #gone, :checked ~ p b { display: none } :checked ~ div { \
                 margin-top: 3000px }</style>";
    let body = "<input type=checkbox id=switch><h1 id=gone>Vanishes</h1><p id=text>Kept \
                <b>lost</b></p><div><button id=far>Far</button></div>";
    let (site, user) = (Site::new(), User::new());
    for check in [
        "is exists id=gone",
        "wait text Vanishes 1",
        "is text id=text 'Kept lost'",
        "is visible id=far",
    ] {
        user.visit(&site, &format!("{style}{body}<ul>{rows}</ul>"));
        user.ok("snapshot");
        user.ok(check);
        user.ok("press id=switch");
        user.fails(check);
    }
    assert_has(user.fails("is unchecked id=far"), "cannot be checked");
}
