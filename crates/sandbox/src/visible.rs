//! What of this machine every confined process may read: enough to build and test, and no credentials.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SYSTEM: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

/// How the names of the entries of /etc that programs need begin.
const ETC: [&str; 14] = [
    "alternatives",
    "chromium.d",
    "fonts",
    "hosts",
    "java",
    "ld.so.",
    "localtime",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "protocols",
    "python3",
    "services",
    "timezone",
];
const ETC_FILES: [&str; 7] = [
    "/etc/passwd",
    "/etc/group",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/crypto-policies",
];

/// What a toolchain keeps beside its `bin`. Its settings and tokens are loose files there, and stay hidden.
const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "jmods", "pyvenv.cfg"];
/// Version managers such as pyenv, rbenv and asdf put `shims` on the `PATH`.
const BESIDE_SHIMS: [&str; 7] = ["bin", "libexec", "plugins", "pyenv.d", "versions", "version", "installs"];
/// Go keeps its standard library as source.
const BESIDE_GO: [&str; 4] = ["pkg", "src", "VERSION", "go.env"];

/// These say where a toolchain is, and nothing more.
const PASSED_ON: [&str; 4] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "JAVA_HOME", "GOROOT"];

pub struct Visible {
    pub paths: Vec<PathBuf>,
    /// Enough for git and the shell's tools.
    pub basic: Vec<PathBuf>,
    /// Those that the operator has listed, which an image gets too.
    pub extra: Vec<PathBuf>,
    pub env: Vec<(&'static str, OsString)>,
}

impl Visible {
    pub fn find(extra: &[PathBuf], hidden: &[PathBuf]) -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let search_path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        let programs: Vec<PathBuf> =
            std::env::split_paths(&search_path).filter(|folder| folder.is_absolute()).collect();

        let mut paths: BTreeSet<PathBuf> = SYSTEM.iter().chain(&ETC_FILES).map(PathBuf::from).collect();
        let is_needed = |entry: &PathBuf| {
            entry
                .file_name()
                .is_some_and(|name| ETC.iter().any(|start| name.to_string_lossy().starts_with(start)))
        };
        paths.extend(entries(Path::new("/etc")).filter(is_needed));
        paths.extend(programs.iter().flat_map(|folder| toolchain(folder, &home)));
        paths.extend(extra.iter().cloned());

        let mut env: Vec<(&str, OsString)> = vec![
            ("PATH", std::env::join_paths(&programs).unwrap_or_default()),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "dumb".into()),
            ("CI", "true".into()),
            // Under Landlock the file is there but closed, which git takes as fatal.
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        env.extend(PASSED_ON.iter().filter_map(|name| Some((*name, std::env::var_os(name)?))));
        // Where `pip install --user` puts the libraries of the programs in its `bin`.
        if programs.contains(&home.join(".local/bin")) {
            env.push(("PYTHONUSERBASE", home.join(".local").into()));
        }
        let rustup = std::env::var_os("RUSTUP_HOME").map_or_else(|| home.join(".rustup"), PathBuf::from);
        if rustup.is_dir() {
            paths.insert(rustup.clone());
            env.push(("RUSTUP_HOME", rustup.into()));
        }
        let paths = outermost(paths.iter().flat_map(|path| without(path, hidden)).collect());
        let is_systems = |path: &Path| SYSTEM.iter().any(|system| path.starts_with(system));
        let has_all = ["git", "sed"].iter().all(|name| {
            which::which(name)
                .is_ok_and(|it| is_systems(&it) && it.canonicalize().is_ok_and(|it| is_systems(&it)))
        });
        let is_basic = |path: &&PathBuf| !has_all || is_systems(path) || path.starts_with("/etc/ld.so.cache");
        Self {
            basic: paths.iter().filter(is_basic).cloned().collect(),
            paths,
            extra: extra.iter().flat_map(|path| without(path, hidden)).collect(),
            env,
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A folder of programs and what they need. Links in it, as from `~/.local/bin`, lead to other such folders.
fn toolchain(programs: &Path, home: &Path) -> Vec<PathBuf> {
    if SYSTEM.iter().any(|system| programs.starts_with(system)) {
        return Vec::new();
    }
    let linked =
        entries(programs).filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
    let folders: BTreeSet<PathBuf> =
        linked.filter(|folder| folder.ends_with("bin")).chain([programs.to_owned()]).collect();
    let mut paths = Vec::new();
    for folder in folders.into_iter().filter(|folder| !home.starts_with(folder)) {
        // Beside `~/bin` are a person's own files.
        if let Some(root) = folder.parent().filter(|root| !home.starts_with(root)) {
            let kinds = [
                (folder.ends_with("bin"), &BESIDE_BIN[..]),
                (folder.ends_with("shims"), &BESIDE_SHIMS),
                (root.join("pkg/tool").is_dir(), &BESIDE_GO),
            ];
            paths.extend(
                kinds
                    .iter()
                    .filter(|(applies, _)| *applies)
                    .flat_map(|(_, names)| *names)
                    .map(|name| root.join(name)),
            );
        }
        paths.push(folder);
    }
    paths
}

/// `path`, or if something hidden lies beneath it, everything else that does. Landlock can only
/// grant a folder whole.
fn without(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let Ok(real) = path.canonicalize() else { return Vec::new() };
    if hidden.iter().any(|hidden| real.starts_with(hidden)) {
        Vec::new()
    } else if hidden.iter().any(|hidden| hidden.starts_with(&real)) {
        // A link back up the tree would be followed for ever.
        let descends = |entry: &PathBuf| !entry.canonicalize().is_ok_and(|target| real.starts_with(target));
        entries(path).filter(descends).flat_map(|entry| without(&entry, hidden)).collect()
    } else {
        vec![path.to_owned()]
    }
}

fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    paths
        .iter()
        .filter(|path| !path.ancestors().skip(1).any(|above| paths.contains(above)))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_toolchain_brings_its_libraries_but_not_its_tokens_or_a_home() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        let cargo = toolchain(&home.join(".cargo/bin"), home);
        assert!(cargo.contains(&home.join(".cargo/lib")));
        assert!(!cargo.iter().any(|path| home.join(".cargo/credentials.toml").starts_with(path)));
        assert_eq!(toolchain(&home.join("bin"), home), [home.join("bin")]);
        assert!(toolchain(home, home).is_empty());
    }

    #[test]
    fn a_hidden_folder_is_cut_out_of_a_visible_one() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for folder in ["bin", "var/log", "var/taskyard/keys"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        let shown: BTreeSet<_> = without(&root, &[root.join("var/taskyard")]).into_iter().collect();
        assert_eq!(shown, [root.join("bin"), root.join("var/log")].into());
    }
}
