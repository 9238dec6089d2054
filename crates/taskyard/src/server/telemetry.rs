//! Logs on standard error, and traces to where the standard OpenTelemetry variables say.

use std::io::{self, IsTerminal, Write, stderr};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use secrets::Redactor;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use crate::data_folder::variable;
use crate::exit::bad_input;

static REDACTOR: OnceLock<Arc<Redactor>> = OnceLock::new();

/// Sends the last spans when it is dropped.
pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Logs are lines for a person at a terminal, and JSON for everything else.
    pub fn start(wants_json: bool) -> Result<Self> {
        // What these two log reaches the caller too, and holds tenants' URLs and a browser's address.
        let filter =
            variable("TASKYARD_LOG").unwrap_or_else(|| "info,sqlx=error,rmcp=off,cdpkit=off".to_owned());
        let filter =
            EnvFilter::try_new(filter).map_err(|fault| bad_input(format!("TASKYARD_LOG: {fault}")))?;
        let logs = fmt::layer().with_writer(|| RedactedStderr);
        let logs = match stderr().is_terminal() && !wants_json {
            true => logs.compact().with_target(false).boxed(),
            false => logs.json().flatten_event(true).with_span_list(false).boxed(),
        };
        let provider = tracer_provider()?;
        // Our spans hold ids and names. Log lines can hold any text, and stay here.
        let ours = filter_fn(|it| it.is_span() && it.target().starts_with("taskyard"));
        let traces = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer().with_tracer(provider.tracer("taskyard")).with_filter(ours)
        });
        tracing_subscriber::registry().with(logs.with_filter(filter)).with(traces).init();
        Ok(Self(provider))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        _ = self.0.take().map(|provider| provider.shutdown_with_timeout(super::FAREWELL_TIMEOUT));
    }
}

fn tracer_provider() -> Result<Option<SdkTracerProvider>> {
    let otlp = |name: &str| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_wanted = match variable("OTEL_TRACES_EXPORTER").as_deref() {
        None => otlp("ENDPOINT").is_some(),
        Some("otlp") => true,
        Some("none") => false,
        Some(_) => return Err(bad_input("OTEL_TRACES_EXPORTER must be `otlp` or `none`")),
    };
    if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    if !matches!(otlp("PROTOCOL").as_deref(), None | Some("http/protobuf" | "http/json")) {
        return Err(bad_input("OTEL_EXPORTER_OTLP_PROTOCOL must be `http/protobuf` or `http/json`"));
    }
    let exporter = SpanExporter::builder()
        .build()
        .map_err(|fault| bad_input(format!("OTEL_EXPORTER_OTLP_ENDPOINT: {fault}")))?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
    let resource =
        if is_named { Resource::builder() } else { Resource::builder().with_service_name("taskyard") };
    opentelemetry::global::set_text_map_propagator(TraceContextPropagator::new());
    Ok(Some(
        SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build(),
    ))
}

/// Keeps these secrets out of the log from now on.
pub fn conceal(redactor: Arc<Redactor>) {
    _ = REDACTOR.set(redactor);
}

struct RedactedStderr;

impl Write for RedactedStderr {
    /// The logger writes each line whole.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let clean = REDACTOR.get().map(|redactor| redactor.redact(&String::from_utf8_lossy(line)));
        stderr().write_all(clean.as_ref().map_or(line, String::as_bytes)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        stderr().flush()
    }
}
