//! The dashboard, and downloads of reports. Only `/` and `/sweeps/ID` are stable URLs: `/data/` is the page's own.

mod sign_in;
mod sweeps;

use std::sync::LazyLock;

use axum::extract::{Path, Query, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hipsweep_proto::tls::Bearer;
use itertools::Itertools;
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::ServiceState;
use crate::engine::EngineEvent;
use crate::plan::OneCase;
use crate::record::SweepSummary;
use crate::report::Format;
use crate::report::html::history;
use crate::report::html::page::Page;
use sign_in::Keys;

const MODULES: [&str; 6] = [
    include_str!("web/redraw.js"),
    include_str!("web/server.js"),
    include_str!("web/controls.js"),
    include_str!("web/history.js"),
    include_str!("web/overview.js"),
    include_str!("web/main.js"),
];

static PAGE: LazyLock<Page> = LazyLock::new(|| Page::new(&MODULES, "connect-src 'self'; form-action 'self'"));

pub fn routes(service: ServiceState, client_token: &str, bearer: Bearer) -> Router {
    let keys = Keys::new(client_token, bearer);
    Router::new()
        .route("/", get(async || page(&PAGE.closing())))
        .route("/sweeps/{sweep}", get(sweeps::download))
        .route("/data/sweeps/{sweep}", get(sweeps::data))
        .route("/data/summaries/{sweep}", get(summary))
        .route("/data/overview", get(overview))
        .route("/data/history", get(history))
        .with_state(service)
        .route_layer(from_fn_with_state(keys.clone(), sign_in::require))
        .route("/", post(sign_in::enter).with_state(keys.clone()))
        .route("/sign-out", post(sign_in::leave).with_state(keys))
        .layer(map_response(guarded))
}

fn page(body: &str) -> Response {
    ([(CONTENT_SECURITY_POLICY, &*PAGE.policy)], Html(PAGE.opening("hipsweep") + body)).into_response()
}

/// Adds headers that forbid caching, framing and content sniffing, and that let only a page run scripts.
async fn guarded(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, "default-src 'none'"),
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Why a request failed, as plain text.
struct Refusal(StatusCode, String);

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let code = match status.code() {
            // The only argument that the store can reject here is a sweep's name.
            Code::InvalidArgument => StatusCode::NOT_FOUND,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(code, status.message().into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, hipsweep_kernels::model::terminal::printable(&self.1) + "\n").into_response()
    }
}

async fn overview(State(service): State<ServiceState>) -> Result<Json<Value>, Refusal> {
    let devices = service.ask(EngineEvent::SnapshotWanted).await?.devices;
    let sweeps = service.with_store(|store| store.summaries()).await?;
    // Our pages take the formats from each sweep, but users' programs may read them here.
    let formats = Format::names().collect_vec();
    Ok(Json(json!({ "devices": devices, "sweeps": sweeps, "formats": formats })))
}

/// A sweep's page asks for this, which is cheap, and for the whole report only when this has changed.
async fn summary(
    State(service): State<ServiceState>,
    Path(sweep): Path<String>,
) -> Result<Json<SweepSummary>, Refusal> {
    Ok(Json(service.with_store(move |store| store.summary(&store.find(Some(&sweep))?)).await?))
}

async fn history(State(service): State<ServiceState>, Query(wanted): Query<OneCase>) -> Result<Json<Value>, Refusal> {
    let found = service.with_store(move |store| store.history(&wanted)).await?;
    Ok(Json(found.iter().map(|(sweep, case)| history::entry(sweep, case)).collect()))
}
