//! Every bound.

use std::ops::RangeInclusive;
use std::time::Duration;

pub const ACTION_TIMEOUT: Duration = Duration::from_secs(30);
/// For a page that has outlasted an action to show that it lives.
pub const RECOVERY_TIMEOUT: Duration = Duration::from_secs(3);
/// From the closing of Chromium's pipe to its exit code.
pub const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
/// Only a backstop: its owner drops it long before.
pub const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// A page has settled once it has been quiet for this long.
pub const QUIET: Duration = Duration::from_millis(250);
/// A page that polls is never quiet.
pub const REQUESTS_WAIT: Duration = Duration::from_secs(3);
/// A development server may compile a page when it is first asked for.
pub const LOADING_WAIT: Duration = Duration::from_secs(15);

/// The driver hangs up on a message of 16 MiB.
pub const MESSAGE_BYTES: usize = 15 << 20;
pub const STDERR_BYTES: usize = 2000;
/// Connections to the bridge that have yet to show its secret.
pub const HANDSHAKES: usize = 16;
pub const QUEUED_ANSWERS: usize = 64;
pub const TRACKED_REQUESTS: usize = 1000;
pub const ID_BYTES: usize = 128;

pub const TEXT_BYTES: usize = 16_000;
pub const NOTES_BYTES: usize = 5000;
pub const LINE_BYTES: usize = 1000;
/// For a name, a value or an address.
pub const NAME_BYTES: usize = 300;
/// With more, the accessibility tree takes seconds to make and seldom fits in a message.
pub const OUTLINED_ELEMENTS: u64 = 10_000;
pub const OUTLINED_FRAMES: usize = 8;
pub const INDENTS: usize = 8;

pub const SCREENSHOT_BYTES: usize = 900_000;
pub const VIEWPORT: (u32, u32) = (1280, 800);
pub const VIEWPORT_SIDE: RangeInclusive<u32> = 320..=1920;
/// A narrower window is a phone's, in which the page's viewport tag counts.
pub const PHONE_WIDTH: u32 = 600;
