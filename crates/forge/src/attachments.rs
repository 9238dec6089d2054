//! Images that people attach to tickets, and those that we attach to pull requests.

use domain::base::limits::MAX_IMAGE_BYTES;
use domain::model::agent::image::Image;
use domain::model::run::pull::PullRequest;
use ipnet::IpNet;
use reqwest::header::AUTHORIZATION;
use url::Url;

use crate::api::{MAX_REDIRECTS, TIMEOUT, unreachable};
use crate::{Error, Forge, Forges, Tracker};

/// To an image, as a person's text or a ticket has it.
pub struct Link<'a> {
    pub address: &'a str,
    /// Whether the system itself lists it with the ticket.
    pub is_listed: bool,
    /// In whose texts or comments it may stand.
    pub tickets: &'a [String],
}

pub struct Download {
    pub url: Url,
    pub authorization: Option<String>,
}

impl Tracker<'_> {
    /// `None` unless the address is of a file that was attached in this system.
    pub async fn locate(
        &self,
        address: &str,
        is_listed: bool,
        tickets: &[String],
    ) -> Result<Option<Download>, Error> {
        self.api().system.locate(self.api(), &Link { address, is_listed, tickets }).await
    }
}

impl Forge<'_> {
    pub async fn attach(&self, pull: &PullRequest, image: &Image) -> Result<Option<String>, Error> {
        self.host.attach(&self.api, pull.number, image).await
    }
}

impl Forges {
    /// The token and the private ranges are for the first origin only, wherever that redirects.
    pub async fn download(&self, first: Download, private_ranges: &[IpNet]) -> Result<Image, Error> {
        let mut url = first.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let is_first = url.origin() == first.url.origin();
            let client = self
                .guard
                .client_for(&url, if is_first { private_ranges } else { &[] })
                .map_err(Error::refused)?;
            let token = first.authorization.iter().filter(|_| is_first);
            let request = token.fold(client.get(url).timeout(TIMEOUT), |request, token| {
                request.header(AUTHORIZATION, token)
            });
            let response = request.send().await.map_err(unreachable)?;
            match egress::redirect(&response) {
                Some(next) => url = next,
                None if response.status().is_success() => {
                    let (bytes, _) =
                        egress::read_up_to(response, MAX_IMAGE_BYTES + 1).await.map_err(unreachable)?;
                    return Image::read(bytes).map_err(Error::refused);
                }
                None => return Err(Error::refused(format!("it was answered {}", response.status()))),
            }
        }
        Err(Error::refused("it redirects too often"))
    }
}

pub fn file_name(image: &Image) -> String {
    format!("{}.{}", image.id, image.media_type.trim_start_matches("image/"))
}

pub fn is_of_an_image(file_name: &str) -> bool {
    [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|ending| file_name.to_lowercase().ends_with(ending))
}

/// What follows `mark` at the end of an address, if it is a UUID.
pub fn uuid_after<'a>(address: &'a str, mark: &str) -> Option<&'a str> {
    let (_, id) = address.rsplit_once(mark)?;
    (id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')).then_some(id)
}
