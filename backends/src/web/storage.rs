//! What the browser keeps for a page: cookies, web storage and the clipboard.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::secrets::{DOTS, is_token_name};
use tapdeck_core::text::quote;

use super::{Web, address};
use crate::text_of;
use crate::{Answer, unsent};

impl Web {
    fn url(&self) -> Result<String> {
        Ok(self.state.borrow().tab().map_err(unsent)?.url.clone())
    }

    /// Those of the page's and its frames' hosts, whatever their path.
    async fn page_cookies(&self) -> Result<Vec<Value>> {
        let list = |mut answer: Value| answer["cookies"].as_array_mut().map(std::mem::take).unwrap_or_default();
        let in_use = list(self.call("Network.getCookies", json!({})).await?);
        let host = url::Url::parse(&self.url()?).ok().and_then(|url| url.host_str().map(|host| format!(".{host}")));
        let mut all = list(self.call_for_context("Storage.getCookies", json!({})).await?);
        all.retain(|cookie| {
            let domain = text_of(&cookie["domain"]);
            let is_own = |host: &String| host[1..] == *domain || domain.starts_with('.') && host.ends_with(domain);
            host.as_ref().is_some_and(is_own) || in_use.iter().any(|used| used["domain"] == domain)
        });
        Ok(all)
    }

    /// Cookies' values are credentials, so they are never given out.
    pub(super) async fn cookies(&self, action: &Action) -> Result<Answer> {
        let (name, value) = (action.text("name"), action.text("value"));
        let cookies = self.page_cookies().await.map_err(unsent)?;
        if action.verb() == "list" {
            let listed = cookies.into_iter().map(|mut cookie| {
                cookie["value"] = DOTS.into();
                let http_only = if cookie["httpOnly"] == true { "  HttpOnly" } else { "" };
                (
                    format!(
                        "{}  {}{}{http_only}",
                        text_of(&cookie["name"]),
                        text_of(&cookie["domain"]),
                        text_of(&cookie["path"])
                    ),
                    cookie,
                )
            });
            let (lines, cookies): (Vec<String>, Vec<Value>) = listed.unzip();
            return Ok(Answer::new(if lines.is_empty() { "No cookies".into() } else { lines.join("\n") })
                .with(json!({ "cookies": cookies })));
        }
        if action.verb() == "set" {
            let cookie = json!({ "name": name, "value": value, "url": self.url()?, "path": "/", "httpOnly": action.has("http-only") });
            let rules = "A name has no spaces, a value no semicolon, and a __Host- or __Secure- cookie needs HTTPS.";
            self.call("Network.setCookie", cookie).await.map_err(|failure| unsent(failure.hint(rules)))?;
            let kept =
                self.page_cookies().await?.iter().any(|cookie| cookie["name"] == name && cookie["value"] == value);
            return Ok(Answer::new(format!("Set the cookie {}", quote(name))).confirmed(kept));
        }
        let doomed: Vec<&Value> =
            cookies.iter().filter(|cookie| action.verb() == "clear" || cookie["name"] == name).collect();
        if doomed.is_empty() && action.verb() == "delete" {
            return Err(unsent(
                Failure::failed(format!("The page has no cookie {}.", quote(name))).hint("`cookies` lists them."),
            ));
        }
        for cookie in &doomed {
            let identity = ["name", "domain", "path", "partitionKey"].into_iter();
            let identity = identity.filter_map(|part| Some((part, cookie.get(part)?.clone())));
            self.call("Network.deleteCookies", identity.collect()).await?;
        }
        let gone = self.page_cookies().await?.len() + doomed.len() == cookies.len();
        Ok(Answer::new(format!("Deleted {}", tapdeck_core::text::plural(doomed.len(), "cookie"))).confirmed(gone))
    }

    pub(super) async fn storage(&self, action: &Action) -> Result<Answer> {
        let area = if action.text("area") == "session" { "sessionStorage" } else { "localStorage" };
        let (name, value) = (action.text("name"), action.text("value"));
        let world = self.main_world().await?;
        let lookup = format!("{area}.getItem({}) === null", quote(name));
        if action.verb() == "delete" && self.evaluate(&world, &lookup).await.map_err(unsent)? {
            return Ok(Answer::new(format!("{area} had no {}", quote(name))).confirmed(true));
        }
        let change = match action.verb() {
            "set" => format!("{area}.setItem({}, {})", quote(name), quote(value)),
            "delete" => format!("{area}.removeItem({})", quote(name)),
            "clear" => format!("{area}.clear()"),
            _ => String::new(),
        };
        let read = format!("{change}; Object.fromEntries(Object.entries({area}))");
        let mut items: BTreeMap<String, String> = self.evaluate(&world, &read).await.map_err(unsent)?;
        let stored = items.get(name).is_some_and(|stored| stored == value);
        items.iter_mut().filter(|(name, _)| is_token_name(name)).for_each(|(_, value)| *value = DOTS.into());
        Ok(match action.verb() {
            "set" => Answer::new(format!("Stored {}", quote(name))).confirmed(stored),
            "delete" => Answer::new(format!("Deleted {}", quote(name))).confirmed(!items.contains_key(name)),
            "clear" => Answer::new(format!("Cleared {area}")).confirmed(items.is_empty()),
            "get" => {
                let value = items.get(name).ok_or_else(|| {
                    Failure::failed(format!("{area} has no {}.", quote(name))).hint("`storage` lists it.")
                })?;
                Answer::new(value).with(json!({ "value": value }))
            }
            _ if items.is_empty() => Answer::new(format!("{area} is empty")).with(json!({ "items": items })),
            _ => {
                let lines: Vec<String> = items.iter().map(|(name, value)| format!("{name}  {value}")).collect();
                Answer::new(lines.join("\n")).with(json!({ "items": items }))
            }
        })
    }

    pub(super) async fn clear_app_state(&self, app: Option<&str>) -> Result<()> {
        let url = app.filter(|app| !app.starts_with("tapdeck:")).map_or_else(|| self.url(), |app| Ok(address(app)))?;
        let origin = url::Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        self.call("Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": "all" })).await?;
        if self.url()?.starts_with(&origin) {
            self.evaluate::<Value>(&self.main_world().await?, "sessionStorage.clear()").await?;
        }
        Ok(())
    }

    pub(super) async fn clipboard(&self, action: &Action) -> Result<Answer> {
        if action.verb() == "write" {
            self.write_clipboard(action.text("text")).await.map_err(unsent)?;
        }
        let held: String = self.use_clipboard("readText()").await?;
        Ok(match action.verb() {
            "write" => Answer::new("Wrote to the clipboard").confirmed(held == action.text("text")),
            _ => Answer::clipboard(held),
        })
    }

    pub(super) async fn write_clipboard(&self, text: &str) -> Result<()> {
        self.use_clipboard::<Value>(&format!("writeText({})", quote(text))).await.map(drop)
    }

    async fn use_clipboard<T: serde::de::DeserializeOwned>(&self, call: &str) -> Result<T> {
        let world = self.main_world().await?;
        if !self.evaluate::<bool>(&world, "isSecureContext").await? {
            return Err(Failure::unsupported("A browser opens its clipboard only to pages on HTTPS or localhost.")
                .hint("`fill` puts text into a field on any page."));
        }
        self.permit("clipboard-read", "granted").await?;
        self.permit("clipboard-write", "granted").await?;
        self.evaluate(&world, &format!("navigator.clipboard.{call}")).await
    }
}
