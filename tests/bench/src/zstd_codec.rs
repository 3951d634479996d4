//! The strongest general-purpose alternative, doing the whole job: the decoded header and payload
//! through zstd level 3 with a prepared dictionary, the raw signature after it, all in base64url.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use base64::{
    Engine,
    engine::{Simd, general_purpose::NO_PAD},
};
use zstd::{
    bulk::{Compressor, Decompressor},
    zstd_safe::find_frame_compressed_size,
};

/// As quick as the one that the core uses.
static BASE64: LazyLock<Simd> = LazyLock::new(|| Simd::url_safe(NO_PAD));

pub(crate) struct Zstd {
    compressor: Compressor<'static>,
    decompressor: Decompressor<'static>,
}

impl Zstd {
    pub(crate) fn train(tokens: &[String]) -> Result<Self> {
        let texts: Vec<_> =
            tokens.iter().map(|token| Ok(decode(token)?.0)).collect::<Result<_>>()?;
        let dictionary = zstd::dict::from_samples(&texts, 16 * 1024)?;
        let compressor = Compressor::with_dictionary(3, &dictionary)?;
        Ok(Self { compressor, decompressor: Decompressor::with_dictionary(&dictionary)? })
    }

    pub(crate) fn pack(&mut self, token: &str) -> Result<String> {
        let (text, signature) = decode(token)?;
        let mut bytes = self.compressor.compress(&text)?;
        bytes.extend(signature);
        Ok(BASE64.encode(bytes))
    }

    /// `token_len` sizes the buffers, which spares zstd any guessing.
    pub(crate) fn unpack(&mut self, wire: &str, token_len: usize) -> Result<String> {
        let bytes = BASE64.decode(wire)?;
        let (frame, signature) =
            bytes.split_at(find_frame_compressed_size(&bytes).ok().context("not zstd")?);
        let text = self.decompressor.decompress(frame, token_len)?;
        let header_len = text.iter().position(|&byte| byte == 0).context("no separator")?;
        let mut token = String::with_capacity(token_len);
        for segment in [&text[..header_len], &text[header_len + 1..], signature] {
            BASE64.encode_string(segment, &mut token);
            token.push('.');
        }
        token.pop();
        Ok(token)
    }
}

/// The header and the payload with a zero between them, and the signature.
fn decode(token: &str) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut segments = token.split('.').map(|segment| segment.trim_end_matches('='));
    let (Some(header), Some(payload), Some(signature)) =
        (segments.next(), segments.next(), segments.next())
    else {
        bail!("a sample is not a JWT");
    };
    let mut text = Vec::with_capacity(token.len());
    BASE64.decode_vec(header, &mut text)?;
    text.push(0);
    BASE64.decode_vec(payload, &mut text)?;
    Ok((text, BASE64.decode(signature)?))
}
