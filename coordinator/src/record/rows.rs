//! Shapes, params and tags as JSON, in reports and in the database alike.

use hipsweep_kernels::model::value::{Row, Value};
use serde_json::{Value as Json, json};

pub fn row(row: &Row) -> Json {
    let value = |value: &Value| match value {
        Value::Int(whole) => json!(whole),
        Value::Float(real) => json!(real),
        Value::Bool(flag) => json!(flag),
        Value::Word(word) => json!(word),
        Value::Tuple(sizes) => json!(sizes),
    };
    Json::Object(row.iter().map(|(name, given)| (name.to_owned(), value(given))).collect())
}

pub fn parse_row(json: Json) -> Option<Row> {
    let value = |json: Json| match json {
        Json::Number(number) => number.as_i64().map(Value::Int).or(number.as_f64().map(Value::Float)),
        Json::Bool(flag) => Some(Value::Bool(flag)),
        Json::String(word) => Some(Value::Word(word)),
        Json::Array(sizes) => sizes.iter().map(Json::as_i64).collect::<Option<_>>().map(Value::Tuple),
        Json::Null | Json::Object(_) => None,
    };
    let Json::Object(values) = json else { return None };
    values.into_iter().map(|(name, json)| Some((name, value(json)?))).collect::<Option<_>>().map(Row)
}
