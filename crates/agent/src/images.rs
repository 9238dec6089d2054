//! Which images a message gets, and which of a transcript's the model is still shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::base::input::{excerpt, untrusted};
use domain::base::limits::MAX_IMAGES;
use domain::base::names::ImageId;
use domain::model::agent::image::Image;
use domain::model::agent::transcript::{Message, Source};
use domain::protocol::host::HostError;

use crate::{Halt, Link, patiently};

/// The oldest go several at a time, since each going voids the provider's cache.
const DROPPED_AT_ONCE: usize = 4;
/// Beside the briefs'. With more than 20 in all, Anthropic takes only small ones.
const MAX_RECENT: usize = 12;
/// As base64, this fits the 20 MB that the strictest provider takes.
const MAX_SHOWN_BYTES: usize = 14 << 20;

/// A message's images.
#[derive(Default)]
pub struct Attached {
    pub images: Vec<ImageId>,
    /// What the agent is to be told of those that it does not get.
    pub lacking: Option<String>,
}

impl Attached {
    /// Those that are `given`, and then those at the `links`.
    pub async fn gather(link: &Link<'_>, given: Vec<ImageId>, links: Vec<String>) -> Result<Self, Halt> {
        let (mut images, mut links, mut lacking) = (distinct(given), distinct(links), Vec::new());
        let too_many =
            keep_the_ends(&mut images, MAX_IMAGES) + keep_the_ends(&mut links, MAX_IMAGES - images.len());
        for address in &links {
            match patiently(|| link.host.attachment(link.job, address)).await {
                Ok(image) => images.push(image),
                Err(HostError::Refused(cause)) => lacking.push(excerpt(&format!("{address}: {cause}"))),
                Err(other) => return Err(other.into()),
            }
        }
        lacking.extend(
            (too_many > 0).then(|| format!("{too_many} more, since a message may have {MAX_IMAGES}")),
        );
        let lacking = match lacking.is_empty() {
            true => None,
            false => Some(format!(
                "These images cannot be shown:\n{}",
                untrusted("web", &link.redact(&lacking.join("\n")).await?)
            )),
        };
        Ok(Self { images: distinct(images), lacking })
    }
}

/// The first are the ticket's, and the last the latest comment's. Returns how many went.
fn keep_the_ends<T>(items: &mut Vec<T>, room: usize) -> usize {
    let excess = items.len().saturating_sub(room);
    if excess > 0 {
        items.drain(room / 2..room / 2 + excess);
    }
    excess
}

fn distinct<T: Ord + Clone>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Those of the latest request, which the next mostly shares.
#[derive(Default)]
pub struct Loaded(BTreeMap<ImageId, Option<Arc<Image>>>);

impl Loaded {
    /// One for each image that the messages name. `None` is one that is no longer shown.
    pub async fn for_messages(
        &mut self,
        link: &Link<'_>,
        messages: &[Arc<Message>],
    ) -> Result<Vec<Option<Arc<Image>>>, Halt> {
        let named = Vec::from_iter(messages.iter().flat_map(|message| message.images()));
        let (mut shown, mut bytes) = (vec![None; named.len()], 0);
        let mut earlier = std::mem::take(&mut self.0);
        for place in by_worth(messages) {
            let id = named[place];
            let image = match earlier.remove(id).or_else(|| self.0.get(id).cloned()) {
                Some(known) => known,
                None => patiently(|| link.host.image(link.job, id)).await?.map(Arc::new),
            };
            bytes += image.as_ref().map_or(0, |image| image.bytes.len());
            self.0.insert(id.clone(), image.clone());
            if bytes > MAX_SHOWN_BYTES {
                break;
            }
            shown[place] = image;
        }
        Ok(shown)
    }
}

/// The places of those that are to be shown: the latest, then the briefs', and then the other recent ones.
fn by_worth(messages: &[Arc<Message>]) -> Vec<usize> {
    let is_brief = |message: &Message| matches!(message, Message::User { source: Source::Brief, .. });
    let all =
        messages.iter().flat_map(|message| message.images().iter().map(|_| is_brief(message))).enumerate();
    let (briefs, others): (Vec<_>, Vec<_>) = all.partition(|(_, is_brief)| *is_brief);
    let dropped = others.len().saturating_sub(MAX_RECENT).next_multiple_of(DROPPED_AT_ONCE);
    let mut recent = others.into_iter().skip(dropped).rev();
    let briefs = briefs.into_iter().rev().take(MAX_IMAGES);
    recent.next().into_iter().chain(briefs).chain(recent).map(|(place, _)| place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_briefs_images_stay_and_the_others_go_in_batches() {
        let with_one = |source| {
            Arc::new(Message::User {
                content: String::new(),
                source,
                images: vec!["0".repeat(32).parse().unwrap()],
            })
        };
        for (comments, oldest_shown) in [(1, 1), (12, 1), (13, 5), (16, 5), (17, 9)] {
            let shown = by_worth(
                &[vec![with_one(Source::Brief)], vec![with_one(Source::Comment); comments]].concat(),
            );
            assert_eq!((shown[0], shown[1]), (comments, 0));
            assert_eq!(shown.iter().filter(|place| **place > 0).min(), Some(&oldest_shown), "{comments}");
        }
    }
}
