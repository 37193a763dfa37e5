//! What the browser keeps for a page: cookies, web storage and the clipboard.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tapdeck_core::commands::device::{Cookies, StorageArea, WebStorage};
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
        let list = |mut answer: Value| {
            answer["cookies"].as_array_mut().map(std::mem::take).unwrap_or_default()
        };
        let in_use = list(self.call("Network.getCookies", json!({})).await?);
        let host = url::Url::parse(&self.url()?)
            .ok()
            .and_then(|url| url.host_str().map(|host| format!(".{host}")));
        let mut all = list(self.call_for_context("Storage.getCookies", json!({})).await?);
        all.retain(|cookie| {
            let domain = text_of(&cookie["domain"]);
            let is_own = |host: &String| {
                host[1..] == *domain || domain.starts_with('.') && host.ends_with(domain)
            };
            host.as_ref().is_some_and(is_own) || in_use.iter().any(|used| used["domain"] == domain)
        });
        Ok(all)
    }

    pub(super) async fn cookies(&self, command: &Cookies) -> Result<Answer> {
        let cookies = self.page_cookies().await.map_err(unsent)?;
        match command {
            Cookies::List => Ok(list_cookies(cookies)),
            Cookies::Set { name, value, http_only } => {
                self.set_cookie(name, value, *http_only).await
            }
            Cookies::Delete(name) if cookies.iter().all(|cookie| cookie["name"] != **name) => {
                Err(unsent(
                    Failure::failed(format!("The page has no cookie {}.", quote(name)))
                        .hint("`cookies` lists them."),
                ))
            }
            Cookies::Delete(name) => self.delete_cookies(&cookies, Some(name)).await,
            Cookies::Clear => self.delete_cookies(&cookies, None).await,
        }
    }

    async fn set_cookie(&self, name: &str, value: &str, http_only: bool) -> Result<Answer> {
        let cookie = json!({
            "name": name, "value": value, "url": self.url()?, "path": "/", "httpOnly": http_only,
        });
        let rules = "A name has no spaces, a value no semicolon, and a __Host- or __Secure- \
                     cookie needs HTTPS.";
        self.call("Network.setCookie", cookie)
            .await
            .map_err(|failure| unsent(failure.hint(rules)))?;
        let kept = self
            .page_cookies()
            .await?
            .iter()
            .any(|cookie| cookie["name"] == name && cookie["value"] == value);
        Ok(Answer::new(format!("Set the cookie {}", quote(name))).confirmed(kept))
    }

    async fn delete_cookies(&self, cookies: &[Value], only: Option<&str>) -> Result<Answer> {
        let doomed: Vec<&Value> = cookies
            .iter()
            .filter(|cookie| only.is_none_or(|name| cookie["name"] == name))
            .collect();
        for cookie in &doomed {
            let identity = ["name", "domain", "path", "partitionKey"].into_iter();
            let identity = identity.filter_map(|part| Some((part, cookie.get(part)?.clone())));
            self.call("Network.deleteCookies", identity.collect()).await?;
        }
        let gone = self.page_cookies().await?.len() + doomed.len() == cookies.len();
        Ok(Answer::new(format!("Deleted {}", tapdeck_core::text::plural(doomed.len(), "cookie")))
            .confirmed(gone))
    }

    pub(super) async fn storage(&self, area: StorageArea, command: &WebStorage) -> Result<Answer> {
        let area = match area {
            StorageArea::Local => "localStorage",
            StorageArea::Session => "sessionStorage",
        };
        let world = self.main_world().await?;
        let items_after = async |change: &str| {
            let read = format!("{change}; Object.fromEntries(Object.entries({area}))");
            self.evaluate::<BTreeMap<String, String>>(&world, &read).await.map_err(unsent)
        };
        Ok(match command {
            WebStorage::List => {
                let items = without_tokens(items_after("").await?);
                let lines: Vec<String> =
                    items.iter().map(|(name, value)| format!("{name}  {value}")).collect();
                let text =
                    if items.is_empty() { format!("{area} is empty") } else { lines.join("\n") };
                Answer::new(text).with(json!({ "items": items }))
            }
            WebStorage::Get(name) => {
                let value =
                    without_tokens(items_after("").await?).remove(name).ok_or_else(|| {
                        Failure::failed(format!("{area} has no {}.", quote(name)))
                            .hint("`storage` lists it.")
                    })?;
                Answer::new(&value).with(json!({ "value": value }))
            }
            WebStorage::Set { name, value } => {
                let items =
                    items_after(&format!("{area}.setItem({}, {})", quote(name), quote(value)))
                        .await?;
                Answer::new(format!("Stored {}", quote(name)))
                    .confirmed(items.get(name) == Some(value))
            }
            WebStorage::Delete(name) if !items_after("").await?.contains_key(name) => {
                Answer::new(format!("{area} had no {}", quote(name))).confirmed(true)
            }
            WebStorage::Delete(name) => {
                let items = items_after(&format!("{area}.removeItem({})", quote(name))).await?;
                Answer::new(format!("Deleted {}", quote(name))).confirmed(!items.contains_key(name))
            }
            WebStorage::Clear => {
                let items = items_after(&format!("{area}.clear()")).await?;
                Answer::new(format!("Cleared {area}")).confirmed(items.is_empty())
            }
        })
    }

    pub(super) async fn clear_app_state(&self, app: Option<&str>) -> Result<()> {
        let url = app
            .filter(|app| !app.starts_with("tapdeck:"))
            .map_or_else(|| self.url(), |app| Ok(address(app)))?;
        let origin =
            url::Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        self.call("Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": "all" }))
            .await?;
        if self.url()?.starts_with(&origin) {
            self.evaluate::<Value>(&self.main_world().await?, "sessionStorage.clear()").await?;
        }
        Ok(())
    }

    pub(super) async fn read_clipboard(&self) -> Result<String> {
        self.use_clipboard("readText()").await
    }

    pub(super) async fn set_clipboard(&self, text: &str) -> Result<Answer> {
        self.write_clipboard(text).await.map_err(unsent)?;
        Ok(Answer::new("Wrote to the clipboard").confirmed(self.read_clipboard().await? == text))
    }

    pub(super) async fn write_clipboard(&self, text: &str) -> Result<()> {
        self.use_clipboard::<Value>(&format!("writeText({})", quote(text))).await.map(drop)
    }

    async fn use_clipboard<T: serde::de::DeserializeOwned>(&self, call: &str) -> Result<T> {
        let world = self.main_world().await?;
        if !self.evaluate::<bool>(&world, "isSecureContext").await? {
            return Err(Failure::unsupported(
                "A browser opens its clipboard only to pages on HTTPS or localhost.",
            )
            .hint("`fill` puts text into a field on any page."));
        }
        self.permit("clipboard-read", "granted").await?;
        self.permit("clipboard-write", "granted").await?;
        self.evaluate(&world, &format!("navigator.clipboard.{call}")).await
    }
}

/// Their values are credentials, so they are never given out.
fn list_cookies(mut cookies: Vec<Value>) -> Answer {
    let mut lines = Vec::new();
    for cookie in &mut cookies {
        cookie["value"] = DOTS.into();
        let [name, domain, path] = ["name", "domain", "path"].map(|part| text_of(&cookie[part]));
        let http_only = if cookie["httpOnly"] == true { "  HttpOnly" } else { "" };
        lines.push(format!("{name}  {domain}{path}{http_only}"));
    }
    Answer::new(if lines.is_empty() { "No cookies".into() } else { lines.join("\n") })
        .with(json!({ "cookies": cookies }))
}

fn without_tokens(mut items: BTreeMap<String, String>) -> BTreeMap<String, String> {
    for (_, value) in items.iter_mut().filter(|(name, _)| is_token_name(name)) {
        *value = DOTS.into();
    }
    items
}
