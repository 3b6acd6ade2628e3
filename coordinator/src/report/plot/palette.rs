//! The plots' colours. Files use the light ones, and a page in dark mode swaps each for its dark counterpart.

use itertools::Itertools;
use plotters::style::RGBColor;

#[derive(Clone, Copy)]
pub struct Colour {
    light: u32,
    dark: u32,
}

const fn light_dark(light: u32, dark: u32) -> Colour {
    Colour { light, dark }
}

pub const BACKGROUND: Colour = light_dark(0xFFFFFF, 0x171B22);
pub const TEXT: Colour = light_dark(0x171B22, 0xE8EBF0);
pub const FAINT: Colour = light_dark(0x5B6472, 0x9AA4B2);
pub const RULE: Colour = light_dark(0xE4E7EC, 0x2A303B);
pub const OTHER_VARIANTS: Colour = light_dark(0xC3CAD5, 0x495262);
pub const FAILED: Colour = light_dark(0xFBD5D5, 0x6B2529);
pub const ABSENT: Colour = light_dark(0xF6F7F9, 0x1D222B);

pub const SERIES: [Colour; 7] = [
    light_dark(0x2563EB, 0x6EA3FF),
    light_dark(0xE07000, 0xFFA24D),
    light_dark(0x0E9F7E, 0x45D6B0),
    light_dark(0xC0399F, 0xF283D8),
    light_dark(0x7A5AF8, 0xB09CFF),
    light_dark(0x8A7500, 0xD9C34A),
    light_dark(0x0891B2, 0x5CD3EE),
];

/// The heat map's shades from fastest to slowest, each with the colour of text on it.
pub const SHADES: [(Colour, Colour); 7] = [
    (light_dark(0x1E40AF, 0xA9CBFF), BACKGROUND),
    (light_dark(0x2F62D9, 0x7CABF7), BACKGROUND),
    (light_dark(0x6D9BF1, 0x3F6FC4), TEXT),
    (light_dark(0x9BBCF7, 0x32579B), TEXT),
    (light_dark(0xBFD5FB, 0x2A4577), TEXT),
    (light_dark(0xDAE7FD, 0x243759), TEXT),
    (light_dark(0xEDF3FE, 0x1F2B41), TEXT),
];

impl Colour {
    pub fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

/// The CSS that darkens plots. It works because a CSS rule outranks the SVG attribute that it selects by.
pub fn dark_styles() -> String {
    let all = [BACKGROUND, TEXT, FAINT, RULE, OTHER_VARIANTS, FAILED, ABSENT].into_iter().chain(SERIES);
    let painted = all.chain(SHADES.map(|(shade, _)| shade)).cartesian_product(["fill", "stroke"]);
    let rules = painted.map(|(Colour { light, dark }, paint)| {
        format!("\n.plot [{paint}=\"#{light:06X}\"] {{ {paint}: light-dark(#{light:06X}, #{dark:06X}); }}")
    });
    rules.collect()
}
