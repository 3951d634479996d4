//! Bytes of one never-indexed `authorization` for each issuer, beside zstd.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use jwt_split_core::{Dictionary, packed};
use jwt_split_traffic::hpack::Encoder;

use crate::{
    Bench,
    inputs::{TRAINING_TOKENS, read_requests, token_of, train},
    report::{Cell, Table},
    zstd_codec::Zstd,
};

pub(crate) fn run(bench: &Bench) -> Result<Vec<Table>> {
    let issuers = read(bench)?;
    if issuers.is_empty() {
        return Ok(Vec::new());
    }
    bench.progress.set_length(issuers.len() as u64);

    let columns = ["whole", "built-in", "trained", "zstd"];
    let mut table = Table::new("issuers", "Bytes a token", columns);
    let mut log_shares = [0.0; 4];
    for (name, tokens) in &issuers {
        let means = mean_costs(tokens)?;
        log_shares.iter_mut().zip(means).for_each(|(sum, mean)| *sum += (mean / means[0]).ln());
        table.row(name, means.map(Cell::exact));
        bench.progress.inc(1);
    }
    let shares = log_shares.map(|sum| Cell::exact((sum / issuers.len() as f64).exp()));
    table.row("geometric mean ÷ whole", shares);
    Ok(vec![table])
}

/// Each issuer's name and tokens; none without the reference data.
pub(super) fn read(bench: &Bench) -> Result<Vec<(String, Vec<String>)>> {
    let Some(data) = &bench.inputs.data else {
        eprintln!("No issuers to compare: set JWT_SPLIT_DATA to a folder with issuers/*.txt");
        return Ok(Vec::new());
    };
    let mut files: Vec<PathBuf> =
        fs::read_dir(data.join("issuers"))?.flatten().map(|file| file.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "txt"));
    files.sort();
    let issuer = |file: &PathBuf| {
        let tokens: Vec<_> = read_requests(file)?.iter().map(token_of).collect();
        ensure!(tokens.len() > TRAINING_TOKENS, "{} has too few tokens", file.display());
        Ok((file.file_stem().unwrap_or_default().to_string_lossy().into_owned(), tokens))
    };
    files.iter().map(issuer).collect()
}

fn mean_costs(tokens: &[String]) -> Result<[f64; 4]> {
    let (samples, unseen) = tokens.split_at(TRAINING_TOKENS);
    let (built_in, trained, mut zstd) =
        (Dictionary::built_in(), train(samples)?, Zstd::train(samples)?);
    let mut means = [0.0; 4];
    for token in unseen {
        let forms = [
            token.clone().into_bytes(),
            packed::pack(token.as_bytes(), &built_in)?,
            packed::pack(token.as_bytes(), &trained)?,
            zstd.pack(token)?.into_bytes(),
        ];
        for (mean, form) in means.iter_mut().zip(forms) {
            let credential = [b"Bearer ", form.as_slice()].concat();
            let bytes = Encoder::default().send(b"authorization", &credential);
            *mean += bytes as f64 / unseen.len() as f64;
        }
    }
    Ok(means)
}
