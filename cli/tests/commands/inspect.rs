use std::fs;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{Algorithm, Issuer, workload};
use serde_json::json;

use crate::{File, data, issuer, run, tokens};

/// The header lines under each form's title.
fn forms_in(report: &str) -> Vec<Vec<(&str, &str)>> {
    let sections =
        report.split("\n\n").filter(|s| s.starts_with("parts") || s.starts_with("packed"));
    sections.map(|s| s.lines().skip(1).flat_map(|l| l.trim().split_once(": ")).collect()).collect()
}

#[test]
fn every_form_gives_the_token_back_from_any_log() {
    let tokens = tokens(10);
    let dictionary = File::with(run(&["train"], tokens.join("\n")).ok());
    let inspect = |text: &str| run(&["inspect", "--dictionary", dictionary.path()], text).ok();
    let report = inspect(&tokens[0]);
    let forms = forms_in(&report);
    assert_eq!(forms.iter().map(Vec::len).collect::<Vec<_>>(), [5, 1, 2]);

    for headers in &forms {
        let lines =
            |line: fn(&str, &str) -> String| headers.iter().map(|(n, v)| line(n, v)).collect();
        let json: serde_json::Map<_, _> =
            headers.iter().map(|&(n, v)| (n.into(), v.into())).collect();
        let logs: [String; 4] = [
            lines(|name, value| format!("{}: {value}\r\n", name.to_uppercase())),
            lines(|name, value| format!("[debug][http] '{name}', '{value}'\n")),
            lines(|name, value| format!("{name}={value} ")),
            json!({"headers": json}).to_string().replace('/', "\\/").replace('&', "\\u0026"),
        ];
        for log in logs {
            assert_eq!(inspect(&log).trim_end(), tokens[0], "{log}");
        }
    }
    let (inline, data) = (forms[1][0].1, forms[2][1].1);
    assert_eq!(inspect(data).trim_end(), tokens[0]);
    run(&["inspect", inline], "").fails(3, "give that one with --dictionary");
    run(&["inspect"], &inline[..inline.len() - 9]).fails(3, "copy the whole value");
    run(&["inspect"], "authorization: Bearer split1").fails(3, "the token is in other headers");
}

#[test]
fn a_name_is_checked_against_the_token_beside_it() {
    let tokens = tokens(2);
    let reports = [0, 1].map(|user| run(&["inspect", &tokens[user]], "").ok());
    let [own, other] = [0, 1].map(|user| forms_in(&reports[user]));
    let log = |headers: &[(&str, &str)]| -> String {
        headers.iter().map(|(name, value)| format!("'{name}', '{value}'\n")).collect()
    };
    for form in [0, 2] {
        let ((name, sides), others_name) = (own[form].split_at(1), &other[form][..1]);
        assert!(name[0].1.starts_with("Bearer split2."));
        for headers in [[others_name, name, sides, others_name], [others_name, sides, name, &[]]] {
            let named = run(&["inspect"], log(&headers.concat()));
            assert!(named.err.contains("The name (split2) is this token's"), "{}", named.err);
            assert_eq!(named.ok().trim_end(), tokens[0]);
        }
        let misnamed = run(&["inspect"], log(&[others_name, sides].concat()));
        assert_eq!(misnamed.out, "");
        misnamed.fails(3, "is not that of the token");
        assert_eq!(run(&["inspect"], log(sides)).err, "");
    }
}

#[test]
fn a_reference_is_shown_and_holds_no_token() {
    let report = run(&["inspect", &tokens(1)[0]], "").ok();
    let section = report.split("\n\n").find(|section| section.starts_with("reference")).unwrap();
    let [_, line] = section.lines().collect::<Vec<_>>()[..] else { panic!("{section}") };
    let (_, name) = line.split_once("authorization: Bearer ").unwrap();
    assert_eq!(format!("Bearer {name}"), forms_in(&report)[2][0].1);
    run(&["inspect"], line).fails(3, "holds no token");
    run(&["inspect", name], "").fails(3, "holds no token");
    run(&["inspect"], format!("cookie: a=Bearer%20{name}")).fails(3, "holds no token");
}

#[test]
fn the_breakdown_charges_each_claim() {
    let report = run(&["inspect", &tokens(1)[0]], "").ok();
    let bytes = |name: &str| -> f64 {
        let row = report.lines().find_map(|line| line.strip_prefix(&format!("  {name} "))).unwrap();
        row.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    assert_eq!(bytes("(signature)"), 64.0);
    assert!((15.0..22.0).contains(&bytes("sub")) && bytes("email_verified") < 5.0, "{report}");
}

#[test]
fn verifies_with_the_key_that_the_token_names() {
    let issuers = [Algorithm::ES256, Algorithm::ES256, Algorithm::EdDSA, Algorithm::HS256]
        .map(|algorithm| Issuer::new(algorithm).unwrap());
    let jwks = File::with(format!("\u{feff}```json\r\n{:#}\r\n```", Issuer::jwks(&issuers)));
    let verify = |token: &str| run(&["inspect", "--jwks", jwks.path()], token);
    for issuer in &issuers {
        let [token, other] = [0, 1].map(|user| issuer.mint(&workload::claims(user)).unwrap());
        assert!(verify(&token).err.contains("Signature valid"));
        let (signed, signature) =
            (token.rsplit_once('.').unwrap().0, other.rsplit('.').next().unwrap());
        verify(&format!("{signed}.{signature}")).fails(5, "does not match");
        verify(signed).fails(5, "no signature");
    }
    verify(&issuer().mint(&json!({})).unwrap()).fails(5, "the key set lacks key");
    verify("eyJhbGciOiJub25lIn0.e30.c2ln").fails(5, "cannot verify the algorithm \"none\"");
    run(&["inspect", "--jwks", File::with("<html>").path()], "").fails(3, "is not a JWKS");
}

#[test]
fn a_dictionary_may_be_quoted_or_wrapped_but_not_cut_off() {
    let line = run(&["train"], tokens(10).join("\n")).ok();
    let audit = run(&["inspect"], &line).ok();
    let wrapped = line.as_bytes().chunks(64).collect::<Vec<_>>().join(&b"\r\n  "[..]);
    assert_eq!(run(&["inspect"], wrapped).ok(), audit);
    assert_eq!(run(&["inspect"], json!({"dictionaries": [line.trim()]}).to_string()).ok(), audit);
    run(&["inspect"], &line[..line.len() / 2]).fails(3, "cut off");
}

#[test]
fn shows_the_forms_of_any_payload_that_the_filters_compress() {
    let signed = Issuer::new(Algorithm::RS256).unwrap().mint(&json!({})).unwrap();
    let (_, signature) = signed.rsplit_once('.').unwrap();
    let report_on = |payload: &[u8]| {
        let payload = BASE64_URL_SAFE_NO_PAD.encode(payload.repeat(40));
        let token = format!("eyJhbGciOiJSUzI1NiJ9.{payload}.{signature}");
        let report = run(&["inspect"], &token).ok();
        assert!(report.contains("with no claims") && !report.contains('\u{1b}'), "{report}");
        (token, report)
    };
    for text in ["Pay Ann five coins. ", "[\"a list\", \"of text\"]", "{\"broken\": json"] {
        let (token, report) = report_on(text.as_bytes());
        assert!(report.contains("  (payload) "), "{report}");
        let inline = report.lines().find(|line| line.contains("split1.")).expect(&report);
        assert_eq!(run(&["inspect"], inline).ok().trim_end(), token);
    }
    for other in [&b"\xff\x1b[2J\0"[..], b""] {
        assert!(report_on(other).1.contains("packed, inline: "));
    }
}

#[test]
fn a_retired_dictionary_unpacks_and_does_not_pack() {
    let tokens = tokens(20);
    let [old, new] = [&tokens[..], &tokens[..3]].map(|list| run(&["train"], list.join("\n")).ok());
    let [old, new] = [old.trim(), new.trim()];
    let inspect = |file: &str, input: &str| {
        run(&["inspect", "--dictionary", File::with(file).path()], input).ok()
    };
    let (with_old, with_new) = (inspect(old, &tokens[9]), inspect(new, &tokens[9]));
    assert_eq!(inspect(&format!("{old} {new}"), &tokens[9]), with_old);

    let config = json!({"dictionaries": [new], "retired_dictionaries": [old]});
    for file in [
        format!("{config:#}"),
        json!({"configuration": {"value": config.to_string()}}).to_string(),
        format!("retiredDictionaries: {old}\ndictionaries:\n# retiredDictionaries:\n- {new}"),
        format!("a: {{retiredDictionaries: [{old}]}}\nlater: {new}"),
        format!("data:\n  config.json: |\n    {config}"),
    ] {
        assert_eq!(inspect(&file, &tokens[9]), with_new);
        assert_eq!(inspect(&file, forms_in(&with_old)[1][0].1).trim_end(), tokens[9]);
        let audit = run(&["inspect"], &file).ok();
        let old_title = run(&["inspect"], old).ok()[..19].to_owned();
        assert!(audit.contains(&format!("{old_title} (retired)")), "{audit}");
        assert_eq!(audit.matches("(retired)").count(), 1);
    }
    run(&["inspect"], format!("retired_dictionaries: [{old}"))
        .fails(3, "which dictionaries are retired");
}

#[test]
fn says_what_it_cannot_read() {
    run(&["inspect"], "hello").fails(3, "found no JWT");
    run(&["inspect"], &tokens(1)[0][..150]).fails(3, "cut off");
    run(&["inspect", "tokne.txt"], "").fails(3, "cannot read tokne.txt");
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn verifies_a_token_of_each_issuer() {
    let mut verified = 0;
    for file in fs::read_dir(data("issuers")).unwrap().map(|entry| entry.unwrap().path()) {
        // The key set lacks Supabase's shared secret.
        if !file.ends_with("jwks.json") && !file.ends_with("supabase.txt") {
            run(&["inspect", "--jwks", &data("issuers/jwks.json"), file.to_str().unwrap()], "")
                .ok();
            verified += 1;
        }
    }
    assert_eq!(verified, 16);
}

#[test]
fn a_token_that_a_learned_dictionary_packed_needs_that_dictionary() {
    let golden = include_str!("../../../core/tests/core/golden_learned.json");
    let golden = &serde_json::from_str::<serde_json::Value>(golden).unwrap()["learned"][0];
    let [wire, line] = ["wire", "dictionary"].map(|key| golden[key].as_str().unwrap());
    run(&["inspect"], wire).fails(3, "a dictionary that the caller learned");
    let dictionary = File::with(line);
    assert!(
        run(&["inspect", "--dictionary", dictionary.path()], wire)
            .ok()
            .contains(golden["token"].as_str().unwrap())
    );
}

#[test]
fn a_list_gives_its_first_token() {
    let golden = include_str!("../../../core/tests/core/golden_split3.json");
    let golden = &serde_json::from_str::<serde_json::Value>(golden).unwrap()["listed"][0];
    let [credential, marker] = ["headers", "wire"].map(|key| golden[key][0][1].as_str().unwrap());
    let log = format!(
        "authorization: {marker}\nx-jwt-packed: {}\n",
        golden["lists"][1].as_str().unwrap()
    );
    assert!(run(&["inspect"], log).ok().contains(&credential["Bearer ".len()..]));
    run(&["inspect"], marker).fails(3, "only a token's name");
}
