//! Bubblewrap's arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Access, Error, HOME, Spec};

const CONFINEMENT: [&str; 7] = [
    "--unshare-all",
    "--unshare-user",
    "--disable-userns",
    "--cap-drop",
    "ALL",
    "--die-with-parent",
    "--new-session",
];

/// 1 GiB. It is memory, which the watch on the tree does not see.
const TMP_BYTES: &str = "1073741824";
/// Our mounts lie in these, so an image's own are left out. A command could put a link in the way of the next one's mounts.
const OWN_FOLDERS: [&str; 6] = ["proc", "dev", "sys", "tmp", "taskyard", "checkout"];

pub fn program() -> Result<PathBuf, Error> {
    static FOUND: std::sync::LazyLock<Option<PathBuf>> =
        std::sync::LazyLock::new(|| which::which("bwrap").ok());
    FOUND.clone().ok_or_else(|| Error::Spawn("`bwrap` is not installed".to_owned()))
}

/// `--die-with-parent` fires when the spawning thread ends, so the binary's runtime keeps all its threads.
pub fn argv(spec: &Spec, access: &Access, env: Vec<(&String, &String)>) -> Result<Vec<OsString>, Error> {
    let mut argv: Vec<OsString> = vec![program()?.into()];
    argv.extend(CONFINEMENT.iter().chain(spec.namespaces.as_ref().map(|_| &"--share-net")).map(Into::into));
    // /tmp goes first, as other mounts may lie beneath it, and it is
    // new each time, so that no command can leave a link where the next one's mounts are made.
    argv.extend(["--proc", "/proc", "--dev", "/dev", "--size", TMP_BYTES, "--tmpfs", "/tmp"].map(Into::into));
    if let Some((user, group)) = spec.user {
        argv.extend(["--uid", &user.to_string(), "--gid", &group.to_string()].map(Into::into));
    }
    let mut add = |flag: &str, from: &Path, to: &Path| argv.extend([flag.into(), from.into(), to.into()]);
    if let Some(root) = &spec.root {
        let mounted = spec.namespaces.as_ref().map_or(root.folder.clone(), |it| it.reach(&root.folder));
        for entry in mounted.read_dir()? {
            let (entry, top) = (entry?, Path::new("/"));
            match (entry.file_name(), entry.path().read_link()) {
                (name, _) if OWN_FOLDERS.iter().any(|own| name == *own) => {}
                (name, Ok(target)) => add("--symlink", &target, &top.join(name)),
                (name, Err(_)) => add("--bind", &root.folder.join(&name), &top.join(name)),
            }
        }
    }
    let place = |path: &'_ PathBuf| match () {
        () if *path == spec.folder => spec.start().clone(),
        () if Some(path) == spec.scratch.as_ref() => HOME.into(),
        () => path.clone(),
    };
    for path in &access.readable {
        // Such as /bin. A link is made much faster than a mount.
        match path
            .read_link()
            .ok()
            .filter(|target| path.parent() == Some(Path::new("/")) && target.starts_with("usr"))
        {
            Some(target) => add("--symlink", &target, path),
            None => add("--ro-bind-try", path, &place(path)),
        }
    }
    access.shown.iter().for_each(|(path, seen_at)| add("--ro-bind-try", path, seen_at));
    access.writable.iter().for_each(|path| add("--bind", path, &place(path)));
    env.into_iter().for_each(|(name, value)| add("--setenv", name.as_ref(), value.as_ref()));
    argv.extend(["--remount-ro".into(), "/".into(), "--chdir".into(), spec.start().into(), "--".into()]);
    Ok(argv)
}
