//! Amazon Bedrock, Google Vertex AI and Azure. They speak the three protocols, at addresses and under credentials of
//! their own.

pub mod event_stream;
pub mod identity;
pub mod route;
pub mod settings;
