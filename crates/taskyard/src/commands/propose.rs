//! Guesses how a repository is set up and tested. A person confirms the guess before it is used.

use serde_json::Value;

const RUNNERS: [&str; 22] = [
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "node", "deno", "pytest", "python", "python3", "uv", "tox",
    "make", "just", "mvn", "gradle", "dotnet", "mix", "bundle", "sh", "bash",
];
const CHECKING: [&str; 5] = ["test", "check", "lint", "clippy", "vet"];
/// These change files, never end, or stand for something that the reader fills in.
const UNFIT: [&str; 7] = ["--fix", "watch", "--write", "install", "<", " ...", "path/to"];
const MOST_COMMANDS: usize = 5;

const IN_VENV: &str = ". .venv/bin/activate && ";

#[derive(Debug, PartialEq)]
pub struct Commands {
    pub setup: Vec<String>,
    pub verify: Vec<String>,
}

/// `file` reads a file of the last commit.
pub fn commands(file: impl Fn(&str) -> Option<String>) -> Commands {
    let mut verify = verify_commands(&file);
    let says = |name: &str, word: &str| file(name).is_some_and(|text| text.contains(word));
    let has_node_packages = says("package.json", "ependencies\"");
    let has_lock = file("package-lock.json").is_some();
    let others = [
        (says("Cargo.toml", "dependencies"), "cargo fetch"),
        (says("go.mod", "require"), "go mod download"),
        (has_node_packages && has_lock, "npm ci"),
        (has_node_packages && !has_lock, "npm install --no-package-lock"),
    ];
    let mut setup: Vec<String> =
        others.iter().filter(|(applies, _)| *applies).map(|(_, it)| (*it).to_owned()).collect();

    let requirements =
        ["requirements.txt", "requirements-dev.txt"].into_iter().filter(|name| file(name).is_some());
    let mut packages: Vec<String> = requirements.map(|name| format!("-r {name}")).collect();
    packages.extend(
        (says("pyproject.toml", "dependencies") || says("setup.py", "install_requires"))
            .then(|| "-e .".to_owned()),
    );
    if !packages.is_empty() {
        packages.extend(verify.iter().any(|command| command.contains("pytest")).then(|| "pytest".to_owned()));
        setup.push(format!("python3 -m venv .venv && .venv/bin/pip install {}", packages.join(" ")));
        verify.iter_mut().for_each(|command| command.insert_str(0, IN_VENV));
    }
    Commands { setup, verify }
}

/// What AGENTS.md says, or else what the build files imply.
fn verify_commands(file: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let mut told: Vec<String> = Vec::new();
    for command in
        ["AGENTS.md", "CLAUDE.md"].into_iter().filter_map(&file).flat_map(|text| commands_in(&text))
    {
        // A longer form of one already found runs only a part of the same tests.
        if !told.iter().any(|known| command.starts_with(known)) && told.len() < MOST_COMMANDS {
            told.push(command);
        }
    }
    // A linter alone would let broken code pass.
    if !told.iter().any(|command| command.contains("test") || command.ends_with("make check")) {
        told.extend(implied(file));
    }
    told
}

fn commands_in(markdown: &str) -> Vec<String> {
    let mut is_fenced = false;
    let mut code = Vec::new();
    for line in markdown.lines().map(str::trim) {
        match (line.starts_with("```"), is_fenced) {
            (true, _) => is_fenced = !is_fenced,
            (false, true) => code.push(line),
            (false, false) => code.extend(line.split('`').skip(1).step_by(2)),
        }
    }
    let commands =
        code.into_iter().filter_map(|line| line.trim_start_matches("$ ").split(" #").next()).map(str::trim);
    let is_check = |command: &&str| {
        let program = command.split_whitespace().next().unwrap_or_default();
        (RUNNERS.contains(&program) || program.starts_with("./") || program.starts_with("scripts/"))
            && CHECKING.iter().any(|word| command.contains(word))
            && !UNFIT.iter().any(|word| command.contains(word))
    };
    commands.filter(is_check).map(str::to_owned).collect()
}

fn implied(file: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let has = |name: &str| file(name).is_some();
    let says = |name: &str, word: &str| file(name).is_some_and(|text| text.contains(word));
    let npm_test = file("package.json")
        .and_then(|text| formats::json(text.as_bytes()).ok())
        .map_or(Value::Null, |package| package["scripts"]["test"].clone());
    if file("Makefile").is_some_and(|text| text.lines().any(|line| line.starts_with("test:"))) {
        return vec!["make test".to_owned()];
    }
    let uses_pytest = has("pytest.ini")
        || has("conftest.py")
        || ["pyproject.toml", "setup.cfg", "requirements.txt"].iter().any(|name| says(name, "pytest"));
    // Discovery does not look into a folder that is no package, and then passes with no test run.
    let plain_folder =
        ["tests", "test"].into_iter().find(|folder| has(folder) && !has(&format!("{folder}/__init__.py")));
    let unittest = format!(
        "python3 -m unittest discover{}",
        plain_folder.map(|folder| format!(" -s {folder}")).unwrap_or_default()
    );
    let candidates = [
        (has("Cargo.toml"), "cargo test"),
        (has("go.mod"), "go test ./..."),
        (npm_test.as_str().is_some_and(|script| !script.contains("no test specified")), "npm test"),
        (uses_pytest, "python3 -m pytest"),
        (!uses_pytest && (has("pyproject.toml") || has("setup.py")), &unittest),
        (has("pom.xml"), "mvn test"),
        (has("gradlew"), "./gradlew test"),
    ];
    candidates.into_iter().filter(|(applies, _)| *applies).map(|(_, command)| command.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proposed(files: &[(&str, &str)]) -> Vec<String> {
        verify_commands(|name| {
            files.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned())
        })
    }

    #[test]
    fn the_instructions_outrank_the_build_files() {
        let agents = "Run `cargo test`, or `cargo test -p <crate>`. Keep `tests/` green.\r\n```sh\r\n$ cargo clippy  # lint\r\ncargo clippy --fix\r\n```";
        assert_eq!(proposed(&[("AGENTS.md", agents), ("go.mod", "")]), ["cargo test", "cargo clippy"]);
    }

    #[test]
    fn only_a_project_with_dependencies_is_set_up() {
        let of = |name: &str, text: &str| commands(|asked| (asked == name).then(|| text.to_owned()));
        assert!(of("Cargo.toml", "[package]").setup.is_empty());
        assert_eq!(of("Cargo.toml", "[dev-dependencies]").setup, ["cargo fetch"]);
        assert_eq!(of("package.json", r#"{"devDependencies": {}}"#).setup, ["npm install --no-package-lock"]);
        let python = of("requirements.txt", "pytest");
        assert_eq!(
            python.setup,
            ["python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest"]
        );
        assert_eq!(python.verify, [". .venv/bin/activate && python3 -m pytest"]);
    }

    #[test]
    fn a_proposal_always_runs_the_tests() {
        assert_eq!(
            proposed(&[("AGENTS.md", "`go vet ./...`"), ("go.mod", "")]),
            ["go vet ./...", "go test ./..."]
        );
        assert_eq!(
            proposed(&[("pyproject.toml", ""), ("tests", "")]),
            ["python3 -m unittest discover -s tests"]
        );
    }

    #[test]
    fn build_files_imply_their_usual_command() {
        assert_eq!(
            proposed(&[("Cargo.toml", ""), ("package.json", r#"{"scripts":{"test":"jest"}}"#)]),
            ["cargo test", "npm test"]
        );
        assert_eq!(proposed(&[("Cargo.toml", ""), ("Makefile", "test: all\n")]), ["make test"]);
        assert!(proposed(&[("package.json", r#"{"scripts":{"test":"echo no test specified"}}"#)]).is_empty());
    }
}
