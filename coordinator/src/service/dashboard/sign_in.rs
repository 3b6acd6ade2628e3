//! Admits requests that carry the client token, or the cookie that a browser gets by signing in with that token.

use axum::Form;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hipsweep_proto::tls::Bearer;
use ring::hmac;
use serde::Deserialize;
use subtle::ConstantTimeEq;

/// `Lax` lets a link from a pull request open a sweep. No GET changes anything.
const ATTRIBUTES: &str = "Path=/; Secure; HttpOnly; SameSite=Lax";
const LIFETIME_SECONDS: u32 = 30 * 24 * 3600;

#[derive(Clone)]
pub struct Keys {
    bearer: Bearer,
    /// Each coordinator's cookie has a name of its own, since all of a host's ports share their cookies.
    cookie_name: String,
    cookie_value: String,
}

impl Keys {
    pub fn new(token: &str, bearer: Bearer) -> Self {
        // Browsers send a cookie to every port of a host, so the cookie must not be the token, which can run code.
        let key = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
        let [name, cookie_value] =
            [&b"name"[..], b"dashboard"].map(|purpose| BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, purpose)));
        Self { bearer, cookie_name: format!("__Host-hipsweep-{name:.8}"), cookie_value }
    }

    /// The names of the request's cookies that are valid here. Earlier releases gave theirs another name.
    fn own_cookies<'a>(&self, headers: &'a HeaderMap) -> impl Iterator<Item = &'a str> {
        let cookies = headers.get_all(COOKIE).iter().flat_map(|list| list.as_bytes().split(|byte| *byte == b';'));
        let pairs = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
        pairs.filter(|(_, value)| value.as_bytes().ct_eq(self.cookie_value.as_bytes()).into()).map(|(name, _)| name)
    }

    fn admit(&self, headers: &HeaderMap) -> bool {
        headers.get(AUTHORIZATION).is_some_and(|given| self.bearer.is_in(given.as_bytes()))
            || self.own_cookies(headers).next().is_some()
    }
}

fn unauthorized(body: impl IntoResponse) -> Response {
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response()
}

fn form(complaint: &str) -> Response {
    unauthorized(super::page(&include_str!("web/sign_in.html").replace("COMPLAINT", complaint)))
}

pub async fn require(State(keys): State<Keys>, request: Request, next: Next) -> Response {
    match request.uri().path() {
        _ if keys.admit(request.headers()) => next.run(request).await,
        "/" => form(""),
        _ => unauthorized("sign in at /, or send the token in client.access as `Authorization: Bearer TOKEN`\n"),
    }
}

#[derive(Deserialize)]
pub struct SignInForm {
    token: String,
}

/// Signs a browser in, and redirects it to the page that it asked for.
pub async fn enter(State(keys): State<Keys>, asked: Uri, Form(SignInForm { token }): Form<SignInForm>) -> Response {
    // Users copy the token out of a JSON file, often with the quotes and the comma around it.
    let token = token.trim_matches(|c: char| c.is_whitespace() || "\",".contains(c));
    if !keys.bearer.has_token(token) {
        return form("That is not this coordinator's client token.");
    }
    let cookie = format!("{}={}; {ATTRIBUTES}; Max-Age={LIFETIME_SECONDS}", keys.cookie_name, keys.cookie_value);
    ([(SET_COOKIE, cookie)], Redirect::to(asked.path_and_query().map_or("/", |page| page.as_str()))).into_response()
}

pub async fn leave(State(keys): State<Keys>, headers: HeaderMap) -> impl IntoResponse {
    let ended: Vec<_> =
        keys.own_cookies(&headers).map(|name| (SET_COOKIE, format!("{name}=; {ATTRIBUTES}; Max-Age=0"))).collect();
    (AppendHeaders(ended), Redirect::to("/"))
}
