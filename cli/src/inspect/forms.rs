//! One token in each form, and where the bytes of the packed form go.

use jwt_split_core::{Config, Dictionary, Format, Index, packed};
use jwt_split_traffic::hpack::Encoder;
use jwt_split_traffic::{Departure, Filters, Header};

use crate::jwt::Jwt;
use crate::output::printable;
use crate::table::Table;

pub(super) fn show(jwt: &Jwt<'_>, dictionaries: &[Dictionary]) -> String {
    let [header, claims] = [&jwt.header, &jwt.claims].map(|part| printable(part.json.as_bytes()));
    let title = if jwt.claims.members.is_empty() { "Payload, with no claims" } else { "Claims" };
    let mut sections = vec![format!("Header\n  {header}\n{title}\n  {claims}")];

    let token = jwt.whole();
    let whole = [(b"authorization".to_vec(), [b"Bearer ", &token[..]].concat())];
    sections.push(form("plain", &whole));
    for (name, format, index, references) in [
        ("parts", Format::Parts, Index::Never, false),
        ("packed, inline", Format::Packed, Index::Never, false),
        ("packed, indexed", Format::Packed, Index::Always, false),
        ("reference, once the receiver holds the token", Format::Packed, Index::Never, true),
    ] {
        let mut config = Config::default();
        (config.format, config.index, config.references) = (format, index, references);
        config.dictionaries = dictionaries.to_vec();
        // The first call is the one that supplies a token for references.
        let mut filters = Filters::new(config);
        let [_, mut sent] = [(); 2].map(|()| filters.send(&whole, Departure::default()));
        sent.headers.sort_unstable();
        let outcome = sent.outcome.label();
        sections.push(match sent.headers.contains(&whole[0]) {
            true => format!("{name}: the token would travel as it is, counted as {outcome}"),
            false => form(name, &sent.headers),
        });
    }

    let built_in = Dictionary::built_in();
    let sized = |dictionary| Some((packed::pack(&token, dictionary).ok()?.len(), dictionary));
    let lengths = dictionaries.iter().chain([&built_in]).filter_map(sized);
    if let Some((_, best)) = lengths.min_by_key(|&(length, _)| length)
        && let Ok(costs) = packed::explain(&token, best)
    {
        let name = match *best == built_in {
            true => "the built-in dictionary".to_owned(),
            false => format!("dictionary {:08x}", best.id()),
        };
        sections.push(format!("Where the bytes go, with {name}\n{}", breakdown(jwt, &costs)));
    }
    sections.join("\n\n")
}

fn form(name: &str, headers: &[Header]) -> String {
    let mut encoder = Encoder::default();
    let [first, again]: [usize; 2] =
        [(); 2].map(|()| headers.iter().map(|(name, value)| encoder.send(name, value)).sum());
    let line = |(name, value): &Header| format!("\n  {}: {}", printable(name), printable(value));
    let lines: String = headers.iter().map(line).collect();
    format!("{name}: {first} bytes after HPACK (nghttp2), {again} if sent again at once{lines}")
}

#[derive(Default)]
struct Row {
    name: String,
    characters: usize,
    /// Where it ends in the decoded text.
    end: usize,
    bits: usize,
    methods: Vec<&'static str>,
}

fn breakdown(jwt: &Jwt<'_>, costs: &[packed::Cost]) -> Table {
    let row = |name: &str, characters, end| Row {
        name: printable(name.as_bytes()),
        characters,
        end,
        ..Row::default()
    };
    let claims_start = jwt.header.json.len() + 1;
    let mut rows = vec![row("(header)", jwt.text.find('.').unwrap_or(0), claims_start)];
    for ((name, characters), (_, value)) in jwt.claims.weights().zip(&jwt.claims.members) {
        rows.push(row(name, characters, claims_start + value.end));
    }
    if jwt.claims.members.is_empty() {
        rows.push(row("(payload)", jwt.text.split('.').nth(1).map_or(0, str::len), usize::MAX));
    }
    let text_rows = rows.len();
    rows.push(row("(signature)", jwt.signature.len(), 0));
    let counted: usize = rows.iter().map(|row| row.characters).sum();
    rows.push(row("(framing)", jwt.text.len().saturating_sub(counted), 0));

    // A piece that spans several claims is charged to the one where it ends.
    let mut end = 0;
    for cost in costs {
        end += cost.text.len();
        let position = match cost.method {
            "signature" => text_rows,
            _ if cost.text.is_empty() => text_rows + 1,
            _ => rows[..text_rows].partition_point(|row| row.end < end).min(text_rows - 1),
        };
        let row = &mut rows[position];
        row.bits += cost.bits;
        if !cost.text.is_empty() && !row.methods.contains(&cost.method) {
            row.methods.push(cost.method);
        }
    }
    let bits = rows.iter().map(|row| row.bits).sum();
    rows.push(Row { bits, ..row("(total)", jwt.text.len(), 0) });

    let mut table = Table::new("<>><");
    table.row(["", "characters", "packed bytes", "sent as"]);
    for Row { name, characters, bits, methods, .. } in rows {
        let bytes = format!("{:.1}", bits as f64 / 8.0);
        table.row([name, characters.to_string(), bytes, methods.join(", ")]);
    }
    table
}
