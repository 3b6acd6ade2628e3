//! The plots' colours. Files use the light ones, and a page in dark mode swaps each for its dark counterpart.

use itertools::Itertools;
use plotters::style::RGBColor;

#[derive(Clone, Copy)]
pub struct Colour {
    light: u32,
    dark: u32,
}

const fn twins(light: u32, dark: u32) -> Colour {
    Colour { light, dark }
}

pub const PAPER: Colour = twins(0xFFFFFF, 0x171B22);
pub const INK: Colour = twins(0x171B22, 0xE8EBF0);
pub const FAINT: Colour = twins(0x5B6472, 0x9AA4B2);
pub const RULE: Colour = twins(0xE4E7EC, 0x2A303B);
pub const ALSO_RAN: Colour = twins(0xC3CAD5, 0x495262);
pub const FAILED: Colour = twins(0xFBD5D5, 0x6B2529);
pub const ABSENT: Colour = twins(0xF6F7F9, 0x1D222B);

pub const SERIES: [Colour; 7] = [
    twins(0x2563EB, 0x6EA3FF),
    twins(0xE07000, 0xFFA24D),
    twins(0x0E9F7E, 0x45D6B0),
    twins(0xC0399F, 0xF283D8),
    twins(0x7A5AF8, 0xB09CFF),
    twins(0x8A7500, 0xD9C34A),
    twins(0x0891B2, 0x5CD3EE),
];

/// The heat map's shades from fastest to slowest, each with the colour of text on it.
pub const SHADES: [(Colour, Colour); 7] = [
    (twins(0x1E40AF, 0xA9CBFF), PAPER),
    (twins(0x2F62D9, 0x7CABF7), PAPER),
    (twins(0x6D9BF1, 0x3F6FC4), INK),
    (twins(0x9BBCF7, 0x32579B), INK),
    (twins(0xBFD5FB, 0x2A4577), INK),
    (twins(0xDAE7FD, 0x243759), INK),
    (twins(0xEDF3FE, 0x1F2B41), INK),
];

impl Colour {
    pub fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

/// The CSS that darkens plots. It works because a CSS rule outranks the SVG attribute that it selects by.
pub fn dark_styles() -> String {
    let all = [PAPER, INK, FAINT, RULE, ALSO_RAN, FAILED, ABSENT].into_iter().chain(SERIES);
    let painted = all.chain(SHADES.map(|(shade, _)| shade)).cartesian_product(["fill", "stroke"]);
    let rules = painted.map(|(Colour { light, dark }, paint)| {
        format!("\n.plot [{paint}=\"#{light:06X}\"] {{ {paint}: light-dark(#{light:06X}, #{dark:06X}); }}")
    });
    rules.collect()
}
