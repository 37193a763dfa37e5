//! A small app that every stand-in device runs, and the same app as a web page.

pub const APP: &str = "com.example.bakery";
pub const WIDTH: i32 = 400;
pub const HEIGHT: i32 = 800;
pub const KEYBOARD: [i32; 4] = [0, 500, WIDTH, HEIGHT];
const LIST: [i32; 4] = [0, 280, WIDTH, 720];
const ROW: i32 = 55;

pub const BAKERY_PAGE: &str = r#"<h1>Bakery</h1>
<input id=email aria-label=Email oninput="$('pay').disabled = !value"><input id=password type=password aria-label=Password><input id=code aria-label=Code maxlength=4>
<button onclick="got('follow'); textContent = textContent == 'Follow' ? 'Following' : 'Follow'">Follow</button><button onclick="got('dead')">Dead</button>
<button id=pay disabled onclick="got(`pay ${$('email').value} ${$('password').value}`); $('said').textContent = 'Paid'">Pay</button>
<div style="position:relative"><button onclick="got('covered')">Covered</button><button style="position:absolute;inset:0">Banner</button></div>
<button onclick="got('next'); first += 30; fill()">Next</button><p id=said>Ready</p><ul id=list style="height:300px;overflow:auto"></ul>
<script>let first = 1; $('list').innerHTML = '<li style="height:55px"><span></span> <button>Add</button></li>'.repeat(30);
function fill() { [...$('list').children].forEach((row, at) => { row.firstChild.textContent = `Loaf ${first + at}`;
  row.lastChild.onclick = () => { got(`add ${row.firstChild.textContent}`); $('said').textContent = `Added ${row.firstChild.textContent}` } }) } fill()</script>"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Text,
    Field,
    Secret,
    Button,
    List,
    Row,
    Web,
}

#[derive(Clone, Debug)]
pub struct View {
    pub kind: Kind,
    pub id: &'static str,
    pub label: String,
    pub value: String,
    /// Left, top, right and bottom.
    pub frame: [i32; 4],
    pub enabled: bool,
    pub focused: bool,
    pub children: Vec<View>,
}

fn view(kind: Kind, id: &'static str, label: &str, frame: [i32; 4]) -> View {
    View {
        kind,
        id,
        label: label.into(),
        value: String::new(),
        frame,
        enabled: true,
        focused: false,
        children: Vec::new(),
    }
}

fn holds([left, top, right, bottom]: [i32; 4], (x, y): (i32, i32)) -> bool {
    (left..right).contains(&x) && (top..bottom).contains(&y)
}

#[derive(Default)]
pub struct Bakery {
    pub fields: [String; 3],
    pub focus: Option<usize>,
    pub keyboard: bool,
    pub alert: bool,
    /// React Native's toast for a warning.
    pub toast: bool,
    pub web_view: bool,
    /// More rows than the usual thirty.
    pub extra_rows: i32,
    follows: bool,
    said: String,
    first: i32,
    scrolled: i32,
    /// What the app was made to do.
    pub received: Vec<String>,
    /// For the device to log.
    pub paid: bool,
}

impl Bakery {
    /// As after a launch, but with what was received so far.
    pub fn restart(&mut self) {
        *self = Self { received: std::mem::take(&mut self.received), ..Self::default() };
    }

    /// Rows that are scrolled away are included, unclipped.
    pub fn views(&self) -> Vec<View> {
        let field = |at: usize, kind, id, label| {
            let top = 40 + 40 * at as i32;
            View {
                value: self.fields[at].clone(),
                focused: self.focus == Some(at),
                ..view(kind, id, label, [0, top, WIDTH, top + 40])
            }
        };
        let row = |at: i32| {
            let top = LIST[1] + at * ROW - self.scrolled;
            let name = view(
                Kind::Text,
                "name",
                &format!("Loaf {}", self.first + at + 1),
                [0, top, 300, top + ROW],
            );
            let children = vec![name, view(Kind::Button, "", "Add", [300, top, WIDTH, top + ROW])];
            View { children, ..view(Kind::Row, "", "", [0, top, WIDTH, top + ROW]) }
        };
        let mut views = vec![
            view(Kind::Text, "", "Bakery", [0, 0, WIDTH, 40]),
            field(0, Kind::Field, "email", "Email"),
            field(1, Kind::Secret, "password", "Password"),
            field(2, Kind::Field, "code", "Code"),
            view(
                Kind::Button,
                "",
                if self.follows { "Following" } else { "Follow" },
                [0, 160, 130, 200],
            ),
            view(Kind::Button, "", "Dead", [130, 160, 260, 200]),
            View {
                enabled: !self.fields[0].is_empty(),
                ..view(Kind::Button, "pay", "Pay", [260, 160, WIDTH, 200])
            },
            view(Kind::Button, "", "Covered", [0, 200, 200, 240]),
            view(Kind::Button, "", "Banner", [0, 200, 200, 240]),
            view(Kind::Button, "", "Delete", [200, 200, 300, 240]),
            view(Kind::Button, "", "Next", [300, 200, WIDTH, 240]),
            view(
                Kind::Text,
                "said",
                if self.said.is_empty() { "Ready" } else { &self.said },
                [0, 240, WIDTH, 280],
            ),
            View {
                children: (0..30 + self.extra_rows).map(row).collect(),
                ..view(Kind::List, "loaves", "", LIST)
            },
            view(Kind::Button, "", "Send", [0, 740, WIDTH, 790]),
        ];
        views.extend(self.web_view.then(|| view(Kind::Web, "", "", [0, 720, WIDTH, 740])));
        views.extend(self.toast.then(|| {
            view(Kind::Button, "", "!, Open debugger to view warnings.", [10, 745, 390, 794])
        }));
        views
    }

    pub fn alert_buttons() -> [View; 2] {
        [
            view(Kind::Button, "button2", "Cancel", [60, 420, 200, 460]),
            view(Kind::Button, "button1", "Remove", [200, 420, 340, 460]),
        ]
    }

    pub fn tap(&mut self, at: (i32, i32)) {
        if self.alert {
            let pressed = Self::alert_buttons().into_iter().find(|button| holds(button.frame, at));
            return pressed.into_iter().for_each(|button| self.answer(&button.label));
        }
        if self.keyboard && holds(KEYBOARD, at) {
            return self.received.push("a key of the keyboard".into());
        }
        let Some(hit) =
            self.views().into_iter().rfind(|view| holds(view.frame, at) && view.enabled)
        else {
            return;
        };
        match (hit.kind, hit.label.as_str()) {
            (Kind::Field | Kind::Secret, _) => {
                (self.focus, self.keyboard) = (Some((hit.frame[1] / 40 - 1) as usize), true)
            }
            (Kind::List, _) => {
                let Some(row) = hit.children.iter().find(|row| holds(row.children[1].frame, at))
                else {
                    return;
                };
                self.said = format!("Added {}", row.children[0].label);
                self.received.push(format!("add {}", row.children[0].label));
            }
            (_, "Follow" | "Following") => {
                self.follows ^= true;
                self.received.push("follow".into());
            }
            (_, "Pay") => {
                (self.said, self.paid) = ("Paid".into(), true);
                self.received.push(format!("pay {} {}", self.fields[0], self.fields[1]));
            }
            (_, "Delete") => self.alert = true,
            (_, toast) if toast.starts_with('!') => self.toast = at.0 < 355,
            (Kind::Button, label) => {
                self.first += if label == "Next" { 30 } else { 0 };
                self.received.push(label.to_lowercase());
            }
            _ => {}
        }
    }

    pub fn answer(&mut self, button: &str) {
        self.alert = false;
        self.received.push(button.to_lowercase());
    }

    pub fn stroke(&mut self, from: (i32, i32), to: (i32, i32), ms: u64) {
        match () {
            _ if from == to && ms < 500 => self.tap(from),
            _ if from == to => self.received.push(format!("hold {} {}", from.0, from.1)),
            _ if self.keyboard && holds(KEYBOARD, from) => {
                self.received.push("a word swiped on the keyboard".into())
            }
            _ if holds(LIST, from) && !self.alert => {
                self.scrolled = (self.scrolled + from.1 - to.1)
                    .clamp(0, (30 + self.extra_rows) * ROW - (LIST[3] - LIST[1]));
            }
            _ => self.received.push(format!("stroke {from:?} {to:?}")),
        }
    }

    pub fn write(&mut self, text: &str) {
        let Some(at) = self.focus else { return };
        for c in text.chars() {
            match c {
                '\n' => self.received.push("enter".into()),
                '\u{8}' => drop(self.fields[at].pop()),
                _ if at == 2 && self.fields[at].len() >= 4 => {}
                _ => self.fields[at].push(c),
            }
        }
    }

    /// Each control as a block of colour, as a PNG.
    pub fn picture(&self, scale: u32) -> Vec<u8> {
        let mut picture =
            image::RgbImage::from_pixel(WIDTH as u32, HEIGHT as u32, [250, 246, 238].into());
        let mut paint = |[left, top, right, bottom]: [i32; 4], colour: [u8; 3]| {
            for (x, y) in (left + 4..right - 4)
                .flat_map(|x| (top.max(0) + 4..bottom.min(HEIGHT) - 4).map(move |y| (x, y)))
            {
                picture.put_pixel(x as u32, y as u32, colour.into());
            }
        };
        for view in self.views() {
            let shade = (view.label.len() + view.value.len()) as u8 * 4 % 120;
            paint(
                view.frame,
                if view.kind == Kind::Button {
                    [40, 90 + shade, 200]
                } else {
                    [225, 220 - shade, 205]
                },
            );
        }
        paint(if self.keyboard { KEYBOARD } else { [0; 4] }, [90, 90, 90]);
        let picture = image::imageops::resize(
            &picture,
            WIDTH as u32 * scale,
            HEIGHT as u32 * scale,
            image::imageops::Nearest,
        );
        let mut png = std::io::Cursor::new(Vec::new());
        picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
        png.into_inner()
    }
}
