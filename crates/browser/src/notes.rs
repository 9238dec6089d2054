//! The console's messages and the like, kept until they are shown.

use std::collections::VecDeque;

use crate::limits::{LINE_BYTES, NOTES_BYTES};
use crate::text;

/// What a line costs beyond its text: its end, and a count of repeats.
const OVERHEAD: usize = 20;

/// Of too many it keeps the first, which have the cause, and the last, which follow the action.
#[derive(Default)]
pub struct Notes {
    first: Part,
    left_out: u64,
    last: Part,
}

#[derive(Default)]
struct Part {
    /// Each with how often it came in a row.
    lines: VecDeque<(String, u64)>,
    bytes: usize,
}

impl Notes {
    pub fn add(&mut self, note: &str) {
        let note = text::line(note, LINE_BYTES);
        let latest = self.last.lines.back_mut().or(self.first.lines.back_mut());
        if let Some((_, times)) = latest.filter(|(line, _)| *line == note) {
            *times += 1;
            return;
        }
        let bytes = note.len() + OVERHEAD;
        let is_early = self.last.lines.is_empty() && self.first.bytes + bytes <= NOTES_BYTES / 2;
        let part = if is_early { &mut self.first } else { &mut self.last };
        part.bytes += bytes;
        part.lines.push_back((note, 1));
        while self.last.bytes > NOTES_BYTES / 2
            && let Some((line, times)) = self.last.lines.pop_front()
        {
            self.last.bytes -= line.len() + OVERHEAD;
            self.left_out += times;
        }
    }

    pub fn take(&mut self) -> String {
        let Self { first, left_out, last } = std::mem::take(self);
        let gap = (left_out > 0).then(|| (format!("[{left_out} more left out]"), 1));
        let shown = |(line, times)| if times > 1 { format!("{line} ({times} times)\n") } else { line + "\n" };
        first.lines.into_iter().chain(gap).chain(last.lines).map(shown).collect()
    }
}
