//! Doing two parts of one job at once.

use std::{panic, thread};

use isakit_reports::{STACK_BYTES, widen_heap};

/// Does `own` here and `other` on another thread, or afterwards if there can be none.
pub fn beside<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let helper = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            widen_heap();
            other()
        });
        let own = own();
        (own, helper.map_or_else(|_| other(), |helper| helper.join().unwrap_or_else(|it| panic::resume_unwind(it))))
    })
}
