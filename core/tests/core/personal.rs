//! Learning tells an account nothing of another user's own claims.

use serde_json::{Value, json};

use crate::{
    case,
    learning::{School, bearing},
    proxy::{Headers, value},
    samples::{HEADER, claims},
};

const SECRET: &str = "Quillon Marchetti-Oyelaran";
const OTHER_SECRET: &str = "Ysolde Vantongeren-Adebayo";

/// `own` goes over the usual claims.
fn request(user: u64, own: &Value, call: u64) -> Headers {
    let mut all: Value = serde_json::from_str(&claims(user)).unwrap();
    own.as_object().into_iter().flatten().for_each(|(name, value)| all[name] = value.clone());
    bearing(HEADER, &all.to_string(), call)
}

fn learn_from(users: u64, own: impl Fn(u64) -> Value) -> School {
    let mut school = School::new(json!({"index": "never"}));
    for call in 0..600 {
        school.call(&request(call % users, &own(call % users), call), None);
        school.line.wait(u64::from(call == 300) * 60);
    }
    assert!(school.has_taught("@atlas.example"), "{users} users");
    school
}

#[case]
fn two_accounts_cannot_tell_a_right_guess_from_a_wrong_one() {
    let places: [fn(&str) -> Value; _] = [
        |text| json!({"name": text}),
        |text| json!({"email": format!("{text}@atlas.example")}),
        |text| json!({"nickname": text}),
        |text| json!({"teams": ["everyone", "harbour"], "profile": {"teams": [text]}}),
        |text| json!({"profile": {text: true}}),
    ];
    // The accounts cannot write to this claim, whose values are learned if three users have them.
    let in_a_team: fn(&str) -> Value = |text| json!({"teams": ["everyone", text]});
    for users in [5, 12, 200] {
        for (guess, secret) in places
            .iter()
            .flat_map(|guess| places.iter().chain([&in_a_team]).map(move |secret| (guess, secret)))
        {
            let [right, wrong] = [SECRET, OTHER_SECRET].map(|text| {
                let mut school = learn_from(users, |user| match user {
                    1 | 2 => guess(SECRET),
                    3 => secret(text),
                    _ => Value::Null,
                });
                assert!(
                    !["Quillon", "Marchetti", "Oyelaran"].iter().any(|it| school.has_taught(it))
                );
                let sent = school.call(&request(1, &guess(SECRET), 0), None).headers;
                value(&sent, "authorization").unwrap().len()
            });
            // What is left is the chance of how the bits fall into characters.
            assert!(right.abs_diff(wrong) <= 2, "{right}, {wrong}: {users}, {}", guess("guess"));
        }
    }
}

#[case]
fn a_few_namesakes_are_not_learned_but_a_small_team_is() {
    let school = learn_from(100, |user| match user % 20 {
        0 => json!({"name": SECRET}),
        1 => json!({"teams": ["everyone", "night-shift-lisbon"]}),
        _ => Value::Null,
    });
    assert!(school.has_taught("night-shift-lisbon") && !school.has_taught("Marchetti"));
}
