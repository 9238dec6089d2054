//! The rig: a server, its users, a scripted model, repositories and forges.

mod api;
mod cluster;
mod company;
mod dialler;
mod forge;
mod git_http;
mod hook;
mod machines;
mod model;
mod picture;
mod repo;
mod shop;
mod site;
mod slack;
pub mod spec;
mod squads;
mod team;
mod terminal;
mod wire;
mod workflows;
mod yard;

use std::time::Duration;

pub use api::{Answer, Api};
pub use cluster::Database;
pub use company::CompanyProxy;
pub use dialler::Dialler;
pub use forge::{BOT, Comment, FORGE_TOKEN, Forge, on_forge};
pub use git_http::serve_git;
pub use hook::Hook;
pub use machines::Worker;
pub use model::{
    Gate, Model, Step, call, calls, come_back, fail_with, keep_looking, look, review, run_command, say,
    write_file,
};
pub use picture::Picture;
pub use repo::Origin;
pub use reqwest::Method;
pub use serde_json::{Value, json};
pub use shop::Shop;
pub use site::{Site, Visit};
pub use slack::Slack;
pub use squads::{Bundle, ask, delegate, id_in};
pub use team::Team;
pub use terminal::{Ran, cli, converse, piped, run};
pub use wire::{SIGNATURE, Seen};
pub use workflows::{SIGNING_KEY, agent_node, edges, gate, output, transform};
pub use yard::{OPERATOR_KEY, Yard, binary, project_root};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// For what no event announces, such as a file or a process.
pub async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    soon(what, async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub trait Json {
    fn text(&self) -> &str;
    fn id(&self) -> &str;
    fn number(&self) -> u64;
    /// This object, with more fields.
    fn and(&self, more: Value) -> Value;
    /// The elements of an array, or the items of a page.
    fn items(&self) -> &[Value];
    /// One field of each item.
    fn each(&self, field: &str) -> Vec<&str>;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_else(|| panic!("{self} is not text"))
    }

    fn id(&self) -> &str {
        self["id"].text()
    }

    fn number(&self) -> u64 {
        self.as_u64().unwrap_or_else(|| panic!("{self} is not a number"))
    }

    fn and(&self, more: Value) -> Value {
        self.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
    }

    fn items(&self) -> &[Value] {
        self.get("items").unwrap_or(self).as_array().unwrap_or_else(|| panic!("{self} is not a list"))
    }

    fn each(&self, field: &str) -> Vec<&str> {
        self.items().iter().map(|item| item[field].text()).collect()
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is missing from:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} must not be in:\n{}", text.as_ref());
}

pub fn write_script(path: &std::path::Path, lines: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/sh\n{lines}\n")).unwrap();
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}
