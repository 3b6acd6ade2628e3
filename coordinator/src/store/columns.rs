//! Rust values as SQLite columns, and rows whose columns are named once.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;

use crate::record::word;

/// An enum's variant, spelled as in the JSON report.
pub(super) struct WordColumn<T>(pub T);

pub(super) struct JsonColumn<T>(pub T);

impl<T: Serialize> ToSql for WordColumn<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(word(&self.0).into())
    }
}

impl<T: DeserializeOwned> FromSql for WordColumn<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        T::deserialize(StrDeserializer::<serde_json::Error>::new(value.as_str()?))
            .map(Self)
            .map_err(FromSqlError::other)
    }
}

impl<T: Serialize> ToSql for JsonColumn<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        serde_json::to_string(&self.0)
            .map(Into::into)
            .map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))
    }
}

impl<T: DeserializeOwned> FromSql for JsonColumn<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// Declares a struct whose fields are a table's columns of the same names.
macro_rules! named_columns {
    (struct $name:ident { $($column:ident: $type:ty,)+ }) => {
        pub(super) struct $name {
            $(pub $column: $type,)+
        }

        impl $name {
            pub const COLUMNS: &str = stringify!($($column),+);

            /// Reads `COLUMNS` by position, starting at `first`. Looking each up by name would take longer than all the
            /// rest of a report.
            pub fn read(row: &rusqlite::Row<'_>, first: usize) -> rusqlite::Result<Self> {
                let mut positions = first..;
                Ok(Self { $($column: row.get(positions.next().unwrap_or_default())?,)+ })
            }

            pub fn values(&self) -> impl Iterator<Item = &dyn rusqlite::ToSql> {
                [$(&self.$column as &dyn rusqlite::ToSql),+].into_iter()
            }
        }
    };
}
pub(super) use named_columns;
