//! What a backup must hold of the tenants' folders, and the order in which it can be read while they are in use.

use std::io;
use std::path::{Path, PathBuf};

/// A workspace's own folder is not among them: it is checked out again from its snapshot.
const KEPT: [&str; 2] = ["snapshots", "mirrors"];

/// Calls `visit` for each folder and file beneath `root` that cannot be made again.
///
/// Git only adds objects, and adds them before whatever names them. So refs come before objects, and
/// snapshots before the mirrors that they borrow from, and all that is visited is whole.
pub fn visit_durable(root: &Path, visit: &mut dyn FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    let mut folders = entries(root)?.into_iter().flat_map(|tenant| KEPT.map(|kept| tenant.join(kept)));
    folders.try_for_each(|folder| walk(&folder, visit))
}

fn walk(path: &Path, visit: &mut dyn FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_being_written = name.starts_with("tmp_") || name.ends_with(".lock");
    let outcome = path.symlink_metadata().and_then(|found| match found.is_dir() {
        true => visit(path).and_then(|()| entries(path)?.iter().try_for_each(|entry| walk(entry, visit))),
        false if found.is_file() && !is_being_written => visit(path),
        false => Ok(()),
    });
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.sort_by_key(|path| path.ends_with("objects"));
    Ok(paths)
}
