//! Text and headings, on either kind of drawing area. Two units are one pixel of a page, so that PNGs are sharp.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{BACKGROUND, Colour, FAINT, TEXT};
use crate::report::words::{clipped, legible};

pub type Area<B> = DrawingArea<B, Shift>;
pub type Drawn<T, B> = Result<T, DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// A case's x and y in a plot, how far to each side the mouse still picks it, and its index among all the cases.
pub type Spot = (i32, i32, i32, usize);

pub const FAMILY: &str = "sans-serif";
/// The widths of a plot that fills the page, and of one that shares it with another.
pub const FULL_WIDTH: i32 = 2600;
pub const HALF_WIDTH: i32 = 1280;
/// The width of any plot on a phone.
pub const NARROW_WIDTH: i32 = 780;

pub const MARGIN: i32 = 32;
pub const HEADING_HEIGHT: i32 = 116;

/// The most width that a character of `text_style` usually takes.
pub const CHAR_WIDTH: i32 = 15;

pub fn text_style(colour: Colour, across: HPos) -> TextStyle<'static> {
    (FAMILY, 29).into_font().color(&colour.rgb()).pos(Pos::new(across, VPos::Center))
}

/// Puts a user's text on one line, clipped to `width`.
pub fn fitted(text: &str, width: i32) -> String {
    clipped(&legible(text).replace('\n', " "), (width / CHAR_WIDTH).max(2).unsigned_abs() as usize)
}

/// The title and subtitle, which let a plot be understood away from its report.
pub struct Heading {
    pub title: String,
    pub subtitle: String,
}

impl Heading {
    pub fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<(), B> {
        let width = area.dim_in_pixel().0.cast_signed() - 2 * MARGIN;
        area.fill(&BACKGROUND.rgb())?;
        let bold = (FAMILY, 36, FontStyle::Bold).into_font().color(&TEXT.rgb()).pos(Pos::new(HPos::Left, VPos::Center));
        let (style, room) =
            if width < NARROW_WIDTH { (text_style(TEXT, HPos::Left), width) } else { (bold, width * 3 / 4) };
        area.draw_text(&fitted(&self.title, room), &style, (MARGIN, 46))?;
        area.draw_text(&fitted(&self.subtitle, width * 9 / 8), &text_style(FAINT, HPos::Left), (MARGIN, 88))
    }
}
