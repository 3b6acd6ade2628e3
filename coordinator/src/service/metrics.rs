//! `/metrics`, for Prometheus.

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get};
use hipsweep_proto::tls::Bearer;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::ServiceState;
use crate::engine::{EngineEvent, FleetSnapshot};
use crate::record::{State, word};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn route(service: ServiceState, tokens: [Bearer; 2]) -> MethodRouter {
    get(async move |headers: HeaderMap| {
        if !headers.get(AUTHORIZATION).is_some_and(|given| tokens.iter().any(|token| token.is_in(given.as_bytes()))) {
            let advice = "send the token in metrics.token as `Authorization: Bearer TOKEN`\n";
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice).into_response();
        }
        let (snapshot, mut text) = (service.ask(EngineEvent::SnapshotWanted).await, String::new());
        match snapshot.ok().and_then(|snapshot| encode(&mut text, &registry(&snapshot)).ok()) {
            Some(()) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
            None => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        }
    })
}

/// Labels hold only our own words, so no user's or agent's text reaches a scraper.
fn registry(snapshot: &FleetSnapshot) -> Registry {
    let [devices, sweeps, cases] = [(); 3].map(|()| Family::<[(&str, String); 1], Gauge>::default());
    for state in ["idle", "busy", "draining", "drained", "set_aside"] {
        let count = snapshot.devices.iter().filter(|device| device["state"] == state).count();
        devices.get_or_create(&[("state", state.into())]).set(count as i64);
    }
    for state in [State::Queued, State::Running] {
        let count = snapshot.sweeps.iter().filter(|summary| summary.sweep.state == state).count();
        sweeps.get_or_create(&[("state", word(state))]).set(count as i64);
    }
    for (status, count) in snapshot.sweeps.iter().flat_map(|summary| &summary.counts) {
        cases.get_or_create(&[("status", word(status))]).inc_by(*count as i64);
    }
    let gauge = |count: usize| ConstGauge::new(count as i64);
    let slow = snapshot.devices.iter().filter(|device| !device["slow"].is_null()).count();
    let waiting = snapshot.sweeps.iter().filter(|summary| summary.waits_for.is_some()).count();

    let mut registry = Registry::with_prefix("hipsweep");
    registry.register("agents", "Agents that are connected", gauge(snapshot.agents));
    registry.register("devices", "Their devices", devices);
    registry.register("slow_devices", "Devices that are slower than their siblings", gauge(slow));
    registry.register("sweeps", "Sweeps that have not ended", sweeps);
    registry.register("waiting_sweeps", "Those that wait for a device", gauge(waiting));
    registry.register("cases", "The cases of the sweeps that have not ended", cases);
    registry.register("results", "Results committed, of every round", ConstCounter::new(snapshot.results_committed));
    registry.register(
        "ignored_reports",
        "Reports that were late or repeated",
        ConstCounter::new(snapshot.reports_ignored),
    );
    registry
}
