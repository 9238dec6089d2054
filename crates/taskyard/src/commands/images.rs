//! Images on their way to the server, and how a terminal names those that it cannot show.

use std::path::PathBuf;

use anyhow::Result;
use domain::base::limits::MAX_IMAGE_BYTES;
use domain::base::names::ImageId;
use domain::model::agent::image::Image;
use domain::model::run::account::Screenshot;
use gateway::views::ImageView;

use crate::client::Client;
use crate::exit::bad_input;

pub async fn upload(client: &Client, files: &[PathBuf]) -> Result<Vec<ImageId>> {
    let mut ids = Vec::new();
    for file in files {
        let image = read(file).map_err(|fault| bad_input(format!("{}: {fault}", file.display())))?;
        ids.push(client.post_bytes::<ImageView>("/v1/images", &image.media_type, image.bytes).await?.view.id);
    }
    Ok(ids)
}

fn read(file: &PathBuf) -> Result<Image, String> {
    use std::io::Read;

    let mut bytes = Vec::new();
    let start = std::fs::File::open(file)
        .and_then(|file| file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes));
    start.map_err(|fault| fault.to_string()).and_then(|_| Image::read(bytes))
}

pub fn named(id: &ImageId) -> String {
    format!("[An image. To save it: taskyard tasks image {id} FILE]")
}

pub fn account(text: &str, screenshots: &[Screenshot]) -> String {
    screenshots.iter().fold(text.to_owned(), |all, it| format!("{all}\n{} {}", it.caption, named(&it.image)))
}
