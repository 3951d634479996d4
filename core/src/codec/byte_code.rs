//! A fixed prefix code over bytes, built at compile time.

/// More bits than a word holds, so that a sum of lengths shows whether any byte had no code.
pub(crate) const NO_CODE: u8 = 64;
const LENGTH_WIDTH: u32 = 7;

/// `SLOTS` is two to the power of the longest code's length.
pub(crate) struct ByteCode<const SLOTS: usize> {
    /// By byte, its code above the code's length. One number, since Wasm checks each load.
    codes: [u16; 256],
    /// Byte and length by the bits that come next.
    slots: [(u8, u8); SLOTS],
}

impl<const SLOTS: usize> ByteCode<SLOTS> {
    const LONGEST: u32 = SLOTS.ilog2();

    /// Hands out codes in counting order to bytes grouped by rising code length.
    #[expect(clippy::indexing_slicing, reason = "only ever evaluated by the compiler")]
    pub(crate) const fn new(mut groups: &[(u8, &[u8])]) -> Self {
        let mut code = Self { codes: [NO_CODE as u16; 256], slots: [(0, 0); SLOTS] };
        let mut slot = 0;
        while let &[(length, mut bytes), ref later @ ..] = groups {
            while let &[byte, ref rest @ ..] = bytes {
                let span = SLOTS >> length;
                code.codes[byte as usize] = ((slot / span) as u16) << LENGTH_WIDTH | length as u16;
                let end = slot + span;
                while slot < end {
                    code.slots[slot] = (byte, length);
                    slot += 1;
                }
                bytes = rest;
            }
            groups = later;
        }
        assert!(slot == SLOTS, "the code must be complete");
        code
    }

    /// The code of `byte` and its length, which is [`NO_CODE`] if there is none.
    #[inline]
    pub(crate) fn encode(&self, byte: u8) -> (u32, u32) {
        let both = u32::from(self.codes.get(usize::from(byte)).copied().unwrap_or_default());
        (both >> LENGTH_WIDTH, both % (1 << LENGTH_WIDTH))
    }

    /// The byte whose code starts `window`, and that code's length.
    #[inline]
    #[expect(clippy::indexing_slicing, reason = "the shift leaves an index below `SLOTS`")]
    pub(crate) const fn decode(&self, window: u64) -> (u8, u32) {
        let (byte, length) = self.slots[(window >> (64 - Self::LONGEST)) as usize];
        (byte, length as u32)
    }
}
