//! How long ago a sweep was started, as `prune` and `list` are given it.

use std::str::FromStr;

use jiff::{Span, Timestamp, Zoned};

#[derive(Clone)]
pub struct Age {
    pub text: String,
    /// The moment that is this long ago.
    pub cutoff: Timestamp,
}

impl FromStr for Age {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let span = text.trim().parse::<Span>().ok().filter(|span| !span.is_negative());
        // Whoever writes `3m` for three months must not lose all but the last three minutes.
        let could_be_months = |span: Span| span.get_hours() == 0 && span.get_days() == 0 && span.get_weeks() == 0;
        if text.trim().ends_with(['m', 'M']) && span.is_some_and(could_be_months) {
            return Err("`m` could be minutes or months; write `min` or `mo`");
        }
        let cutoff = span
            .and_then(|span| Zoned::now().checked_sub(span).ok())
            .ok_or("expected an age, such as 12h, 90d, 6mo or 1y")?;
        Ok(Self { text: text.into(), cutoff: cutoff.timestamp() })
    }
}
