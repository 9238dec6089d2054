//! Looks at a process tree through /proc. Where there is no /proc, every tree seems empty.

use std::fs;

/// Resident memory that is not backed by files, so that shared libraries are not counted again and again.
pub fn memory_kb(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let sizes =
        status.lines().filter_map(|line| line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:")));
    sizes.filter_map(|size| size.trim_end_matches("kB").trim().parse::<u64>().ok()).sum()
}

/// The descendants of `root`. It stops looking once it has found more than `enough`.
pub fn descendants(root: u32, enough: usize) -> Vec<u32> {
    let mut found = children(root);
    let mut visited = 0;
    while visited < found.len() && found.len() <= enough {
        found.extend(children(found[visited]));
        visited += 1;
    }
    found
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}
