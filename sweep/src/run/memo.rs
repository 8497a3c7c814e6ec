//! Values that are made when they are first needed.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

const NO_PANIC: &str = "nothing panics while it holds the lock";

/// One value for each key. A thread that wants one that is being made waits for it.
pub struct Memo<Key, T>(Mutex<HashMap<Key, Lease<T>>>);

struct Lease<T> {
    value: Arc<OnceLock<T>>,
    users: usize,
}

impl<Key: Eq + Hash, T: Clone> Memo<Key, T> {
    /// A memo whose values are dropped once [`Memo::release`] has been called as often as their keys are here.
    pub fn for_users(keys: impl Iterator<Item = Key>) -> Memo<Key, T> {
        let mut leases = HashMap::<Key, Lease<T>>::new();
        keys.for_each(|key| leases.entry(key).or_default().users += 1);
        Memo(Mutex::new(leases))
    }

    pub fn get(&self, key: Key, make: impl FnOnce() -> T) -> T {
        let value = self.0.lock().expect(NO_PANIC).entry(key).or_default().value.clone();
        value.get_or_init(make).clone()
    }

    pub fn release(&self, key: &Key) {
        let mut leases = self.0.lock().expect(NO_PANIC);
        let Some(lease) = leases.get_mut(key) else { return };
        lease.users -= 1;
        let unused = if lease.users == 0 { leases.remove(key) } else { None };
        // Freeing a machine takes long enough to hold other threads up.
        drop(leases);
        drop(unused);
    }
}

impl<Key, T> Default for Memo<Key, T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T> Default for Lease<T> {
    fn default() -> Self {
        Lease { value: Arc::default(), users: 0 }
    }
}
