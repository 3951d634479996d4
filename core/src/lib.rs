//! Splits JWTs into far fewer HTTP/2 header bytes and rejoins them exactly.
