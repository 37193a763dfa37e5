//! Input reaches the element that was named, or nothing.

use crate::support::*;

#[test]
fn covers_are_named_and_never_pressed_through() {
    let site = Site::new();
    let user = User::new();
    let button =
        "<button onclick=got('pay')>Pay</button><input aria-label=Card oninput=got('typed')>";
    let covers = [
        (
            "<div id=veil onclick=got('veil') \
             style='position:fixed;inset:0;background:#0008'></div>",
            "veil",
        ),
        (
            "<div id=glass onclick=got('glass') style='position:fixed;inset:0;opacity:0'></div>",
            "glass",
        ),
        ("<dialog id=d aria-label=Cookies>Hi</dialog><script>d.showModal()</script>", "dialog"),
        (
            "<iframe id=ad srcdoc='ad' \
             style='position:fixed;inset:0;width:100%;height:100%'></iframe>",
            "ad",
        ),
    ];
    for (cover, name) in covers {
        user.visit(&site, &format!("{button}{cover}"));
        assert_has(user.refused("press label=Pay"), name);
        assert_has(user.refused("fill label=Card 42"), name);
    }
    user.visit(&site, "<button onclick=got('pay') style='pointer-events:none'>Pay</button>");
    assert_has(user.refused("press label=Pay"), "takes no pointer input");
    user.visit(
        &site,
        "<div style='height:0;overflow:hidden'><button onclick=got('pay')>Pay</button></div>",
    );
    user.refused("press label=Pay");
    assert_eq!(site.received(), [""; 0]);
    assert_lacks(user.script(), "Pay");
}

#[test]
fn a_free_part_is_used_and_a_passing_cover_is_waited_out() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=got('pay') style='width:300px;height:40px'>Pay</button>
         <div onclick=got('badge') \
         style='position:absolute;left:0;top:0;width:260px;height:80px'></div>",
    );
    user.ok("press label=Pay");
    site.expect(&["pay"]);

    user.visit(
        &site,
        "<button onclick=got('pay')>Pay</button><div id=v onclick=got('veil') \
         style='position:fixed;inset:0'></div><script>setTimeout(() => v.remove(), 500)</script>",
    );
    user.ok("press label=Pay");
    site.expect(&["pay"]);
}

#[test]
fn a_cover_that_appears_with_the_pointer_gets_nothing() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=got('pay') onmouseover='trap.hidden=false'>Pay</button>
         <div id=trap hidden onmousedown=got('trap') onclick=got('trap') \
         style='position:fixed;inset:0'></div>",
    );
    assert_has(user.refused("press label=Pay"), "trap");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn disabled_controls_are_refused_until_they_are_enabled() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button disabled onclick=got(1)>Native</button>
         <div role=button aria-disabled=true onclick=got(2)><span id=inner>Aria</span></div>
         <fieldset disabled><button onclick=got(3)>Set</button></fieldset>
         <div inert><button onclick=got(4)>Inert</button></div>
         <input aria-label=Fixed readonly>
         <button id=late disabled onclick=got('late')>Late</button>
         <button onclick='setTimeout(() => late.disabled = false, 300)'>Arm</button>",
    );
    for target in ["label=Native", "label=Aria", "id=inner", "label=Set"] {
        assert_has(user.refused(&format!("press {target}")), "disabled");
    }
    assert_has(user.refused("press label=Inert"), "inert");
    assert_has(user.refused("fill label=Fixed x"), "read-only");
    user.ok("press label=Arm");
    user.ok("press label=Late");
    site.expect(&["late"]);
}

#[test]
fn a_moving_target_is_pressed_only_once_it_rests() {
    let site = Site::new();
    let user = User::new();
    let movers = [
        "b.style.transition = 'left .7s linear'; b.style.left = '600px'",
        "b.animate([{left: '0px'}, {left: '600px'}], {duration: 700, fill: 'forwards'})",
        "let x = 0; (function step() { b.style.left = (x += 20) + 'px'; if (x < 600) \
         requestAnimationFrame(step) })()",
        "let x = 0; const t = setInterval(() => { b.style.left = (x += 50) + 'px'; if (x == 600) \
         clearInterval(t) }, 40)",
    ];
    for mover in movers {
        let html = format!(
            "<button id=go>Go</button><button id=b style='position:absolute;top:90px;left:0' \
             onclick='got(this.offsetLeft)'>Catch</button><script>go.onclick = () => {{ {mover} \
             }}</script>"
        );
        user.visit(&site, &html);
        user.write("catch.ad", "press label=Go\npress label=Catch\n");
        user.ok("replay catch.ad");
        site.expect(&["600"]);
    }
    user.visit(
        &site,
        "<style>@keyframes m{to{left:600px}}</style><button onclick=got(1) \
         style='position:absolute;left:0;animation:m 1s linear infinite alternate'>Catch</button>",
    );
    assert_has(user.refused("press label=Catch"), "keeps moving");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn targets_are_scrolled_out_from_the_fold_and_from_under_sticky_bars() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<style>html{scroll-behavior:smooth}</style>
         <header onclick=got('header') \
         style='position:fixed;top:0;left:0;right:0;height:60%;background:#eee'>Top</header>
         <div style='height:3000px'></div><button onclick=got('low')>Low</button>
         <div style='height:200px;width:300px;overflow:auto'><div \
         style='height:900px;width:2000px'></div><button style='margin-left:1500px' \
         onclick=got('nested')>Nested</button><div style='height:900px'></div></div>
         <div style='height:3000px'></div>",
    );
    user.ok("press label=Low");
    user.ok("press label=Nested");
    site.expect(&["low", "nested"]);
    let outside = user.error("press 100 5000");
    assert_eq!(
        (&outside["code"], &outside["details"]["delivery"]),
        (&"INVALID_ARGS".into(), &"notSent".into())
    );
}

#[test]
fn odd_shapes_are_pressed_where_they_really_are() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<p style='width:200px'>Some words come first and <a href=# \
         onclick=\"got('wrapped');return false\">link that wraps</a> follows them here</p>
         <button style='transform:translate(300px,50px) rotate(40deg) scale(2)' \
         onclick=got('turned')>Turned</button>
         <div id=row style='width:600px;text-align:center;cursor:pointer' onclick=got('row')>Rye \
         <button style='width:300px' \
         onclick=\"event.stopPropagation();got('delete')\">Delete</button> $4</div>
         <label><input type=checkbox hidden onchange=got('styled')><span>Agree</span></label>
         <input id=sr type=checkbox style='position:absolute;width:1px;height:1px;clip:rect(0 0 0 \
         0)' onchange=got('tiny')><label for=sr>Remember</label>
         <div id=plain>Plain</div><script>plain.addEventListener('click', (e) => got('trusted ' + \
         e.isTrusted))</script>
         <svg width=40 height=40><circle data-testid=dot cx=20 cy=20 r=15 onclick=got('dot') \
         /></svg>",
    );
    for target in [
        "role=link",
        "label=Turned",
        "id=row",
        "'role=checkbox label=Agree'",
        "label=Remember",
        "label=Plain",
        "id=dot",
    ] {
        user.ok(&format!("press {target}"));
    }
    site.expect(&["wrapped", "turned", "row", "styled", "tiny", "trusted true", "dot"]);
    user.ok("is checked label=Agree");
}

#[test]
fn several_matches_are_refused_at_once_with_candidates() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<ul><li>Rye <button onclick=got(1)>Add</button><li>Spelt <button \
         onclick=got(2)>Add</button></ul>",
    );
    let error = user.error("press label=Add --timeout 600000");
    assert_eq!(error["code"], "AMBIGUOUS_MATCH");
    assert_has(error["details"]["candidates"][1].as_str().unwrap(), "within=Spelt");
    user.ok("press 'label=Add within=Spelt'");
    site.expect(&["2"]);
}

#[test]
fn a_ref_follows_its_element_and_never_passes_to_another() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<ul id=list></ul><button onclick='list.prepend(row(\"New\"))'>Prepend</button>
         <button onclick='[...list.children].forEach((li, i) => li.firstChild.textContent = \"Item \
         \" + (i + 50))'>Recycle</button>
         <button id=f onclick='this.textContent = \"Following\"; \
         got(\"follow\")'>Follow</button><button \
         onclick='f.replaceWith(f.cloneNode(true))'>Replace</button>
         <script>function row(name) { const li = document.createElement('li'); li.innerHTML = \
         `<span>${name}</span> <button \
         onclick='got(this.parentNode.firstChild.textContent)'>Delete</button>`; return li }
         list.append(row('Item 1'), row('Item 2'), row('Item 3'))</script>",
    );
    let (second, follow) =
        (user.reference("label=Delete within=\"Item 2\""), user.reference("label=Follow"));
    user.ok("press label=Prepend");
    user.ok(&format!("press {second}"));
    user.ok(&format!("press {follow}"));
    user.ok(&format!("press {follow}"));
    site.expect(&["Item 2", "follow", "follow"]);

    user.ok("press label=Recycle");
    assert_has(user.refused(&format!("press {second}")), "Delete");
    user.ok("press label=Replace");
    assert_has(user.refused(&format!("press {follow}")), "Following");
    let earlier = user.reference("label=Prepend");
    user.ok("reload");
    user.refused(&format!("press {earlier}"));
    assert_has(user.refused("press @e99999"), "not a ref of this session");
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn the_delivery_word_says_what_was_seen() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=got('dead')>Dead</button><button onclick='out.textContent = \
         \"done\"'>Live</button><p id=out></p>
         <p id=clock>0</p><script>let n = 0; setInterval(() => clock.textContent = ++n, \
         25)</script>",
    );
    until("the clock to have ticked", || {
        user.data("get text id=clock")["text"].as_str().unwrap().parse::<u32>().unwrap() > 8
    });
    assert_eq!(user.delivery("press label=Dead"), "sent");
    site.expect(&["dead"]);
    assert_eq!(user.delivery("press label=Live"), "checked");
}

#[test]
fn frames_and_shadow_roots_are_entered() {
    let site = Site::new();
    let inner = |name: &str| {
        format!(
            "<div style='height:400px'></div><input aria-label='{name} field' \
             oninput=got(this.value)><button \
             onclick=\"got('{name}');this.textContent='Done'\">{name}</button>"
        )
    };
    let (near, far, deep) =
        (site.page(&inner("near")), site.foreign_page(&inner("far")), site.page(&inner("deep")));
    let middle = site.foreign_page(&format!(
        "<iframe src={deep} style='transform:scale(.6);transform-origin:0 0'></iframe>"
    ));
    let user = User::on(
        &site,
        &format!(
            "<iframe src={near} style='border:9px solid;padding:7px'></iframe><div \
             style='height:1500px'></div><iframe src={far}></iframe><iframe src={middle} \
             height=220></iframe>
             <x-open><span slot=s>open</span></x-open><x-closed></x-closed><div id=host></div>
             <script>for (const mode of ['open', 'closed']) customElements.define('x-' + mode, \
             class extends HTMLElement {{ connectedCallback() {{
               this.attachShadow({{mode}}).innerHTML = `<input aria-label='${{mode}} field' \
             oninput=got(this.value)><button onclick=\"got('${{mode}}')\"><slot \
             name=s>${{mode}}</slot></button>` }} }});
             host.attachShadow({{mode: 'closed'}}).innerHTML = `<input aria-label='div field' \
             oninput=got(this.value)><button onclick=got('div')>div</button>`</script>"
        ),
    );
    for name in ["near", "far", "deep", "open", "closed", "div"] {
        assert_eq!(
            user.delivery(&format!("fill 'label=\"{name} field\"' hi")),
            "checked",
            "{name}"
        );
        user.ok(&format!("press 'role=button label={name}'"));
        site.expect(&["hi", name]);
    }
}

#[test]
fn a_press_that_navigates_is_one_step_and_the_next_waits_for_the_page() {
    let site = Site::new();
    let second =
        site.page("<script src=/slow/300></script><button onclick=got('second')>Next</button>");
    let user = User::on(
        &site,
        &format!("<a href={second}>Go</a><button onclick=got('first')>Next</button>"),
    );
    user.write("go.ad", "press label=Go\npress label=Next\n");
    user.ok("replay go.ad");
    site.expect(&["second"]);
    assert_eq!(user.script().matches("open ").count(), 1);
    assert_eq!(user.delivery("back"), "checked");
    user.ok("is exists label=Go");
    assert_has(user.refused("back"), "no page to go back to");
}

#[test]
fn dialogs_are_reported_at_once_and_answered_as_steps() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick=\"got(confirm('Sure?'))\">Delete</button><button \
         onclick=\"got(prompt('Name?'))\">Rename</button>",
    );
    assert_eq!(user.data("press label=Delete")["dialog"]["message"], "Sure?");
    assert_has(user.refused("press label=Rename"), "A dialog is open");
    assert_has(user.fails("snapshot"), "Sure?");
    assert_eq!(user.data("alert get")["kind"], "confirm");
    user.ok("alert dismiss");
    user.ok("press label=Rename");
    user.ok("alert accept Ada");
    site.expect(&["false", "Ada"]);
    assert_has(user.refused("alert accept"), "No dialog");
    user.ok("session save-script dialogs.ad");
    user.ok("replay dialogs.ad");
    site.expect(&["false", "Ada"]);
}

#[test]
fn popups_are_followed_and_replay_follows_them_too() {
    let site = Site::new();
    let popup = site.page("<button onclick=\"got('popup');window.close()\">Allow</button>");
    let user = User::on(
        &site,
        &format!(
            "<button onclick=\"const w = window.open(); setTimeout(() => w.location = '{popup}', \
             200)\">Log in</button><a href={popup} target=_blank>Help</a><button \
             onclick=got('home')>Home</button>"
        ),
    );
    assert_eq!(user.data("press 'label=\"Log in\"'")["openedTab"], true);
    assert_eq!(user.data("tabs")["tabs"][1]["active"], true);
    user.ok("press label=Allow");
    user.ok("press label=Home");
    user.ok("press label=Help");
    user.ok("wait label=Allow");
    user.ok("tabs switch 1");
    user.ok("tabs close 3");
    site.expect(&["popup", "home"]);
    assert_has(user.script(), "press \"label=\\\"Log in\\\"\"\ntabs switch 2\n");
    user.ok("session save-script tabs.ad");
    user.ok("replay tabs.ad");
    site.expect(&["popup", "home"]);
}

#[test]
fn a_virtual_list_is_scrolled_until_its_row_exists_and_no_further_than_its_end() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<div id=list style='height:300px;overflow:auto;position:relative'><div \
         style='height:6000px'></div></div>
         <script>const rows = Array.from({length: 12}, () => \
         list.appendChild(Object.assign(document.createElement('div'), {innerHTML: '<span></span> \
         <button onclick=got(this.parentNode.firstChild.textContent)>Open</button>'})));
         (list.onscroll = () => rows.forEach((row, i) => { const n = Math.min(188, \
         Math.floor(list.scrollTop / 30)) + i; row.style = `position:absolute;top:${n * 30}px`; \
         row.firstChild.textContent = 'Row ' + n }))()</script>",
    );
    let first = user.reference("label=Open within=\"Row 0\"");
    user.ok("scroll down --until 'label=\"Row 150\"'");
    user.refused(&format!("press {first}"));
    user.ok(&format!("press {}", user.reference("label=Open within=\"Row 150\"")));
    assert_has(user.fails("scroll down --until 'label=\"Row 999\"'"), "did not come on screen");
    assert_has(user.ok("scroll down"), "no more to scroll");
    user.ok("session save-script list.ad");
    user.ok("replay list.ad");
    site.expect(&["Row 150", "Row 150"]);
}

#[test]
fn scrolling_moves_the_container_that_was_meant() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<div id=inner style='height:500px;overflow:auto'><p \
         style='height:2000px'>In</p></div><div style='height:4000px'></div><p>End</p>
         <button style='position:fixed;top:0;right:0' onclick='got(scrollY + \" \" + \
         inner.scrollTop)'>Where</button>",
    );
    for (line, position) in [
        ("scroll down --pixels 100", "100 0"),
        ("scroll down --pixels 50 --in id=inner", "100 50"),
        ("scroll down 0.5", "460 50"),
        ("scroll top", "0 50"),
    ] {
        assert_eq!(user.delivery(line), "checked");
        user.ok("press label=Where");
        site.expect(&[position]);
    }
    assert_has(user.fails("is visible label=End"), "out of view");
    user.ok("scroll bottom");
    user.ok("is visible label=End");
}

#[test]
fn a_toast_can_be_pressed_after_settling_on_a_page_that_never_rests() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button onclick='toast.hidden = false; setTimeout(() => toast.hidden = true, \
         4000)'>Save</button><div id=toast hidden>Saved <button \
         onclick=got('undo')>Undo</button></div>
         <div id=feed></div><script>setInterval(() => feed.append(document.createElement('hr')), \
         50)</script>",
    );
    assert_has(user.ok("press label=Save --settle"), "button \"Undo\"");
    user.ok("press label=Undo");
    site.expect(&["undo"]);
}

#[test]
fn every_kind_of_press_arrives_as_that_kind() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<style>#menu{display:none} #b:hover + #menu{display:block}</style>
         <button id=b onclick=got('click') ondblclick=got('double') \
         oncontextmenu=\"got('menu');return false\">B</button><p id=menu>Tip</p>
         <button id=h onpointerdown='t = event.timeStamp' onpointerup='got(event.timeStamp - t > \
         350)'>H</button><input id=f onfocus=got('focus')>",
    );
    assert_has(user.ok("hover id=b --settle"), "Tip");
    let kinds: [(&str, &[&str]); 6] = [
        ("click id=b --count 3", &["click"; 3]),
        ("press id=b --double-tap", &["click", "click", "double"]),
        ("press id=b --button secondary", &["menu"]),
        ("longpress id=h 400", &["true"]),
        ("press id=h --hold-ms 400", &["true"]),
        ("focus id=f", &["focus"]),
    ];
    for (line, events) in kinds {
        user.ok(line);
        site.expect(events);
    }
    user.ok("find B click --first");
    site.expect(&["click"]);
    assert_eq!(user.last_step(), "press \"role=button label=B\"");
}

#[test]
fn gestures_arrive_with_their_fingers_and_distances() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<div id=pad style='position:fixed;inset:0 0 200px;touch-action:none'></div>
         <div style='position:fixed;bottom:0'><p draggable=true \
         ondragstart=\"event.dataTransfer.setData('text', 'card')\">Card</p><p ondragover='return \
         false' ondrop=\"got(event.dataTransfer.getData('text'))\">Bin</p></div>
         <script>const from = new Map(), to = new Map(); let down = 0;
         pad.onpointerdown = (e) => { down++; from.set(e.pointerId, e); to.set(e.pointerId, e) };
         pad.onpointermove = (e) => from.has(e.pointerId) && to.set(e.pointerId, e);
         pad.onpointerup = () => { if (--down) return; const [a, b] = from.values(), [c, d] = \
         to.values();
           const span = (p, q) => Math.hypot(q.x - p.x, q.y - p.y), turn = (p, q) => \
         Math.atan2(q.y - p.y, q.x - p.x) * 180 / Math.PI;
           got(b ? `x${(span(c, d) / span(a, b)).toFixed(1)} ${Math.round(turn(c, d) - turn(a, \
         b))}deg ${Math.round((c.x + d.x - a.x - b.x) / 2)}` : `${Math.round(c.x - \
         a.x)},${Math.round(c.y - a.y)}`); from.clear(); to.clear() }</script>",
    );
    let gestures = [
        ("swipe 600 300 400 300", "-200,0"),
        ("gesture pan 300 300 80 -40 200", "80,-40"),
        ("gesture fling up 300 400 150", "0,-150"),
        ("gesture pinch 2 600 260", "x2.0 0deg 0"),
        ("gesture rotate 35 600 260", "x1.0 35deg 0"),
        ("gesture transform 600 260 50 0 0.5 -20 200", "x0.5 -20deg 50"),
        ("gesture drag label=Card label=Bin 50 200", "card"),
    ];
    for (line, seen) in gestures {
        user.ok(line);
        site.expect(&[seen]);
    }
    assert_has(user.refused("gesture pan 10 10 -50 0"), "outside");
}

#[test]
fn a_double_tap_never_reaches_the_next_row() {
    let site = Site::new();
    let row = |name: &str| {
        format!(
            "<li>{name} <button id={name} onclick=\"got(id); parentNode.remove()\">Delete</button>"
        )
    };
    let user = User::on(&site, &(row("Ann") + &row("Ana")));
    assert_has(user.fails("press id=Ann --double-tap"), "held back");
    user.ok("is exists id=Ana");
    site.expect(&["Ann"]);
}

#[test]
fn a_row_that_keeps_its_title_when_the_page_turns_is_still_another_item() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<table><tr><td id=a>Ann<td id=b>#101<td><button \
         onclick=got('refund')>Refund</button><tr><td id=c>Bob<td \
         id=d>#102<td><button>Refund</button></table>
         <button id=next onclick=\"b.textContent = '#103'; c.textContent = 'Cy'; d.textContent = \
         '#104'\">Next</button>",
    );
    let refund = user.reference("label=Refund within=Ann");
    user.ok("press id=next");
    user.refused(&format!("press {refund}"));
    assert_eq!(site.received(), [""; 0]);
}

#[test]
fn a_recorded_selector_names_its_row_or_its_dialog() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<li>Ann <button>Cancel</button><li>Bob <button>Reorder</button></li>
         <button id=open onclick=d.showModal()>Delete</button><dialog id=d><button \
         onclick=d.close()>Delete</button></dialog>",
    );
    user.ok(&format!("press {}", user.reference("label=Cancel")));
    assert_has(user.last_step(), "within=Ann");
    user.ok("press id=open");
    let confirm = user.reference("label=Delete inside=id=d");
    user.ok(&format!("press {confirm}"));
    user.ok(&format!("wait absent {confirm}"));
    user.ok("session save-script flow.ad");
    user.ok("replay flow.ad");
}

#[test]
fn a_clock_in_markup_is_no_effect_and_folded_text_is_not_shown() {
    let site = Site::new();
    let user = User::on(
        &site,
        "<button>Dead</button><p id=c></p><div style='height:0;overflow:hidden'><p>Card \
         declined</p></div><input id=some type=checkbox>
         <script>some.indeterminate = true; let n = 0; setInterval(() => { c.innerHTML = \
         `<b>${++n}</b>`; if (n == 8) console.log('running') }, 30)</script>",
    );
    user.ok("wait log running");
    assert_eq!(user.delivery("press label=Dead"), "sent");
    user.fails("wait text declined --timeout 100");
    assert_has(user.fails("is unchecked id=some --timeout 0"), "partly");
}

#[test]
fn a_drag_whose_ends_do_not_fit_on_the_screen_drops_on_its_destination() {
    let site = Site::new();
    let folder = |number| {
        format!(
            "<div id=f{number} style=height:60px ondragover='return false' ondrop=got(id)>Folder \
             {number}</div>"
        )
    };
    let folders: String = (1..=30).map(folder).collect();
    let user = User::on(
        &site,
        &format!(
            "{folders}<p id=file draggable=true \
             style='position:absolute;top:10px;left:200px'>File</p>"
        ),
    );
    user.ok("gesture drag id=file id=f25 50 200");
    user.ok("gesture drag id=file id=f5 50 200");
    site.expect(&["f25", "f5"]);
}

#[test]
fn a_pinch_magnifies_the_page_as_asked_and_what_it_has_pushed_aside_can_be_pressed() {
    let (site, user) = (Site::new(), User::new());
    let page = site.page(
        "<button onclick=got(Math.round(visualViewport.scale))>First</button>
         <button style='position:absolute;top:780px;left:320px' onclick=got('last')>Last</button>",
    );
    user.ok(&format!("open {page} --device phone"));
    user.ok("gesture pinch 2");
    user.ok("press label=First");
    user.ok("press label=Last");
    site.expect(&["2", "last"]);
}
