//! Memory to read files into.

/// Small enough to stay in a core's own cache between the read and the hash.
pub(crate) const BUFFER_BYTES: usize = 128 * 1024;

const PAGE_BYTES: usize = 4096;

/// A buffer that starts on a page. On AMD processors, the kernel copies several times slower to an
/// address just past one, which is what the allocator gives for this size.
#[derive(Default)]
pub(crate) struct Buffer(Vec<u8>);

impl Buffer {
    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        if self.0.is_empty() {
            self.0 = vec![0; BUFFER_BYTES + PAGE_BYTES];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        &mut self.0[start..][..BUFFER_BYTES]
    }
}
