//! What today's encoder and trainer write. They may improve: then paste in what the test prints.

use jwt_split_core::{Dictionary, packed};

use crate::{
    case,
    samples::{token, trained_on},
};

#[case]
fn the_encoder_writes_what_it_did() {
    let trained = trained_on(0..30);
    let mut lines = vec![trained.to_string()];
    for dictionary in [Dictionary::built_in(), trained] {
        let wires = (100..104).map(|user| packed::pack(&token(user), &dictionary).unwrap());
        lines.extend(wires.map(|wire| String::from_utf8(wire).unwrap()));
    }
    let (now, before) = (lines.join("\n") + "\n", include_str!("snapshots.txt"));
    assert!(
        now == before,
        "{} bytes became {}. snapshots.txt is now:\n{now}",
        before.len(),
        now.len()
    );
}
