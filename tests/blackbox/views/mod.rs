//! The HTML report in a real browser, the plots, Markdown, JUnit and the dashboard.

mod browser;
mod dashboard;
mod downloads;
mod files;
mod live_pages;
mod page;
mod reading;
mod served;
mod terminal;

use crate::support::{DOUBLING, Kernel, Sandbox};

/// Would do something in HTML, XML, Markdown, a shell or a terminal, if any of them took it for more than text.
const MARKUP: &str = "</script><img src=x onerror=\"window.ran=1\"> ]]> &amp; `|*b* [l](u) '$(touch ran)' \u{1b}[31m";

/// `s.toml` has two shapes and three variants: one is right, one is wrong, and one is right and named `MARKUP`.
fn with_sweep_file() -> Sandbox {
    let body = "EACH out[i] = mode == 1 ? 0 : 2 * x[i];";
    let sandbox = Kernel { body, keys: "flops = \"N\"\nbytes = \"8 * N\"", ..DOUBLING }.in_sandbox();
    let markup = serde_json::json!(MARKUP);
    let params =
        format!("{{ name = 'right', MODE = 0 }}, {{ name = '-bad', MODE = 1 }}, {{ name = {markup}, MODE = 2 }}");
    let bench = format!("kernel = 'k.toml'\ngroup = {markup}\nshapes = {{ N = [100, 20000] }}\nparams = [{params}]");
    sandbox.write("s.toml", format!("name = {markup}\n[[bench]]\n{bench}\n"));
    sandbox
}
