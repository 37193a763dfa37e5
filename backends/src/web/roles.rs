//! The ARIA role of an element, after the HTML Accessibility API Mappings.

use super::dom_copy::{DomNode, Flags};

const ARIA: &[&str] = &[
    "alert",
    "alertdialog",
    "application",
    "article",
    "banner",
    "blockquote",
    "button",
    "caption",
    "cell",
    "checkbox",
    "columnheader",
    "combobox",
    "complementary",
    "contentinfo",
    "dialog",
    "document",
    "feed",
    "figure",
    "form",
    "grid",
    "gridcell",
    "group",
    "heading",
    "img",
    "link",
    "list",
    "listbox",
    "listitem",
    "log",
    "main",
    "marquee",
    "math",
    "menu",
    "menubar",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "meter",
    "navigation",
    "note",
    "option",
    "progressbar",
    "radio",
    "radiogroup",
    "region",
    "row",
    "rowgroup",
    "rowheader",
    "scrollbar",
    "search",
    "searchbox",
    "separator",
    "slider",
    "spinbutton",
    "status",
    "switch",
    "tab",
    "table",
    "tablist",
    "tabpanel",
    "term",
    "textbox",
    "timer",
    "toolbar",
    "tooltip",
    "tree",
    "treegrid",
    "treeitem",
];

pub fn of(element: &DomNode) -> &'static str {
    let implicit = implicit(element);
    for written in element
        .attribute("role")
        .unwrap_or_default()
        .split_whitespace()
        .map(str::to_ascii_lowercase)
    {
        match written.as_str() {
            // What can take the focus keeps its role.
            "none" | "presentation"
                if matches!(&*element.tag, "a" | "button" | "input" | "select" | "textarea") =>
            {
                break;
            }
            "none" | "presentation" | "generic" | "paragraph" => return "generic",
            "image" => return "img",
            other => {
                if let Some(role) = ARIA.iter().find(|&&role| role == other) {
                    return role;
                }
            }
        }
    }
    implicit
}

fn implicit(element: &DomNode) -> &'static str {
    let is_named = || element.has("aria-label") || element.has("aria-labelledby");
    match element.tag.as_str() {
        "html" => "document",
        "a" | "area" if element.has("href") => "link",
        "button" | "summary" => "button",
        "input" => of_input(element),
        "textarea" => "textbox",
        "select"
            if element.has("multiple")
                || element
                    .attribute("size")
                    .and_then(|size| size.parse().ok())
                    .is_some_and(|size: u32| size > 1) =>
        {
            "listbox"
        }
        "select" => "combobox",
        "option" => "option",
        _ if is_rich_text(element) || element.is(Flags::PROXY) => "textbox",
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => "heading",
        "img" if !element.says("alt", "") => "img",
        "svg" if is_named() || element.has("alt") => "img",
        "canvas" => "canvas",
        "video" => "video",
        "iframe" | "frame" => "iframe",
        "ul" | "ol" | "menu" => "list",
        "li" => "listitem",
        "table" => "table",
        "thead" | "tbody" | "tfoot" => "rowgroup",
        "tr" => "row",
        "td" => "cell",
        "th" if element.says("scope", "row") => "rowheader",
        "th" => "columnheader",
        "article" => "article",
        "aside" => "complementary",
        "nav" => "navigation",
        "main" => "main",
        "header" => "banner",
        "footer" => "contentinfo",
        "section" => "region",
        "form" => "form",
        "search" => "search",
        "dialog" => "dialog",
        "fieldset" | "details" | "optgroup" => "group",
        "figure" => "figure",
        "output" => "status",
        "progress" => "progressbar",
        "meter" => "meter",
        "hr" => "separator",
        _ => "generic",
    }
}

fn of_input(input: &DomNode) -> &'static str {
    match input.attribute("type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "button" | "submit" | "reset" | "image" | "file" => "button",
        "checkbox" => "checkbox",
        "radio" => "radio",
        "range" => "slider",
        _ if input.has("list") => "combobox",
        "number" => "spinbutton",
        "search" => "searchbox",
        _ => "textbox",
    }
}

pub fn is_rich_text(element: &DomNode) -> bool {
    element.attribute("contenteditable").is_some_and(|value| !value.eq_ignore_ascii_case("false"))
}

pub fn is_named_by_content(role: &str) -> bool {
    matches!(
        role,
        "button"
            | "link"
            | "checkbox"
            | "radio"
            | "switch"
            | "tab"
            | "option"
            | "heading"
            | "tooltip"
            | "treeitem"
            | "menuitem"
            | "menuitemcheckbox"
            | "menuitemradio"
    )
}

pub fn is_cell(role: &str) -> bool {
    matches!(role, "cell" | "gridcell" | "columnheader" | "rowheader")
}
