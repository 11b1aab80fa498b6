//! Sets the linker flags that a Node addon needs.

fn main() {
    // The addon finds Node's functions as it loads. On macOS the usual flags would only hide a symbol
    // that is missing, and Rust's own linker does not take them.
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("macos") {
        napi_build::setup();
    }
}
