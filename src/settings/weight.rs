//! The things that a stack can weigh.

use std::fmt;

/// What a stack weighs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Weight {
    /// The periods of its samples, each 1 where none is printed.
    #[default]
    Period,
    /// The number of its samples.
    Count,
    /// The nanoseconds of its waits.
    Wait,
    /// Its CPU time and its waits together, in nanoseconds.
    Wall,
    /// The nanoseconds inside the system calls, or probes with returns, that it entered.
    Duration,
    /// A numeric field of the payload, such as `size`.
    Field(String),
}

impl Weight {
    const NAMED: [(&str, Self); 5] = [
        ("period", Self::Period),
        ("count", Self::Count),
        ("wait", Self::Wait),
        ("wall", Self::Wall),
        ("duration", Self::Duration),
    ];

    /// The weight that `--weight NAME` asks for.
    pub(crate) fn from_name(name: &str) -> Self {
        let named = Self::NAMED.into_iter().find(|(known, _)| *known == name);
        named.map_or_else(
            || Self::Field(name.strip_prefix("payload.").unwrap_or(name).into()),
            |(_, weight)| weight,
        )
    }

    pub(crate) fn includes_waits(&self) -> bool {
        matches!(self, Self::Wait | Self::Wall)
    }
}

/// As `--weight` spells it.
impl fmt::Display for Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(key) if Self::from_name(key) == *self => f.write_str(key),
            Self::Field(key) => write!(f, "payload.{key}"),
            _ => Self::NAMED
                .iter()
                .filter(|(_, weight)| weight == self)
                .try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}
