//! Peers that speak protocol 1 as it was first released.

use hipsweep_proto::v1;
use prost_reflect::DescriptorPool;

use crate::support::released::PROTOCOL_1;

#[test]
fn every_released_call_field_and_enum_value_keeps_its_name_number_and_type() {
    let current = DescriptorPool::decode(v1::DESCRIPTORS).unwrap();
    for message in PROTOCOL_1.all_messages() {
        let now = current.get_message_by_name(message.full_name()).unwrap();
        for field in message.fields() {
            let [then, now] = [field.clone(), now.get_field(field.number()).unwrap()].map(|field| {
                let group = field.containing_oneof().map(|group| group.name().to_owned());
                (field.name().to_owned(), format!("{:?}", field.kind()), field.cardinality(), group)
            });
            assert_eq!(now, then);
        }
    }
    for released in PROTOCOL_1.all_enums() {
        let now = current.get_enum_by_name(released.full_name()).unwrap();
        released.values().for_each(|value| assert_eq!(now.get_value(value.number()).unwrap().name(), value.name()));
    }
    assert_eq!(PROTOCOL_1.services().count(), 2);
    for service in PROTOCOL_1.services() {
        let now = current.get_service_by_name(service.full_name()).unwrap();
        for call in service.methods() {
            assert!(
                now.methods().any(|own| own.method_descriptor_proto() == call.method_descriptor_proto()),
                "{call:?}"
            );
        }
    }
}
