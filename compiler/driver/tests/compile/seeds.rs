//! Which random programs to run.

pub fn seeds(default: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("ISAKIT_SEEDS") else { return 0..default };
    let (from, to) = range.split_once("..").expect("ISAKIT_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}
