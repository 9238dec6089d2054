//! What a shell line says about the files that it writes. A wrong guess loses nothing, since the agent is told what was left out.

use std::path::PathBuf;
use std::sync::LazyLock;

use domain::base::input::pattern;
use domain::base::paths;
use domain::model::run::repo::Repo;
use regex::Regex;
use workspace::{Request, Step};

static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"[;&|\n]+"));
static WRAPPER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(time|timeout \S+) +"));
/// These only show or pass on what a check has said.
const BYSTANDERS: [&str; 10] = ["cat", "cd", "echo", "exit", "grep", "head", "ls", "tail", "true", "wc"];
const HARMLESS_REDIRECTIONS: [&str; 4] = ["2>&1", "2>/dev/null", "> /dev/null", ">/dev/null"];

pub fn step_of(line: &str, repo: Option<&Repo>) -> Step {
    if repo.is_some_and(|repo| runs_only_checks(line, repo)) {
        return Step::Checks;
    }
    let (mut requests, mut unheeded) = (Vec::new(), Vec::new());
    for_each_command(line, |command, words, place| {
        if let Some(request) = request_in(words) {
            for path in operands(words).map(place) {
                // All that is ignored is never what was meant.
                match path.filter(|path| !path.is_empty() || request != Request::Force) {
                    Some(path) => requests.push((request, path)),
                    None => unheeded.push(command.to_owned()),
                }
            }
        } else if concerns_own_git(words) {
            unheeded.push(command.to_owned());
        }
    });
    Step::Command { requests, unheeded }
}

/// The paths that it has git rename.
pub fn moved_by_git(line: &str) -> Vec<String> {
    let mut moved = Vec::new();
    for_each_command(line, |_, words, place| {
        if let ["git", "mv", _, .., _] = words {
            moved.extend(
                operands(&words[..words.len() - 1]).filter_map(place).filter(|path| !path.is_empty()),
            );
        }
    });
    moved
}

/// `visit` gets a command, its words, and a function that gives a word's path from the top folder.
fn for_each_command(line: &str, mut visit: impl FnMut(&str, &[&str], &dyn Fn(&str) -> Option<String>)) {
    let mut folder = Some(PathBuf::new());
    for command in SEPARATOR.split(line).map(str::trim) {
        let words = shlex::split(command).unwrap_or_default();
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let place = |word: &str| match word.strip_prefix("/checkout/") {
            Some(beneath) => paths::plain(beneath.split_once('/').map_or("", |(_, path)| path)),
            None => paths::plain(folder.as_ref()?.join(word).to_str()?),
        };
        match words[..] {
            ["cd", to] => folder = place(to),
            _ => visit(command, &words, &|word| Some(place(word)?.to_string_lossy().into_owned())),
        }
    }
}

/// Of one of git's commands.
fn operands<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    words[2..].iter().copied().filter(|word| !word.starts_with('-') && !word.contains('>'))
}

fn runs_only_checks(line: &str, repo: &Repo) -> bool {
    let commands = |line: &str| {
        let plain = HARMLESS_REDIRECTIONS.iter().fold(line.to_owned(), |line, it| line.replace(it, ""));
        Vec::from_iter(
            SEPARATOR
                .split(&plain)
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(|it| WRAPPER.replace(it, "").into_owned()),
        )
    };
    let own: Vec<String> = repo.commands().flat_map(|line| commands(line)).collect();
    let is_bystander = |command: &&String| {
        command.split(' ').next().is_some_and(|program| BYSTANDERS.contains(&program))
            && !command.contains(['>', '`', '('])
    };
    let asked = commands(line);
    let mut others = asked.iter().filter(|command| !is_bystander(command)).peekable();
    others.peek().is_some() && others.all(|command| own.contains(command))
}

fn request_in(words: &[&str]) -> Option<Request> {
    let is_force = |word: &&str| {
        *word == "--force" || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
    };
    match words {
        ["git", "add", rest @ ..] if rest.contains(&"--renormalize") => Some(Request::Renormalize),
        ["git", "add", rest @ ..] if rest.iter().any(is_force) => Some(Request::Force),
        ["git", "rm", rest @ ..] if rest.contains(&"--cached") => Some(Request::Forget),
        _ => None,
    }
}

/// Whether it changes what the agent's git would commit, in a way that the files do not show.
fn concerns_own_git(words: &[&str]) -> bool {
    let has = |start: &str| words.iter().any(|word| word.starts_with(start));
    match words {
        ["git", "update-index", ..] => !has("--refresh"),
        ["git", ..] => has("--chmod") || words.contains(&"add") && words.contains(&"-f"),
        _ => has(">") && words.iter().any(|word| word.ends_with(".git/info/exclude")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_is_a_check_only_if_it_does_nothing_else() {
        let repo = json!({"url": "/a", "setup": ["npm install"], "verify": [". v/activate && sh test.sh"]});
        let repo: Repo = serde_json::from_value(repo).unwrap();
        for (line, is_check) in [
            ("sh test.sh", true),
            ("npm install && . v/activate && sh test.sh 2>&1 | tail -n 20; echo $?", true),
            ("cd \"$PWD\" && timeout 60 sh test.sh", true),
            ("npm install left-pad", false),
            ("echo 42 > answer && sh test.sh", false),
            ("sh test.sh > expected.txt", false),
            ("cat test.sh", false),
        ] {
            assert_eq!(matches!(step_of(line, Some(&repo)), Step::Checks), is_check, "{line}");
        }
    }

    #[test]
    fn what_is_asked_of_git_is_read_from_the_top_folder() {
        let line = "git add a && git add -f ./dist/ 'b c' . 2>/dev/null; cd /checkout/api/web && git rm --cached ../.env \
                    && git add --renormalize . ; git add --chmod=+x run.sh";
        let Step::Command { requests, unheeded } = step_of(line, None) else { panic!() };
        let expected = [
            (Request::Force, "dist"),
            (Request::Force, "b c"),
            (Request::Forget, ".env"),
            (Request::Renormalize, "web"),
        ];
        assert_eq!(requests, expected.map(|(request, path)| (request, path.to_owned())));
        assert_eq!(unheeded, ["git add -f ./dist/ 'b c' . 2>/dev/null", "git add --chmod=+x run.sh"]);
    }
}
