use domain::model::agent::transcript::Part;
use serde_json::{Value, json};

use super::*;
use crate::transcript::Transcript;
use crate::transcript::samples::{reply, round, told};

fn compactor(compaction: Value, window: Option<u32>) -> Compactor {
    let agent = json!({"system_prompt": "p", "compaction": compaction});
    Compactor::new(&serde_json::from_value(agent).unwrap(), window, 4000)
}

fn sized(context: usize, recent: usize, summary: usize) -> Compactor {
    Compactor {
        enabled: true,
        context_bytes: context,
        recent_messages: recent,
        summary_bytes: summary,
        frame_bytes: 0,
    }
}

fn framed(context: usize, summary: usize) -> Compactor {
    Compactor { frame_bytes: FRAME_BYTES, ..sized(context, 12, summary) }
}

/// A prompt and a brief of `fixed` bytes together, then rounds of a reply and two results, 100 bytes in all.
fn transcript(fixed: usize, rounds: usize) -> Vec<Arc<Message>> {
    let opening =
        [Arc::new(Message::System { content: "p".into() }), told(Source::Brief, &"b".repeat(fixed - 1))];
    opening
        .into_iter()
        .chain((0..rounds).flat_map(|n| round("{}", &[&format!("{n:>48}"), &"r".repeat(48)])))
        .collect()
}

fn said(text: &str, stop: Stop) -> Reply {
    reply(vec![Part::Text { text: text.to_owned(), opaque: None }], stop)
}

fn summarise(messages: &mut Vec<Arc<Message>>, fold: Fold, squeeze: &mut Squeeze) {
    messages.push(Arc::new(Message::Summary(fold.into_summary(said("The gist.", Stop::End)))));
    squeeze.note(messages.last().unwrap());
}

#[test]
fn sizes_come_from_the_agent_or_the_window_or_the_defaults() {
    assert_eq!(compactor(json!({}), None), sized(48_000, 12, 4000));
    assert_eq!(compactor(json!({}), Some(28_000)), framed(60_000, 5000));
    assert_eq!(compactor(json!({}), Some(4800)), framed(3000, 250));
    assert_eq!(compactor(json!({}), Some(404_000)), framed(1_000_000, 16_000));
    let written = json!({"max_context_chars": 900, "keep_recent_messages": 2, "max_summary_chars": 50});
    assert_eq!(compactor(written, Some(28_000)), sized(900, 2, 50));
}

#[test]
fn the_cut_keeps_the_recent_rounds_that_fit_and_always_the_last() {
    for (compactor, fixed, rounds, rounds_kept) in [
        (sized(1100, 3, 100), 100, 10, None),
        (sized(1099, 3, 100), 100, 10, Some(1)),
        (sized(1099, 4, 100), 100, 10, Some(2)),
        (sized(1099, 6, 100), 100, 10, Some(2)),
        (sized(1099, 0, 100), 100, 10, Some(1)),
        (sized(1099, 99, 99), 100, 10, Some(6)),
        (sized(1099, 99, 100), 100, 10, Some(5)),
        (sized(1099, 99, 1000), 100, 10, Some(3)),
        (sized(1000, 99, 50), 5000, 5, None),
        (sized(1000, 99, 50), 5000, 6, Some(3)),
        (sized(20, 99, 5), 10, 2, Some(1)),
        (sized(20, 99, 5), 10, 1, None),
        (Compactor { enabled: false, ..sized(20, 99, 5) }, 10, 9, None),
    ] {
        let messages = transcript(fixed, rounds);
        let kept = compactor.plan(&messages, &Squeeze::default()).map(|fold| messages.len() - fold.before);
        assert_eq!(kept, rounds_kept.map(|rounds| rounds * 3), "{compactor:?} {fixed} {rounds}");
    }
}

#[test]
fn what_is_sent_is_the_prompt_the_brief_the_summary_and_the_rest() {
    let (mut messages, compactor) = (transcript(10, 10), sized(600, 6, 100));
    assert_eq!(view(&messages), messages);
    let fold = compactor.plan(&messages, &Squeeze::default()).unwrap();
    let Message::User { content: asked, .. } = &*fold.prompt(&messages)[1] else { panic!() };
    assert!(
        asked.starts_with("bbbbbbbbb\n") && asked.contains("Called look") && asked.contains("at most 100")
    );
    assert!(Transcript(messages.clone()).continued_reply().is_some());
    summarise(&mut messages, fold, &mut Squeeze::default());
    assert!(Transcript(messages.clone()).continued_reply().is_none());

    let sent = view(&messages).into_owned();
    assert_eq!((&sent[..2], &sent[3..]), (&messages[..2], &messages[26..32]));
    assert!(matches!(&*sent[2], Message::User { content, .. } if content.contains("The gist.")));
    assert_eq!([compactor, framed(1, 1)].map(|it| it.history_weight(&messages)), [209, 809]);
    assert!(compactor.plan(&messages, &Squeeze::default()).is_none());

    messages.extend_from_slice(&transcript(10, 4)[2..]);
    let second = compactor.plan(&messages, &Squeeze::default()).unwrap();
    assert!(second.record.starts_with("Earlier summary: The gist.") && second.before == messages.len() - 6);
}

#[test]
fn each_overflow_folds_more_until_nothing_is_left() {
    let (mut messages, mut squeeze, compactor) =
        (transcript(10, 10), Squeeze::default(), sized(9000, 99, 50));
    for rounds_kept in [3, 1, 0] {
        assert!(compactor.squeeze(&messages, &mut squeeze));
        let fold = compactor.plan(&messages, &squeeze).unwrap();
        summarise(&mut messages, fold, &mut squeeze);
        assert_eq!(foldable(&messages).len(), rounds_kept * 3);
        assert!(compactor.plan(&messages, &squeeze).is_none());
    }
    assert!(!compactor.squeeze(&messages, &mut squeeze));
    assert!(!compactor.squeeze(&transcript(10, 0), &mut Squeeze::default()));
}

#[test]
fn only_a_reply_renews_the_patience_with_overflows() {
    let (messages, mut squeeze, compactor) = (transcript(10, 10), Squeeze::default(), sized(9000, 3, 50));
    for _ in 0..2 {
        let tries: Vec<bool> = (0..5).map(|_| compactor.squeeze(&messages, &mut squeeze)).collect();
        assert_eq!(tries, [true, true, true, true, false]);
        squeeze.note(&Message::Assistant(said("", Stop::End)));
    }
}

#[test]
fn a_summary_is_bounded_and_one_that_is_not_whole_gives_way_to_the_record() {
    let summary = |reply| {
        let record = format!("start{}end", "-".repeat(500));
        Fold { before: 7, record, summary_bytes: 60 }.into_summary(reply).content
    };
    assert_eq!(summary(said(&"s".repeat(61), Stop::End)), "s".repeat(60));
    for useless in [said("Half a sum", Stop::Length), said(" ", Stop::End)] {
        let content = summary(useless);
        assert!(content.starts_with("start") && content.ends_with("end") && content.len() <= 60, "{content}");
    }
}

#[test]
fn a_long_piece_is_shortened_before_a_short_one_is_touched() {
    let pieces = ["a".repeat(100), "b".repeat(10_000), "c".repeat(100), "d".repeat(10_000), "e".repeat(100)];
    let record = fit(&pieces, 1000);
    assert_eq!(["a", "c", "d"].map(|letter| record.matches(letter).count()), [100, 100, 250]);
    assert!(fit(&vec!["a".repeat(100); 100], 1000).len() <= 1000 + MARKER_BYTES);
}

#[test]
fn no_piece_is_cut_down_to_its_marker() {
    let pieces = vec!["a".repeat(100); 4];
    assert_eq!(fit(&pieces, 4 * MARKER_BYTES), abridge(&pieces.join("\n\n"), 4 * MARKER_BYTES));
}

#[test]
fn an_image_weighs_many_frames() {
    let images = vec!["a".repeat(32).parse().unwrap(); 2];
    let message = Message::User { content: String::new(), source: Source::Brief, images };
    assert_eq!(framed(1, 1).weight(&[(0, &message)]), message.weight() + 50 * FRAME_BYTES);
}
