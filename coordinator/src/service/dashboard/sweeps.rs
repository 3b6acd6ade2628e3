//! Serves one sweep's report, alone or compared with another sweep, in any format.

use std::io::{self, Write};

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use tokio_stream::StreamExt;

use super::Refusal;
use crate::engine::reports;
use crate::gate;
use crate::record::{Report, Rules};
use crate::report::table::{DEFAULT_WIDTH, TableLayout, View};
use crate::report::{self, Format, html};
use crate::service::ServiceState;
use crate::service::streaming::streamed;

/// The parameters have the same names as the command-line flags.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReportQuery {
    format: Option<String>,
    baseline: Option<String>,
    threshold: Option<f64>,
    #[serde(default)]
    allow_unlike: bool,
}

impl ReportQuery {
    fn format(&self) -> Result<Format, Refusal> {
        let Some(name) = &self.format else { return Ok(Format::Html) };
        Format::named(name).map_err(|why| Refusal(StatusCode::BAD_REQUEST, why))
    }

    async fn report(&self, service: &ServiceState, sweep: String) -> Result<Report, Refusal> {
        let threshold_percent = self.threshold.unwrap_or(Rules::default().threshold_percent);
        if !(0.0..f64::INFINITY).contains(&threshold_percent) {
            return Err(Refusal(StatusCode::BAD_REQUEST, "the threshold is a percentage, such as 5 or 2.5".into()));
        }
        let Some(name) = self.baseline.clone() else {
            return Ok(service.with_store(move |store| reports::gated(store, Some(&sweep))).await?);
        };
        let rules = Rules { threshold_percent, allows_unlike: self.allow_unlike };
        let (new, _) = service.with_store(move |store| store.into_ungated_report(Some(&sweep))).await?;
        let compared = service.with_store(move |store| {
            let (base, _) = store.into_ungated_report(Some(&name))?;
            Ok(gate::compare(&name, &base, new, rules)?)
        });
        Ok(compared.await?)
    }
}

/// Waits for the first bytes, so that a format that does not suit the sweep is refused with its reason.
async fn body(write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static) -> Result<Body, Refusal> {
    let mut chunks = streamed(write);
    let first = chunks.next().await.transpose();
    let first = first.map_err(|why| match why.kind() {
        io::ErrorKind::InvalidInput => Refusal(StatusCode::UNPROCESSABLE_ENTITY, why.to_string()),
        _ => Refusal(StatusCode::INTERNAL_SERVER_ERROR, why.to_string()),
    })?;
    Ok(Body::from_stream(tokio_stream::iter(first.map(Ok)).chain(chunks)))
}

pub async fn download(
    State(service): State<ServiceState>,
    Path(sweep): Path<String>,
    Query(asked): Query<ReportQuery>,
) -> Result<Response, Refusal> {
    let format = asked.format()?;
    let report = asked.report(&service, sweep).await?;
    let view =
        if asked.baseline.is_some() { View::Changes { top: usize::MAX } } else { View::Ranking { top: usize::MAX } };
    let (ending, kind) = format.file_type().unwrap_or(("tar", "application/x-tar"));
    // The file is named by the sweep's id, since a label can be any text.
    let name = format!("{}-{}.{ending}", report.sweep.id.as_deref().unwrap_or_default(), format.name());
    let placing = if asked.format.is_some() { "attachment" } else { "inline" };
    let headers = [(CONTENT_TYPE, kind.into()), (CONTENT_DISPOSITION, format!("{placing}; filename=\"{name}\""))];
    let policy = (format == Format::Html).then(|| [(CONTENT_SECURITY_POLICY, &*html::PAGE.policy)]);
    let body = body(move |out| report::write(&report, format, TableLayout { view, width: DEFAULT_WIDTH }, out)).await?;
    Ok((headers, policy, body).into_response())
}

pub async fn data(
    State(service): State<ServiceState>,
    Path(sweep): Path<String>,
    Query(asked): Query<ReportQuery>,
) -> Result<Response, Refusal> {
    let report = asked.report(&service, sweep).await?;
    let body = body(move |out| html::data::write(&report, out)).await?;
    Ok(([(CONTENT_TYPE, "application/json")], body).into_response())
}
