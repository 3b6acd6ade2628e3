//! Writes and reads a protobuf message whose one repeated field of `bytes` is too large to hold in memory.

use std::io::{self, BufRead, Cursor, Read};
use std::path::Path;

use hipsweep_kernels::input::blob::Blob;
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

/// A message's bytes, which are made as they are read.
pub struct EncodedMessage {
    current: Box<dyn Read + Send>,
    field: u32,
    blobs: std::vec::IntoIter<Blob>,
}

impl EncodedMessage {
    /// The blobs come last, as the values of `field`, so a message that was cut short always lacks one.
    pub(super) fn new(message: &impl Message, field: u32, blobs: Vec<Blob>) -> Self {
        Self { current: Box::new(Cursor::new(message.encode_to_vec())), field, blobs: blobs.into_iter() }
    }
}

impl Read for EncodedMessage {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.current.read(buffer)?;
        let Some(blob) = (count == 0 && !buffer.is_empty()).then(|| self.blobs.next()).flatten() else {
            return Ok(count);
        };
        let mut header = Vec::new();
        encode_key(self.field, WireType::LengthDelimited, &mut header);
        encode_varint(blob.size, &mut header);
        self.current = Box::new(Cursor::new(header).chain(blob.reader()));
        self.current.read(buffer)
    }
}

/// Appends one varint's bytes to `kept`, and returns them.
fn varint<'a>(encoded: &mut impl BufRead, kept: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let start = kept.len();
    for byte in encoded.bytes().take(10) {
        kept.push(byte?);
        if kept.last() < Some(&0x80) {
            break;
        }
    }
    Ok(&kept[start..])
}

/// Returns the message without `field`, and that field's values. Large ones are kept in `folder`.
pub(super) fn decode<M: Message + Default>(
    mut encoded: impl BufRead,
    field: u32,
    folder: &Path,
) -> io::Result<(M, Vec<Blob>)> {
    let (mut kept, mut blobs) = (Vec::new(), Vec::new());
    while !encoded.fill_buf()?.is_empty() {
        let start = kept.len();
        let (number, wire_type) = decode_key(&mut varint(&mut encoded, &mut kept)?)?;
        let size = match wire_type {
            WireType::LengthDelimited => decode_varint(&mut varint(&mut encoded, &mut kept)?)?,
            WireType::Varint => varint(&mut encoded, &mut kept).map(|_| 0)?,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::StartGroup | WireType::EndGroup => 0,
        };
        let mut value = encoded.by_ref().take(size);
        if (number, wire_type) == (field, WireType::LengthDelimited) {
            kept.truncate(start);
            blobs.push(Blob::copy_of(&mut value, folder)?);
        } else {
            value.read_to_end(&mut kept)?;
        }
        if value.limit() > 0 {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it was cut short"));
        }
    }
    Ok((M::decode(&*kept)?, blobs))
}

#[cfg(test)]
mod tests {
    use hipsweep_proto::v1::Submission;
    use itertools::Itertools;

    use super::*;

    #[test]
    fn both_directions_agree_with_prost_and_a_cut_never_gives_every_blob() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let contents = (0..random.usize(1..4)).map(|_| vec![random.u8(..); random.usize(..300)]).collect_vec();
            let rest =
                Submission { name: "n".repeat(random.usize(..200)), gate_json: "{}".into(), ..Default::default() };
            let whole = Submission { blobs: contents.clone(), ..rest.clone() };
            let mut ours = Vec::new();
            EncodedMessage::new(&rest, 7, contents.iter().cloned().map(Blob::new).collect())
                .read_to_end(&mut ours)
                .unwrap();
            assert_eq!(Submission::decode(&*ours).unwrap(), whole);

            let read = |bytes: &[u8]| decode::<Submission>(bytes, 7, Path::new("unused"));
            let (message, blobs) = read(&whole.encode_to_vec()).unwrap();
            assert_eq!(
                (message, blobs.iter().map(|blob| blob.bytes().unwrap().to_vec()).collect_vec()),
                (rest, contents)
            );
            assert!(!read(&ours[..random.usize(..ours.len())]).is_ok_and(|(_, some)| some.len() == blobs.len()));
        }
    }
}
