//! A filter that does nothing or, configured with `"floor"`, reads `authorization` and writes it
//! back: the least that a filter which changes a token can do.

use proxy_wasm::{
    traits::{Context, HttpContext, RootContext},
    types::{Action, ContextType},
};

proxy_wasm::main! {{
    proxy_wasm::set_root_context(|_| Box::new(Reference { is_floor: false }));
}}

#[derive(Clone)]
struct Reference {
    is_floor: bool,
}

impl RootContext for Reference {
    fn on_configure(&mut self, _: usize) -> bool {
        self.is_floor = self.get_plugin_configuration().is_some_and(|json| json == br#""floor""#);
        true
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(self.clone()))
    }
}

impl HttpContext for Reference {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        if self.is_floor
            && let Some(value) = self.get_http_request_header_bytes("authorization")
        {
            self.set_http_request_header_bytes("authorization", Some(&value));
        }
        Action::Continue
    }
}

impl Context for Reference {}
