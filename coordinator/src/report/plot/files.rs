//! The formats `svg` and `png`: a folder with a file for each plot.

use std::collections::HashMap;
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
    let (mut folder, mut uses) = (TarFolder::new(out), HashMap::new());
    for plot in all(report, &digest, Screen::Monitor) {
        // A repeated name is numbered, since groups may differ only in characters that a file name cannot hold.
        let count = *uses.entry(plot.file_stem()).and_modify(|count| *count += 1).or_insert(1);
        let number = if count > 1 { format!("-{count}") } else { String::new() };
        folder.add(&format!("{}{number}.{ending}", plot.file_stem()), &file(&plot)?)?;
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
