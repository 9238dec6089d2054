//! A real PNG of one grey.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};

use super::{Answer, Api, Json, Method};

#[derive(Clone)]
pub struct Picture(pub Vec<u8>);

impl Picture {
    /// It is not compressed, so it has about a byte for each pixel.
    pub fn new(width: u32, height: u32) -> Self {
        let row = [vec![0], vec![128; width as usize]].concat();
        let mut pixels = ZlibEncoder::new(Vec::new(), Compression::none());
        pixels.write_all(&row.repeat(height as usize)).unwrap();
        let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 0, 0, 0, 0]].concat();
        let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
        for (kind, data) in [(b"IHDR", header), (b"IDAT", pixels.finish().unwrap()), (b"IEND", Vec::new())] {
            let (mut sum, named) = (Crc::new(), [kind, &data[..]].concat());
            sum.update(&named);
            png.extend([&(data.len() as u32).to_be_bytes()[..], &named, &sum.sum().to_be_bytes()].concat());
        }
        Self(png)
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.0)
    }

    /// As a model is sent it.
    pub fn url(&self) -> String {
        format!("data:image/png;base64,{}", self.base64())
    }
}

impl Api {
    pub async fn try_upload(&self, bytes: Vec<u8>) -> Answer {
        self.send(self.request(Method::POST, "/v1/images").body(bytes)).await
    }

    /// Returns its id.
    pub async fn upload(&self, picture: &Picture) -> String {
        self.try_upload(picture.0.clone()).await.is(201).id().to_owned()
    }
}
