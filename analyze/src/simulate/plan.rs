//! Chooses a form, and the destinations where it pays.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::destination;
use super::form::Form;
use super::usage::Usage;
use crate::read::sums::rounded;

/// The best use of jwt-split for some traffic, whether or not it is worth having.
pub(crate) struct Plan {
    /// Never `Plain`.
    pub(crate) form: Form,
    pub(crate) is_worthwhile: bool,
    /// The destinations that pay or, if it is not worthwhile, all.
    pub(crate) covered: Usage,
    /// Those that save the most bytes first.
    pub(crate) ranking: Vec<Destination>,
}

impl Plan {
    pub(crate) fn new(
        forms: &[Form],
        all: &Usage,
        destinations: &[(Option<String>, Usage)],
    ) -> Self {
        let usages = || destinations.iter().map(|(_, usage)| usage);
        let where_any_pays = |forms: &[Form]| {
            let paying = usages().filter(|usage| forms.iter().any(|&form| pays(usage, form)));
            Some(paying.sum::<Usage>()).filter(|sum| sum.requests > 0)
        };
        let form = simplest_good(forms, where_any_pays(forms).as_ref().unwrap_or(all));
        let paying = where_any_pays(&[form]).filter(|paying| {
            pays(all, form) || paying.with_token as f64 >= all.with_token as f64 * ENOUGH
        });

        Self {
            form,
            is_worthwhile: paying.is_some(),
            covered: paying.unwrap_or_else(|| all.clone()),
            ranking: rank(destinations, form),
        }
    }

    pub(crate) fn advised(&self) -> Form {
        if self.is_worthwhile { self.form } else { Form::Plain }
    }

    pub(crate) fn paying(&self) -> impl Iterator<Item = &Destination> {
        self.ranking.iter().filter(|destination| destination.pays)
    }

    /// Of the destinations that pay, or that do not.
    pub(crate) fn patterns(&self, pay: bool) -> Vec<String> {
        let destinations = self.ranking.iter().filter(|destination| destination.pays == pay);
        let patterns: BTreeSet<_> = destinations.filter_map(|it| it.pattern.clone()).collect();
        patterns.into_iter().collect()
    }
}

#[derive(Serialize)]
pub(crate) struct Destination {
    /// `None` gathers those whose names are withheld: one row for those that pay, one for the rest.
    pub(crate) name: Option<String>,
    /// What selects it in the `destinations` key, if its name tells.
    pub(crate) pattern: Option<String>,
    pub(crate) requests: u64,
    pub(crate) bytes: f64,
    pub(crate) saved_bytes: f64,
    pub(crate) saving: f64,
    pub(crate) pays: bool,
}

/// Those with no name make two rows: those that pay, and those that do not.
fn rank(destinations: &[(Option<String>, Usage)], form: Form) -> Vec<Destination> {
    let mut rows = BTreeMap::<_, Usage>::new();
    for (name, usage) in destinations.iter().filter(|(_, usage)| usage.requests > 0) {
        *rows.entry((name, pays(usage, form))).or_default() += usage;
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| b.1.saved_bytes(form).total_cmp(&a.1.saved_bytes(form)));
    let row = |((name, pays), usage): ((&Option<String>, _), Usage)| Destination {
        name: name.clone(),
        pattern: name.as_deref().and_then(destination::pattern),
        requests: usage.requests,
        bytes: rounded(usage.for_each_request(usage.bytes(Form::Plain))),
        saved_bytes: rounded(usage.for_each_request(usage.saved_bytes(form))),
        saving: rounded(usage.saving(form)),
        pays,
    };
    rows.into_iter().map(row).collect()
}

/// Of the forms that need the filters, the simplest, unless another is clearly cheaper.
fn simplest_good(forms: &[Form], usage: &Usage) -> Form {
    let cost = |form: Form| usage.token_bytes(usage[form].head + usage[form].answer);
    let preferred = [Form::Packed, Form::Parts, Form::Trained, Form::References];
    let better = |best, next| match is_clearly_less(cost(next), cost(best)) {
        true => next,
        false => best,
    };
    let simplest = preferred.into_iter().filter(|form| forms.contains(form)).reduce(better);
    // A simple form is no gain if it is the one that falls short.
    let cheapest = forms.iter().copied().min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
    let paying = [simplest, cheapest].into_iter().flatten().find(|&form| pays(usage, form));
    paying.or(simplest).unwrap_or(Form::Packed)
}

fn pays(usage: &Usage, form: Form) -> bool {
    let [bytes, plain] = [form, Form::Plain].map(|form| usage.for_each_request(usage.bytes(form)));
    is_clearly_less(bytes, plain)
}

/// Whether the difference is worth a change: a tenth, and more than a few bytes.
pub(crate) fn is_clearly_less(bytes: f64, than: f64) -> bool {
    bytes < than * (1.0 - ENOUGH) && bytes < than - 10.0
}

const ENOUGH: f64 = 0.1;
