//! The core's tests, through its public API. They run natively and on wasm32.

#![expect(unreachable_pub, reason = "some are modules of the fuzz crate too")]

mod anywhere;
mod archive;
mod choice;
mod collage;
mod config;
mod connections;
mod covered;
mod damage;
mod exclusion;
mod filter_state;
mod forge;
mod golden;
mod hop;
mod indexing;
#[cfg(not(target_arch = "wasm32"))]
mod layers;
mod learning;
mod lessons;
mod line;
mod network;
mod pair;
mod personal;
mod pod;
mod proof;
#[cfg(not(target_arch = "wasm32"))]
mod properties;
mod proxy;
mod references;
mod reloads;
mod rotation;
mod round_trip;
mod samples;
mod schedules;
mod second_runs;
mod snapshots;
mod strays;
mod tenants;
mod training;
mod warnings;
mod workers;

#[cfg(not(target_arch = "wasm32"))]
use core::prelude::v1::test as case;

#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as case;
