//! Pressing a key, by the name that the web gives it.

use serde_json::json;

use crate::limits::NAME_BYTES;
use crate::page::Page;
use crate::{Error, text};

/// Each with its Windows key code, by which Chromium decides what it does.
const NAMED: [(&str, u32); 14] = [
    ("Enter", 13),
    ("Tab", 9),
    ("Escape", 27),
    ("Space", 32),
    ("Backspace", 8),
    ("Delete", 46),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("PageUp", 33),
    ("PageDown", 34),
    ("Home", 36),
    ("End", 35),
];
const SHIFT: u8 = 8;
const MODIFIERS: [(&str, u8); 5] = [("Alt", 1), ("Control", 2), ("Ctrl", 2), ("Meta", 4), ("Shift", SHIFT)];

struct Key {
    key: String,
    code: String,
    number: u32,
    text: String,
}

pub async fn press(page: &Page, name: &str) -> Result<(), Error> {
    let (modifiers, rest) = modifiers(name);
    let Some(Key { key, code, number, text }) = key(rest) else {
        return Err(Error::Failed(format!(
            "`{}` is not a key. Use one character or one of {}, perhaps after Shift+, Control+, Alt+ or Meta+",
            text::line(name, NAME_BYTES),
            NAMED.map(|(name, _)| name).join(", ")
        )));
    };
    // A shortcut types nothing.
    let text = if modifiers & !SHIFT == 0 { text.as_str() } else { "" };
    for (kind, text) in [(if text.is_empty() { "rawKeyDown" } else { "keyDown" }, text), ("keyUp", "")] {
        let event = json!({
            "type": kind, "key": key, "code": code, "text": text,
            "windowsVirtualKeyCode": number, "modifiers": modifiers,
        });
        page.call("Input.dispatchKeyEvent", event).await?;
    }
    Ok(())
}

fn modifiers(mut name: &str) -> (u8, &str) {
    let mut held = 0;
    while let Some((first, rest)) = name.split_once('+')
        && let Some((_, bit)) = MODIFIERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(first))
    {
        (held, name) = (held | bit, rest);
    }
    (held, name)
}

fn key(name: &str) -> Option<Key> {
    let name = if name == " " { "Space" } else { name };
    if let Some((code, number)) = NAMED.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        let (key, text) = match code {
            "Enter" => (code, "\r"),
            "Space" => (" ", " "),
            _ => (code, ""),
        };
        return Some(Key { key: key.into(), code: code.into(), number, text: text.into() });
    }
    let (code, number) = match name.parse::<char>().ok()?.to_ascii_uppercase() {
        letter @ 'A'..='Z' => (format!("Key{letter}"), letter.into()),
        digit @ '0'..='9' => (format!("Digit{digit}"), digit.into()),
        _ => (String::new(), 0),
    };
    Some(Key { key: name.into(), code, number, text: name.into() })
}
