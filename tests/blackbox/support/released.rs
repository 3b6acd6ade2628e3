//! The protocol as its first release defined it, from a copy of that release's `.proto` files.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, Value};

use super::repo;

pub static PROTOCOL_1: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let files = protox::compile(["hipsweep/v1/sweeps.proto"], [repo("tests/fixtures/protocol1")]).unwrap();
    DescriptorPool::from_file_descriptor_set(files).unwrap()
});

/// Asserts that a peer of that release would know every field of the message, at any depth.
#[track_caller]
pub fn assert_in_protocol_1(name: &str, message: &impl Message) {
    let descriptor = PROTOCOL_1.get_message_by_name(&format!("hipsweep.v1.{name}")).unwrap();
    let decoded = DynamicMessage::decode(descriptor, &*message.encode_to_vec()).unwrap();
    assert!(is_known(&Value::Message(decoded.clone())), "protocol 1 lacks a part of {decoded:?}");
}

fn is_known(value: &Value) -> bool {
    match value {
        Value::Message(message) => {
            message.unknown_fields().next().is_none() && message.fields().all(|(_, value)| is_known(value))
        }
        Value::List(items) => items.iter().all(is_known),
        _ => true,
    }
}
