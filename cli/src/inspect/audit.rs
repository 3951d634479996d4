//! Lists what dictionaries hold, for whoever decides whether they may be published.

use jwt_split_core::Dictionary;

use crate::dictionaries::Held;
use crate::output::{count, printable};

pub(super) fn list(held: &Held) -> String {
    let sections =
        held.all.iter().map(|dictionary| one(dictionary, held.active.contains(dictionary)));
    sections.collect::<Vec<_>>().join("\n\n")
}

fn one(dictionary: &Dictionary, is_active: bool) -> String {
    let mut phrases: Vec<_> = dictionary.trained_phrases().map(printable).collect();
    phrases.sort_unstable();
    let title = format!(
        "Dictionary {:08x}{}: {}, {}. This is all the text that it learned from samples\n\
         (\\0 stands between a token's header and its claims):",
        dictionary.id(),
        if is_active { "" } else { " (retired)" },
        count(dictionary.to_string().len() as u64, "byte"),
        count(phrases.len() as u64, "phrase"),
    );
    phrases.iter().fold(title, |list, phrase| list + "\n  " + phrase)
}
