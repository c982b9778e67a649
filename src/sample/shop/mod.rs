//! The second sample: an invented shop, whose policy has sign-in, choices and confirmed writes.

mod books;
mod records;

use include_dir::{Dir, include_dir};

pub use self::books::Shop;

pub static DESK: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/sample/shop/desk");
