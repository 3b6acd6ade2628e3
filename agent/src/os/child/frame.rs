//! A message on a child's socket: its length in four bytes, and then its content in postcard's format.

use std::io;

use serde::Serialize;

const MAX_FRAME_BYTES: u32 = 1 << 31;

pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    Ok([&u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes()[..], &body].concat())
}

pub fn body_for(header: [u8; 4]) -> io::Result<Vec<u8>> {
    let length = u32::from_le_bytes(header);
    if length > MAX_FRAME_BYTES { Err(io::ErrorKind::InvalidData.into()) } else { Ok(vec![0; length as usize]) }
}
