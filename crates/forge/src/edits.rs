//! Rewriting our parts of a description, and keeping whatever people have written.
//!
//! Each part stands between two comments, the first of which has a fingerprint of what we wrote.

use crate::api::fingerprint;

const MARK: &str = "<!-- taskyard:";

pub fn is_ours(description: &str) -> bool {
    description.contains(MARK)
}

/// `parts` are in the order of the description. The first has the verdict, which must never be one that has gone stale.
pub fn rewrite(present: &str, parts: &[String]) -> String {
    // A browser saves an edit with CRLF.
    let (mut text, is_new) = (present.replace("\r\n", "\n"), present.trim().is_empty());
    for (number, part) in parts.iter().enumerate() {
        let (start, end) = (format!("{MARK}{number} "), format!("{MARK}/{number} -->"));
        let part = part.trim().replace(MARK, "<!-- taskyard\u{2060}:");
        let fresh = format!("{start}{} -->\n{part}\n{end}", short(&part));
        let found = text.split_once(&start).and_then(|(before, rest)| {
            let (inside, after) = rest.split_once(&end)?;
            let (written, inside) = inside.split_once("-->")?;
            Some((before, written.trim() == short(inside.trim()), inside.trim(), after))
        });
        // The developer's account is the one part that is for people to improve.
        let is_the_accounts = number == 1;
        text = match found {
            Some((before, true, _, after)) => [before, &fresh, after].concat(),
            Some(_) if is_the_accounts => continue,
            Some((before, false, edited, after)) => format!(
                "{before}{fresh}\n\n<details><summary>As edited by hand, for an earlier commit</summary>\n\n{edited}\n\n</details>{after}"
            ),
            None if is_the_accounts && !is_new => continue,
            None if number == 0 => format!("{fresh}\n\n{text}").trim_end().to_owned(),
            None => format!("{text}\n\n{fresh}"),
        };
    }
    text
}

fn short(text: &str) -> String {
    fingerprint(&[text])[..12].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('<'));
        Vec::from_iter(lines).join(" ")
    }

    #[test]
    fn what_people_wrote_survives_wherever_it_stands() {
        let parts = |round: u8| ["verdict", "account", "details"].map(|part| format!("{part}{round}"));
        let first = rewrite("", &parts(1));
        assert_eq!(rewrite(&first.replace('\n', "\r\n"), &parts(2)), rewrite("", &parts(2)));
        for (edited, after) in [
            (format!("Above\n{first}\nBelow"), "Above verdict2 account2 details2 Below"),
            (first.replace("account1", "Mine"), "verdict2 Mine details2"),
            (first.replace("verdict1", "verdict1 Mine"), "verdict2 verdict1 Mine account2 details2"),
            ("All mine".to_owned(), "verdict2 All mine details2"),
        ] {
            let second = rewrite(&edited, &parts(2));
            assert_eq!(shown(&second), after);
            assert_eq!(rewrite(&second, &parts(2)), second);
        }
    }
}
