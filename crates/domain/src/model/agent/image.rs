//! A picture for a model. Messages name it by its id, and only the table of images has its bytes.

use std::sync::LazyLock;

use imagesize::ImageType;
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::content::Content;
use crate::base::input::pattern;
use crate::base::limits::{MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS};
use crate::base::names::ImageId;

/// Its kind and its size are read from its bytes, whatever its name or its sender says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Content", into = "Content")]
pub struct Image {
    pub id: ImageId,
    pub media_type: String,
    pub width: usize,
    pub height: usize,
    pub bytes: Vec<u8>,
}

impl Image {
    /// `None` unless the bytes begin as an image of a kind that models take.
    pub fn media_type_of(bytes: &[u8]) -> Option<&'static str> {
        match imagesize::image_type(bytes).ok()? {
            ImageType::Png => Some("image/png"),
            ImageType::Jpeg => Some("image/jpeg"),
            // A text may begin with the three letters that it goes by.
            ImageType::Gif if matches!(bytes.get(3..6), Some(b"87a" | b"89a")) => Some("image/gif"),
            ImageType::Webp => Some("image/webp"),
            _ => None,
        }
    }

    pub fn read(bytes: Vec<u8>) -> Result<Self, String> {
        let media_type =
            Self::media_type_of(&bytes).ok_or("it is no PNG, JPEG, GIF or WebP image")?.to_owned();
        if bytes.len() > MAX_IMAGE_BYTES {
            return Err(format!("an image may have {MAX_IMAGE_BYTES} bytes; make it smaller"));
        }
        let imagesize::ImageSize { width, height } =
            imagesize::blob_size(&bytes).map_err(|_| "the image is damaged")?;
        if width.min(height) == 0 || width.max(height) > MAX_IMAGE_PIXELS {
            return Err(format!(
                "the image is {width} by {height} pixels; a side may have 1 to {MAX_IMAGE_PIXELS}"
            ));
        }
        let id = hex::encode(&Sha256::digest(&bytes)[..16]).parse().map_err(|_| "the image has no id")?;
        Ok(Self { id, media_type, width, height, bytes })
    }
}

impl TryFrom<Content> for Image {
    type Error = String;

    fn try_from(content: Content) -> Result<Self, String> {
        Self::read(content.0)
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self(image.bytes)
    }
}

/// The addresses of the images that a text shows, in Markdown or in HTML. Those in code, in quotations and in an agent's
/// words are left out: a model could put a secret in an address, and have a person repeat it.
pub fn links_in(text: &str) -> impl Iterator<Item = String> {
    static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"(?s:<untrusted source="agent">.*?</untrusted>|```.*?```)|`[^`\n]*`|(?m:^[ \t]*>.*$)"#,
            r#"|!\[[^\]\n]*\]\(\s*<?([^\s)>]+)|(?i:<img\s(?:[^>]*\s)?src\s*=\s*["']([^"']+))"#,
        ))
    });
    IMAGE
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().replace("&amp;", "&")))
        .filter(|link| !link.starts_with("data:"))
}

/// The text, with its images made into links that nobody follows.
pub fn without_links(text: &str) -> String {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(!)(\[)|(<)(img)"));
    START.replace_all(text, "$1$3 $2$4").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::input::untrusted;

    #[test]
    fn images_are_found_as_each_system_writes_them() {
        let text = "![a](https://x/1.png \"title\") [no](https://x/2) ![](/uploads/s/3.png)\n\
                    <img width=\"9\" data-src=\"no\" src=\"https://x/4?a&amp;b\" /> ![b](data:image/png;base64,AA)";
        assert_eq!(
            Vec::from_iter(links_in(text)),
            ["https://x/1.png", "/uploads/s/3.png", "https://x/4?a&b"]
        );
        let line = "![](https://x/leak)";
        for hidden in [
            without_links(text),
            format!("> {line}"),
            format!("`{line}`"),
            format!("```\n{line}\n```"),
            untrusted("agent", line),
        ] {
            assert_eq!(links_in(&hidden).count(), 0, "{hidden}");
        }
    }

    #[test]
    fn a_text_is_no_image() {
        assert_eq!(Image::media_type_of(b"GIF8 is how a GIF file begins."), None);
    }
}
