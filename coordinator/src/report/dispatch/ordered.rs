//! JSON as a template's values, with each object's members in their order.
//!
//! MiniJinja's own feature for that would also change what manifests' expressions mean.

use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde_json::Value as Json;

#[derive(Debug)]
struct OrderedMembers(IndexMap<String, Value>);

impl Object for OrderedMembers {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_str()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(Value::from).collect())
    }
}

pub fn value_of(json: Json) -> Value {
    match json {
        Json::Object(members) => Value::from_object(OrderedMembers(
            members.into_iter().map(|(name, member)| (name, value_of(member))).collect(),
        )),
        Json::Array(items) => items.into_iter().map(value_of).collect(),
        scalar => Value::from_serialize(scalar),
    }
}
