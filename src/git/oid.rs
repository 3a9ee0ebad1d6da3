use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An object id, SHA-1 or SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub(super) gix::ObjectId);

impl Oid {
    /// Reads a full id in hex, with or without white space around it.
    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Oid> {
        gix::ObjectId::from_hex(hex.as_ref().trim_ascii()).ok().map(Oid)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Oid> {
        gix::oid::try_from_bytes(bytes).ok().map(|id| Oid(id.to_owned()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn short(&self) -> String {
        self.0.to_hex_with_len(7).to_string()
    }

    /// Git writes all zeroes for "no object".
    pub(super) fn unless_null(self) -> Option<Oid> {
        (!self.0.is_null()).then_some(self)
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(self.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let oid = if deserializer.is_human_readable() {
            Oid::parse(String::deserialize(deserializer)?)
        } else {
            Oid::from_bytes(<&[u8]>::deserialize(deserializer)?)
        };
        oid.ok_or_else(|| D::Error::custom("not an object id"))
    }
}
