//! Enums whose variants each have a word for metrics and for people.

macro_rules! labelled {
    ($(#[$about:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $label:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        $vis enum $name { $($(#[$doc])* $variant,)* }

        #[allow(dead_code, reason = "each enum needs some of these")]
        impl $name {
            /// Every one, in the order of their discriminants.
            $vis const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word, in snake case.
            $vis fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }
        }
    };
}

pub(crate) use labelled;
