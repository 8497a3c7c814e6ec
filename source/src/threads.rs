//! The threads that compile.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

/// The stack of each thread that compiles. Parsers and passes recurse as deeply as their input nests.
pub const STACK_BYTES: usize = 256 << 20;

/// For such a thread to call first. glibc grows a thread's heap by a system call for each page, which is a quarter of a
/// small job's time. It maps the first large block apart, takes the second from the heap, and then keeps that room.
pub fn widen_heap() {
    (0..2).for_each(|_| drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20))));
}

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

/// As [`beside`], where `other` can ask whether `own` is still at work, and so whether it has time to spare.
pub fn while_working<A, B: Send>(own: impl FnOnce() -> A, other: impl Fn(&dyn Fn() -> bool) -> B + Sync) -> (A, B) {
    let is_done = AtomicBool::new(false);
    let work = || {
        let result = own();
        is_done.store(true, Ordering::Relaxed);
        result
    };
    beside(work, || other(&|| !is_done.load(Ordering::Relaxed)))
}
