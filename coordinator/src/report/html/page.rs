//! A page that carries its own script and styles, under a policy that lets nothing else run or load.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use quick_xml::escape::escape;
use ring::digest::{SHA256, digest};

use crate::report::plot::palette;
use crate::report::words::legible;

/// The shared scripts. Each comes after those whose constants it reads as it loads.
const MODULES: [&str; 17] = [
    include_str!("web/place.js"),
    include_str!("web/dom.js"),
    include_str!("web/words.js"),
    include_str!("web/filter.js"),
    include_str!("web/table.js"),
    include_str!("web/model.js"),
    include_str!("web/columns.js"),
    include_str!("web/figure.js"),
    include_str!("web/dots.js"),
    include_str!("web/detail.js"),
    include_str!("web/answers.js"),
    include_str!("web/failures.js"),
    include_str!("web/plots.js"),
    include_str!("web/devices.js"),
    include_str!("web/provenance.js"),
    include_str!("web/frame.js"),
    include_str!("web/report.js"),
];

const STYLES: [&str; 5] = [
    include_str!("web/page.css"),
    include_str!("web/parts.css"),
    include_str!("web/table.css"),
    include_str!("web/forms.css"),
    include_str!("web/phone.css"),
];

pub struct Page {
    script: String,
    style: String,
    /// The page's Content-Security-Policy.
    pub policy: String,
}

impl Page {
    /// Builds a page whose script is the shared modules and then `modules`. `allowed` adds directives to the policy.
    pub fn new(modules: &[&str], allowed: &str) -> Self {
        // The modules are joined into one, so they share a scope and need no bundler. Only their imports must go.
        let lines = MODULES.iter().chain(modules).flat_map(|module| module.lines());
        let script = lines.filter(|line| !line.starts_with("import ")).join("\n");
        let style = STYLES.iter().flat_map(|sheet| sheet.lines()).join("\n") + &palette::dark_styles();
        let [run, paint] = [&script, &style].map(|text| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes())));
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{run}'; style-src 'sha256-{paint}'; img-src blob: data:; \
             base-uri 'none'; {allowed}"
        );
        Self { script, style, policy }
    }

    /// The page's HTML up to the content of its body.
    pub fn opening(&self, title: &str) -> String {
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <link rel=\"icon\" href=\"data:,\">\n<title>{}</title>\n<style>{}</style>\n</head>\n<body>\n",
            self.policy,
            escape(legible(title)),
            self.style
        )
    }

    pub fn closing(&self) -> String {
        format!("<script type=\"module\">{}</script>\n</body>\n</html>\n", self.script)
    }
}
