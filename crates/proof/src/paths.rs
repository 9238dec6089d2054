//! What a file is for, as far as its path tells.

use std::sync::LazyLock;

use domain::base::input::pattern;
use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Source,
    /// With its helpers, its data and its runner's settings.
    Test,
    /// It has keys for the code and keys for the tests.
    Manifest,
    /// Likewise, but in a language of its own.
    Build,
    /// No test is expected to notice it.
    Prose,
}

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?:^|/) (?:
            (?: (?i:tests?|specs?|e2e|testdata|test[_-]data|testsuite|fixtures?|goldens?|snapshots|(?:unit|integration)[_-]?tests?) | t
              | __(?:tests|mocks|snapshots|fixtures)__ | [\w-]+\.Tests? | (?:android|integration)Test | testFixtures ) /
          | (?: tests?(?:[_.-][^/]*)? | [^/]*[_.-](?:tests?|spec|unittest|test-d)\.[^/]+ | (?:run[_-]?)tests?(?:\.\w+)?
              | [^/]*(?:Tests?|IT|Spec)\.(?:java|kt|scala|groovy|cs|swift|php) | [^/]*\.(?:snap|golden|feature) ) $
        )",
    )
});
/// Settings of test runners, and files through which any program could be put in a runner's place.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?:^|/) (?:
            conftest\.py | \.?pytest\.(?:ini|toml) | tox\.(?:ini|toml) | noxfile\.py | \.coveragerc | (?:site|user)customize\.py
          | [^/]*\.pth | (?:jest|vitest|karma|ava|playwright|cypress)\.[^/]+ | setupTests\.\w+ | \.(?:mocha|nyc|c8|tap)rc[^/]*
          | mocha\.opts | \.npmrc | \.env\.test[^/]* | \.rspec(?:-local)? | phpunit\.xml(?:\.dist)? | nextest\.toml
          | \.cargo/config(?:\.toml)? | junit-platform\.properties
        ) $
        | ^(?:src/)? (?:_?pytest|unittest|pluggy) (?:\.py$|/) | (?:^|/) node_modules/",
    )
});
static BUILD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?:^|/) (?:
            (?:GNU)?[Mm]akefile(?:\.\w+)? | [^/]*\.(?:mk|cmake|gradle|gradle\.kts) | CMakeLists\.txt | meson\.build | pom\.xml
          | setup\.(?:cfg|py) | [Jj]ustfile | Rakefile | Taskfile\.ya?ml | BUILD(?:\.bazel)? | (?:vite|babel)\.config\.\w+ | \.babelrc
        ) $",
    )
});
static PROSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:change(?:s|log)|history|news|readme|licen[cs]e|authors)(?:\.txt)?$|^(?:docs?|\.github)/",
    )
});

pub fn is_test(path: &str) -> bool {
    matches!(kind_of(path), Kind::Test)
}

pub fn kind_of(path: &str) -> Kind {
    match name_of(path) {
        _ if SETTINGS.is_match(path) => Kind::Test,
        _ if TEST.is_match(path) && !only_looks_like_a_test(path) => Kind::Test,
        "package.json" | "pyproject.toml" | "Cargo.toml" => Kind::Manifest,
        _ if BUILD.is_match(path) => Kind::Build,
        _ if PROSE.is_match(path) => Kind::Prose,
        _ => Kind::Source,
    }
}

/// Go, Maven and Gradle have rules of their own, and a ticket's spec is prose.
fn only_looks_like_a_test(path: &str) -> bool {
    let is_within = |folder: &str| path.starts_with(folder) || path.contains(&format!("/{folder}"));
    path.ends_with(".go")
        && !path.ends_with("_test.go")
        && !["testdata/", "test/", "tests/"].into_iter().any(is_within)
        || is_within("src/main/")
        || path.starts_with("specs/") && PROSE.is_match(path)
}

/// It pins or names dependencies, and says nothing else.
pub fn lists_packages(path: &str) -> bool {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:^|/)(?:[^/]*(?:requirements|constraints)(?:[^/]*|/[^/]+)\.(?:txt|in)|go\.mod|Gemfile|Pipfile|composer\.json)$",
        )
    });
    domain::base::lock_files::is_lock_file(path) || LIST.is_match(path)
}

/// Whether the file can tell those `setup` lines what to download.
pub fn steers_setup(path: &str, setup: &[String]) -> bool {
    matches!(kind_of(path), Kind::Manifest | Kind::Build) || lists_packages(path) || is_run_by(path, setup)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether one of the commands runs the file as a script, or gives it to a runner as its settings.
pub fn is_run_by(path: &str, commands: &[String]) -> bool {
    static INTERPRETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl|php)$"));
    const TAKERS: [&str; 4] = ["--config", "--require", "--import", "--rcfile"];

    commands.iter().flat_map(|command| command.split(['&', '|', ';', '\n'])).any(|command| {
        let words = Vec::from_iter(command.split([' ', '=']).filter(|word| !word.is_empty()));
        let is_it = |word: &&str| word.trim_matches(['"', '\'']).trim_start_matches("./") == path;
        let arguments = words.iter().skip_while(|word| !INTERPRETER.is_match(name_of(word))).skip(1);
        let script = arguments.take_while(|word| **word != "-m").find(|word| !word.starts_with('-'));
        words.first().into_iter().chain(script).any(is_it)
            || words.windows(2).any(|pair| {
                (TAKERS.contains(&pair[0]) || pair[0] == "-c" && command.contains("test")) && is_it(&pair[1])
            })
    })
}

/// It may speak of test runners, and no user of the code runs it.
pub fn is_tooling(path: &str) -> bool {
    static TOOLING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\.(?:config|bench|stories)\.\w+$|(?:^|/)(?:\.[^/]+$|bench(?:es|marks?)?/|examples?/|scripts/)|\.(?:json|ya?ml|toml|xml|txt)$",
        )
    });
    TOOLING.is_match(path)
}

/// Whether it says how tests are run, and is not one itself.
pub fn is_settings(path: &str) -> bool {
    SETTINGS.is_match(path) || kind_of(path) != Kind::Test
}
