//! The formats `svg` and `png`: a folder with a file for each plot.

use std::io::{self, Write};

use plotters::prelude::{BitMapBackend, IntoDrawingArea};

use super::{Plot, Screen, all};
use crate::record::Report;
use crate::report::digest::Digest;
use crate::report::folder::TarFolder;

pub fn write_svg(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write(report, "svg", |plot| Ok(plot.svg()?.0.into_bytes()), out)
}

pub fn write_png(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write(report, "png", png, out)
}

fn write(
    report: &Report,
    ending: &str,
    file: fn(&Plot<'_>) -> io::Result<Vec<u8>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let digest = Digest::of(report, |_, _| Ok(()))?;
    let mut folder = TarFolder::new(out);
    for plot in all(report, &digest, Screen::Monitor) {
        let stem = folder.unused_name(&plot.file_stem());
        folder.add(&format!("{stem}.{ending}"), &file(&plot)?)?;
    }
    folder.finish()
}

fn png(plot: &Plot<'_>) -> io::Result<Vec<u8>> {
    let (width, height) = plot.size();
    let (mut pixels, mut file) = (vec![0; 3 * width as usize * height as usize], Vec::new());
    plot.draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area())?;
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels).and_then(|()| writer.finish())?;
    Ok(file)
}
