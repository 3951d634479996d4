//! Turns one declaration of the keys into the struct, its defaults and both of its readers.

/// A key is its documentation, name, type and default, then any limits.
macro_rules! keys {
    (
        $(#[doc = $about:literal])*
        pub struct Config;
        $(
            $(#[doc = $doc:literal])+
            $key:ident: $type:ty = $default:expr
            $(, length($($length:tt)+))?
            $(, range($min:expr, $max:expr))?;
        )+
    ) => {
        $(#[doc = $about])*
        #[derive(Clone, Debug, Eq, PartialEq, Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(title = "jwt-split"))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Config {$(
            $(#[doc = $doc])+
            $(#[cfg_attr(feature = "schema", schemars(length($($length)+)))])?
            $(#[cfg_attr(feature = "schema", schemars(range(min = $min, max = $max)))])?
            pub $key: $type,
        )+}

        impl Default for Config {
            fn default() -> Self {
                Self { $($key: $default),+ }
            }
        }

        /// What serde reads, before it is validated.
        #[derive(Deserialize)]
        #[serde(remote = "Config", rename = "Config", default = "Config::default")]
        #[serde(deny_unknown_fields)]
        struct Unchecked { $($key: $type),+ }

        impl Config {
            const KEYS: &[&str] = &[$(stringify!($key)),+];

            /// Tells whether there is such a key. A wrong value leaves it as it was.
            fn set(&mut self, key: &str, value: &Value, problems: &mut Problems) -> bool {
                match key {
                    $(stringify!($key) => self.$key.read(key, value, problems),)+
                    _ => return false,
                }
                true
            }

            fn reset_numbers_out_of_range(&mut self, problems: &mut Problems) {
                $($(if !($min..=$max).contains(&self.$key) {
                    problems.add(stringify!($key), format_args!("expected {} to {}", $min, $max));
                    self.$key = Self::default().$key;
                })?)+
            }
        }
    };
}

pub(super) use keys;
