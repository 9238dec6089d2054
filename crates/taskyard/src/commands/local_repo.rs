//! Makes a repository on this machine ready for loop runs, after one confirmation. It only reads the repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use domain::input::head;
use domain::names::RepoName;
use reqwest::Method;
use serde_json::{Value, json};

use super::{items, propose, repos};
use crate::cli::Checkout;
use crate::client::Client;
use crate::data_folder::{DataFolder, variable};
use crate::exit::bad_input;
use crate::terminal::{Terminal, indented, is_yes, one_line, plain};

const SHA1_DIGITS: usize = 40;
/// A repository must have a check. One that is registered for a chat, and names none, gets one that no run passes.
const NO_CHECK: &str = "echo 'This repository has no `verify` commands yet.' && false";

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Runs,
    Chat,
}

/// Returns the name under which the server knows the repository.
pub async fn register(
    client: &Client,
    data: &DataFolder,
    path: &Path,
    checkout: &Checkout,
    purpose: Use,
    is_confirmed: bool,
    terminal: Terminal,
) -> Result<String> {
    let repos = client.list("/v1/repos", &Vec::new()).await?;
    let known = |field: &str, value: &Path| {
        items(&repos).iter().find(|repo| repo[field].as_str().map(Path::new) == Some(value)).cloned()
    };
    let (registered, root) = match known("name", path).filter(|_| !path.exists()) {
        Some(repo) => (Some(repo), None),
        None => root_of(path).map(|root| (known("url", &root), Some(root)))?,
    };
    if root
        .as_ref()
        .and_then(|root| git(root, &["status", "--porcelain"]).ok())
        .is_some_and(|changes| !changes.is_empty())
    {
        terminal
            .say("Work starts from the last commit: your uncommitted changes are left alone, and left out.");
    }

    let mut repo = match (&registered, &root) {
        (None, Some(root)) => {
            json!({"name": free_name(root, |name| known("name", Path::new(name)).is_some()), "url": root})
        }
        _ => registered.clone().unwrap_or_default(),
    };
    if let (None, Some(root)) = (&registered, &root) {
        let proposed = propose::commands(|file| committed(root, file));
        repo["verify"] = json!(proposed.verify);
        // Someone who says how it is tested may have its dependencies at hand.
        if checkout.verify.is_empty() {
            repo["setup"] = json!(proposed.setup);
        } else if checkout.setup.is_empty() && !proposed.setup.is_empty() {
            terminal.say(&format!(
                "Nothing will install the repository's dependencies. Unless the sandbox has them, pass --setup '{}'.",
                proposed.setup.join(" && ")
            ));
        }
    }
    for (field, given) in [("setup", &checkout.setup), ("verify", &checkout.verify)] {
        if !given.is_empty() {
            repo[field] = json!(given);
        }
    }
    repos::add_domains(&mut repo, checkout.allow_domain.iter().map(ToString::to_string));
    if items(&repo["verify"]).is_empty() {
        repo["verify"] = json!([NO_CHECK]);
    }
    if purpose == Use::Runs && repo["verify"] == json!([NO_CHECK]) {
        return Err(bad_input(
            "the files at the repository's root do not say how it is tested; pass --verify with a command that must pass",
        ));
    }

    let name = plain(&repo["name"]);
    let loops = client.get("/v1/settings").await?["loop_engineering"].take();
    let mut allowed = items(&loops["allowed_repos"]).to_vec();
    let is_allowed = allowed.contains(&repo["name"]);
    if (purpose == Use::Chat || is_allowed && loops["enabled"] == true) && registered.as_ref() == Some(&repo)
    {
        return Ok(name);
    }

    let lines = |field: &str| indented(&items(&repo[field]).iter().map(plain).collect::<Vec<_>>().join("\n"));
    let has_setup = !items(&repo["setup"]).is_empty();
    let url = plain(&repo["url"]);
    terminal.say(&match purpose {
        Use::Chat => format!("This lets the server read {url}, as `{name}`."),
        Use::Runs => format!(
            "This lets the server read {url} and add branches to it, as `{name}`, and switches loop runs on.\n\
             It checks the work with these commands, in a sandbox without network:\n{}",
            lines("verify"),
        ),
    });
    if has_setup {
        terminal.say(&format!(
            "Before any work it runs these, which may reach only the hosts that you allow:\n{}",
            lines("setup")
        ));
    }
    match if is_confirmed { Some("yes".to_owned()) } else { terminal.ask("Go on? [y/N]").await } {
        Some(answer) if is_yes(&answer) => {}
        Some(_) => bail!("nothing was changed"),
        None => return Err(bad_input("there is no terminal to confirm on; pass --yes")),
    }

    // With another tenant's key, the operator has to have opened the path already.
    if let Some(root) = root.filter(|_| variable("TASKYARD_KEY").is_none()) {
        open_path(&Client::for_operator(data)?, root).await?;
    }
    client.write(Method::PUT, &format!("/v1/repos/{name}"), repo.clone()).await?;
    if has_setup {
        // It is allowed for runs only afterwards, so that a failure here is met again the next time.
        repos::see_through_setup(client, &name, terminal).await?;
    }
    if purpose == Use::Chat {
        return Ok(name);
    }
    allowed.extend((!is_allowed).then(|| repo["name"].take()));
    client
        .write(
            Method::PATCH,
            "/v1/settings",
            json!({"loop_engineering": {"enabled": true, "allowed_repos": allowed}}),
        )
        .await?;
    Ok(name)
}

async fn open_path(operator: &Client, root: PathBuf) -> Result<()> {
    let tenant = format!("/v1/tenants/{}", domain::tenant::default_slug());
    let mut paths: Vec<PathBuf> =
        serde_json::from_value::<Option<_>>(operator.get(&tenant).await?["local_paths"].take())?
            .unwrap_or_default();
    if !paths.iter().any(|opened| root.starts_with(opened)) {
        paths.push(root);
        operator.write(Method::PATCH, &tenant, Value::from_iter([("local_paths", json!(paths))])).await?;
    }
    Ok(())
}

/// Refuses now what would otherwise fail later, when money has been spent.
fn root_of(path: &Path) -> Result<PathBuf> {
    let refuse = |problem: &str| bad_input(format!("--repo: {} {problem}", path.display()));
    let root = git(path, &["rev-parse", "--show-toplevel"])
        .or_else(|_| git(path, &["rev-parse", "--absolute-git-dir"]));
    let root = PathBuf::from(root.map_err(|said| {
        refuse(&format!(
            "is neither a git repository that can be read nor the name of a registered one ({said})"
        ))
    })?);
    let head = git(&root, &["rev-parse", "--verify", "HEAD"]).map_err(|_| refuse("has no commit yet"))?;
    let obstacles = [
        (head.len() != SHA1_DIGITS, "uses SHA-256 object names, which are not supported"),
        (
            git(&root, &["config", "--get-regexp", r"^remote\..*\.promisor$"]).is_ok(),
            "is a partial clone; use a clone made without --filter",
        ),
        (
            git(&root, &["show-ref", "--verify", "refs/heads/taskyard"]).is_ok(),
            "has a branch `taskyard`, which is in the way of `taskyard/…`; rename it",
        ),
    ];
    match obstacles.iter().find(|(is_there, _)| *is_there) {
        Some((_, problem)) => Err(refuse(problem)),
        None => Ok(root.canonicalize()?),
    }
}

fn free_name(root: &Path, is_taken: impl Fn(&str) -> bool) -> String {
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    let words: Vec<&str> = head(&folder, 80)
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let name = format!("local/{}", if words.is_empty() { "repo".to_owned() } else { words.join("-") });
    if name.parse::<RepoName>().is_ok() && !is_taken(&name) {
        return name;
    }
    format!("{name}-{}", head(&secrets::hash_key(&root.to_string_lossy()), 6))
}

/// A file at the root of the last commit, or the one that it links to.
fn committed(root: &Path, file: &str) -> Option<String> {
    let show = |file: &str| git(root, &["show", &format!("HEAD:{file}")]).ok();
    let is_link = git(root, &["ls-tree", "HEAD", "--", file]).ok()?.starts_with("120000");
    if is_link { show(&show(file)?) } else { show(file) }
}

/// What git printed, or its complaint. Without optional locks, even `status` writes nothing.
fn git(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let said = Command::new("git").args(["--no-optional-locks", "-C"]).arg(folder).args(arguments).output();
    let said = said.map_err(|fault| format!("cannot run git: {fault}"))?;
    let [output, complaint] =
        [&said.stdout, &said.stderr].map(|bytes| String::from_utf8_lossy(bytes).trim_end().to_owned());
    if said.status.success() { Ok(output) } else { Err(one_line(&complaint)) }
}
