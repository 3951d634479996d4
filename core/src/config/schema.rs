//! How a dictionary appears in the configuration's JSON Schema.

use alloc::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::Dictionary;

impl JsonSchema for Dictionary {
    fn schema_name() -> Cow<'static, str> {
        "Dictionary".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A line printed by `jwt-split train`.",
            "type": "string",
            "pattern": r"^\s*dict1\.[A-Za-z0-9_\s-]+$",
        })
    }
}
