//! The standard vector, which every host verifies. `dcap-mint` wrote these files.

use crate::{Collateral, OwnQuote, Root, time};

pub const NAME: &str = "standard";

pub const ROOT: Root = Root::Test(include_bytes!("../vector/root.der"));

pub fn quote() -> OwnQuote {
    let quote = OwnQuote::parse(include_bytes!("../vector/quote.bin"));
    let collateral = Collateral::parse(include_bytes!("../vector/collateral.json"));
    OwnQuote {
        kind: NAME,
        collateral: Some(collateral.expect("the embedded collateral is well-formed")),
        at: Some(time::OF_STANDARD_VECTORS),
        ..quote.expect("the embedded quote is well-formed")
    }
}
