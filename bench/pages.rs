//! The pages that are measured. Each has the same controls above a different body.

const CONTROLS: &str = "<title>Bench</title><h1>Bench</h1><label>Name <input></label> <label>Size \
                        <select><option>Small<option>Large</select></label>
<button onclick='count.textContent = +count.textContent + 1'>Count</button> <p>Pressed <b \
                        id=count>0</b></p>";

pub fn list(rows: usize) -> String {
    let rows: String = (1..=rows)
        .map(|row| {
            format!(
                "<li><a href=#{row}>Item {row}</a> <span>${row}.00</span> <button>Add \
                 {row}</button></li>"
            )
        })
        .collect();
    format!("{CONTROLS}<ul>{rows}</ul>")
}

pub fn wide_table() -> String {
    let row = |row: usize| {
        format!(
            "<tr>{}</tr>",
            (1..=40).map(|column| format!("<td>{row}.{column}</td>")).collect::<String>()
        )
    };
    format!("{CONTROLS}<table>{}</table>", (1..=100).map(row).collect::<String>())
}

pub fn deep_nesting() -> String {
    format!(
        "{CONTROLS}{}",
        format!("{}{}", "<div><span>level</span>".repeat(100), "</div>".repeat(100)).repeat(5)
    )
}

pub fn animated() -> String {
    let animation = "<style>@keyframes turn{to{rotate:360deg}}</style><div \
                     style='position:fixed;right:40px;top:40px;animation:turn 1s linear \
                     infinite'>+</div>
<p id=clock style='position:fixed;right:40px;top:80px'></p><script>(function tick() { \
                     clock.textContent = Date.now(); requestAnimationFrame(tick) })()</script>";
    format!("{}{animation}", list(200))
}
