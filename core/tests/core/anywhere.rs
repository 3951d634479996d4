//! Tokens in cookies, inside other values, and in several places at once.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_core::{Dictionary, EgressOutcome as Outcome, Total, packed};
use serde_json::{Value, json};

use crate::{
    case, collage, forge,
    golden::vectors,
    learning::School,
    line::Line,
    pair::{bearer, config},
    pod::Pod,
    proxy::{Headers, header, headers, value},
    samples::{noise, token, token_of},
};

fn everywhere() -> Value {
    json!({"headers": ["*"]})
}

fn credentials_only() -> Value {
    json!({"headers": ["authorization"]})
}

fn text(user: u64) -> String {
    String::from_utf8(token(user)).unwrap()
}

fn in_a_cookie(user: u64) -> Headers {
    headers([("cookie", &format!("theme=dark; session={}", text(user)))])
}

/// As Envoy's oauth2 filter forwards them.
fn in_three_places(user: u64) -> Headers {
    let cookies = format!("IdToken={}; n={user}; BearerToken={}", text(user + 5000), text(user));
    [bearer(user), headers([("accept", "*/*"), ("cookie", &cookies), ("x-request-id", "1")])]
        .concat()
}

fn negotiated(json: Value) -> Line {
    let mut line = Line::upstream(json);
    line.call(&in_three_places(999));
    line
}

fn list_of(headers: &Headers) -> Vec<&[u8]> {
    value(headers, "x-jwt-packed").unwrap().split(|&byte| byte == b' ').skip(1).collect()
}

#[case]
fn golden_lists_are_read_as_they_were_written() {
    let read = |pairs: &Value| -> Headers {
        let pairs: Vec<(String, String)> = serde_json::from_value(pairs.clone()).unwrap();
        pairs.iter().map(|(name, value)| header(name, value)).collect()
    };
    for vector in vectors("listed") {
        let mut pod = Pod::with(config(json!({"headers": ["cookie"], "references": true})));
        for list in vector["lists"].as_array().unwrap() {
            let sent = [read(&vector["wire"]), headers([("x-jwt-packed", list.as_str().unwrap())])];
            assert_eq!(pod.serve(&sent.concat(), 1).passed, Some(read(&vector["headers"])));
        }
    }
}

#[case]
fn any_request_arrives_byte_for_byte_and_in_order() {
    let scripts = (0..1500).map(|seed| noise(seed, seed as usize % 60));
    let lists = scripts.filter(|script| collage::assert_arrives(&collage::request(script)));
    assert!(lists.count() > 700);
}

#[case]
fn each_token_travels_once() {
    let sent = negotiated(everywhere()).send(&in_three_places(0)).headers;
    assert_eq!(list_of(&sent).len(), 2);
    let (access, id) = (forge::name(&text(0)), forge::name(&text(5000)));
    let cookies = format!("IdToken=split3.{id}; n=0; BearerToken=split3.{access}");
    assert_eq!(value(&sent, "cookie"), Some(cookies.as_bytes()));
    assert_eq!(value(&sent, "authorization"), Some(format!("Bearer split3.{access}").as_bytes()));
}

#[case]
fn tokens_are_found_in_quotes_json_lists_and_escapes() {
    for around in
        ["a=\"@\"", r#"{"t":"@","u":["@"]}"#, "@,@", "Bearer%20@", "v1.@.", "t=@&x=1", "@"]
    {
        let request = headers([("x-session", &around.replace('@', &text(0)))]);
        let mut line = negotiated(everywhere());
        let marker = format!("split3.{}", forge::name(&text(0)));
        assert_eq!(
            value(&line.send(&request).headers, "x-session"),
            Some(around.replace('@', &marker).as_bytes())
        );
        assert_eq!(line.call(&request), Outcome::Indexed);
    }
}

#[case]
fn only_listed_headers_are_searched_and_the_default_is_as_it_was() {
    let request = [in_three_places(0), headers([("x-session", &text(1))])].concat();
    for (listed, changed) in [
        (json!(["authorization"]), &["authorization"][..]),
        (json!(["cookie"]), &["cookie"]),
        (json!(["cookie", "authorization"]), &["authorization", "cookie"]),
        (json!(["*"]), &["authorization", "cookie", "x-session"]),
    ] {
        let sent = negotiated(json!({"headers": listed})).send(&request).headers;
        let differing = request.iter().filter(|header| !sent.contains(header));
        assert!(differing.map(|(name, _)| &name[..]).eq(changed.iter().map(|it| it.as_bytes())));
    }
}

#[case]
fn one_token_alone_in_authorization_keeps_its_forms() {
    let [usual, searching] =
        [json!({}), everywhere()].map(|json| negotiated(json).send(&bearer(0)));
    assert_eq!((searching.outcome, searching.headers), (Outcome::Inline, usual.headers));
}

#[case]
fn encrypted_wrapped_and_chunked_cookies_are_untouched() {
    let random = |len| BASE64_URL_SAFE_NO_PAD.encode(noise(len as u64, len));
    let whole = text(0);
    for cookies in [
        format!("_oauth2_proxy={}|1790000000|{}", random(900), random(32)),
        format!(
            "authjs.session-token=eyJhbGciOiJkaXIifQ..{}.{}.{}",
            random(16),
            random(700),
            random(32)
        ),
        format!(
            "sb-auth-token=base64-{}",
            BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"t":"{whole}"}}"#))
        ),
        format!("argocd.token=2:{}; argocd.token-1={}", &whole[..300], &whole[300..]),
    ] {
        let request = headers([("cookie", &cookies)]);
        let attempt = negotiated(everywhere()).send(&request);
        assert_eq!((attempt.outcome, attempt.headers), (Outcome::NoCredential, request));
    }
}

#[case]
fn look_alikes_arrive_as_they_were_sent() {
    let own_name = format!("split3.{}", forge::name(&text(0)));
    for look_alike in ["split3.AAAAAAAAAAAAAAAA", "split1.abc", &own_name] {
        let request = [in_three_places(0), headers([("x-note", look_alike)])].concat();
        let mut line = negotiated(everywhere());
        assert_eq!(
            list_of(&line.send(&request).headers).len(),
            2 - usize::from(look_alike == own_name)
        );
        line.call(&request);
    }
}

#[case]
fn it_goes_only_upstream_and_to_a_receiver_that_has_said_so() {
    let mut ahead = Line::ahead(everywhere());
    ahead.negotiate(&in_three_places(0));
    let mut to_usual = Line::upstream(everywhere());
    to_usual.pod = Pod::with(config(credentials_only()));
    // These get `none`, which must not undo the terms.
    let unanswered = [(); 3].map(|()| to_usual.send(&in_a_cookie(1)));
    to_usual.call(&bearer(0));
    for mut attempt in unanswered.into_iter().chain([to_usual.send(&in_a_cookie(1))]) {
        let response = to_usual.serve(&attempt);
        to_usual.finish(&mut attempt, response);
    }
    for mut line in [ahead, to_usual] {
        for user in 0..5 {
            line.call(&in_a_cookie(user));
            let attempt = line.send(&in_three_places(user));
            assert_eq!(value(&attempt.headers, "cookie"), value(&in_three_places(user), "cookie"));
            assert!(value(&attempt.headers, "authorization").unwrap().starts_with(b"Bearer split"));
        }
    }
}

#[case]
fn a_reload_fails_no_call_and_another_module_asks_for_a_retry() {
    let mut line = negotiated(everywhere());
    let mut attempt = line.send(&in_a_cookie(0));
    line.pod.load(config(credentials_only()));
    assert_eq!(line.pod.serve(&attempt.headers, 1).passed, Some(in_a_cookie(0)));

    line.pod.replace(config(credentials_only()));
    let refusal = line.serve(&attempt);
    assert_eq!(value(&line.finish(&mut attempt, refusal), ":status"), Some(&b"421"[..]));
    assert_eq!(line.call(&in_a_cookie(0)), Outcome::Unsupported);
}

#[case]
fn a_proxy_may_reorder_drop_and_add_cookies() {
    let mut line = negotiated(everywhere());
    let (request, sent) = (in_three_places(0), line.send(&in_three_places(0)).headers);
    let changes: [fn(&mut Vec<&str>); 4] = [
        |cookies| cookies.reverse(),
        |cookies| _ = cookies.remove(0),
        |cookies| cookies.insert(0, "lb=split3.AAAAAAAAAAAAAAAA"),
        |cookies| cookies.push(cookies[0]),
    ];
    for change in changes {
        // It also sends each cookie in a header of its own.
        let changed = |headers: &Headers| -> Headers {
            let (cookie, mut others): (Headers, Headers) =
                headers.iter().cloned().partition(|it| it.0 == b"cookie");
            let mut cookies = str::from_utf8(&cookie[0].1).unwrap().split("; ").collect();
            change(&mut cookies);
            others.extend(cookies.into_iter().map(|crumb| header("cookie", crumb)));
            others
        };
        assert_eq!(line.pod.serve(&changed(&sent), 1).passed, Some(changed(&request)));
    }
}

#[case]
fn an_empty_header_is_never_set() {
    let (mut line, empty) = (negotiated(everywhere()), headers([("x-empty", "")]));
    assert_eq!(line.call(&[in_a_cookie(0), empty.clone()].concat()), Outcome::NoCredential);
    let added_on_the_way = [line.send(&in_a_cookie(0)).headers, empty.clone()].concat();
    assert_eq!(line.pod.serve(&added_on_the_way, 1).passed, Some([empty, in_a_cookie(0)].concat()));
}

#[case]
fn references_and_learning_serve_every_token() {
    let mut line = negotiated(json!({"headers": ["*"], "references": true}));
    let outcomes = [(); 2].map(|()| line.call(&in_three_places(0)));
    assert_eq!(outcomes, [Outcome::Indexed, Outcome::Reference]);
    assert!(list_of(&line.send(&in_three_places(0)).headers).iter().all(|entry| entry.len() == 17));

    let mut school = School::new(everywhere());
    school.calls(60, in_three_places);
    let sent = school.call(&in_three_places(0), None).headers;
    let unpacked = |data: &&[u8]| packed::unpack(&[b"split1.", *data].concat(), &[], 4096);
    assert!(
        list_of(&sent)
            .iter()
            .all(|data| unpacked(data) == Err(jwt_split_core::RestoreError::Untaught))
    );
}

#[case]
fn a_client_cannot_use_a_name_that_another_supplied() {
    let mut line = negotiated(json!({"headers": ["*"], "references": true}));
    line.call(&in_a_cookie(0));
    let stolen = |user| {
        let name = forge::name(&text(user));
        headers([("cookie", &format!("s=split3.{name}")), ("x-jwt-packed", &format!("3 #{name}"))])
    };
    assert!(line.pod.serve(&stolen(0), 1).passed.is_some());
    let through_the_filter = line.send(&stolen(0)).headers;
    for (request, connection) in [(through_the_filter, 1), (stolen(0), 2)] {
        assert_eq!(line.pod.serve(&request, connection).passed, None);
    }
}

#[case]
fn a_client_cannot_add_a_header_or_a_cookie_or_expand_without_limit() {
    let mut pod = Pod::with(config(json!({"headers": ["*"], "max_token_bytes": 4000})));
    let mut send = |token: &str, name: &str, value: &str| {
        let wire = packed::pack(token.as_bytes(), &Dictionary::built_in()).unwrap();
        let value = value.replace('@', &format!("split3.{}", forge::name(token)));
        let sent = header(name, &value);
        let list = header("x-jwt-packed", [b"3 ", &wire["split1.".len()..]].concat());
        (pod.serve(&vec![sent.clone(), list], 1).passed, vec![sent])
    };
    // A gateway has stripped the header that had the marker.
    let (passed, sent) = send(&text(0), "accept", "*/*");
    assert_eq!(passed, Some(sent));
    let padded = format!("{}==", text(0));
    let (passed, sent) = send(&padded, "cookie", "a=b; @");
    assert_eq!(passed, Some(sent));
    assert!(send(&text(0), "x-copies", &"@ ".repeat(5)).0.is_some());
    assert_eq!(send(&text(0), "x-copies", &"@ ".repeat(7)).0, None);
}

#[case]
fn the_tokens_tried_and_the_list_are_bounded() {
    let mut line = negotiated(everywhere());
    let many: Vec<_> = (1..90).map(text).collect();
    let request = [headers([("x-many", &many.join(","))]), bearer(0)].concat();
    let attempt = line.send(&request);
    assert_eq!(list_of(&attempt.headers).len(), 8);
    assert!(value(&attempt.headers, "authorization").unwrap().starts_with(b"Bearer split3."));
    assert_eq!(
        attempt.proxy.total(Total::BytesBefore) as usize,
        (0..8).map(|it| token(it).len()).sum::<usize>()
    );
    line.call(&request);

    let large = |seed| {
        let claims = format!(r#"{{"a":"{}"}}"#, BASE64_URL_SAFE_NO_PAD.encode(noise(seed, 4000)));
        header(
            &format!("x-{seed}"),
            token_of(br#"{"alg":"HS256"}"#, claims.as_bytes(), &noise(!seed, 32)),
        )
    };
    let request: Headers = (0..4).map(large).collect();
    assert!(
        value(&line.send(&request).headers, "x-jwt-packed").unwrap().len() <= request[0].1.len()
    );
    line.call(&request);
}
