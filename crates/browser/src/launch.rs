//! The shell lines that run in the sandbox. They need only a POSIX `sh`.

/// Finds Chromium and becomes it, with the DevTools protocol on the standard input and output.
pub const LAUNCH: &str = include_str!("launch.sh");

/// How [`LAUNCH`] exits if it has none.
pub const NOT_FOUND: i32 = 86;
