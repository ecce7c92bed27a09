// Rust panics that unwind through frames with destructors into catch_unwind.
// modes: plain
// calls: descend=120 release=120
// calls-within: descend release=120
use std::panic;
use std::sync::atomic::{AtomicU32, Ordering};

static RELEASED: AtomicU32 = AtomicU32::new(0);

// The one in std::hint is newer than Debian 12's compiler.
#[inline(always)]
fn black_box(value: u32) -> u32 {
    unsafe { std::ptr::read_volatile(&value) }
}

#[no_mangle]
#[inline(never)]
pub fn release(depth: u32) {
    RELEASED.fetch_add(black_box(depth * 1000 + 1), Ordering::Relaxed);
}

struct Guard(u32);

impl Drop for Guard {
    fn drop(&mut self) {
        release(self.0);
    }
}

#[no_mangle]
#[inline(never)]
pub fn descend(depth: u32, fail: bool) -> u32 {
    let _guard = Guard(depth);
    if depth > 0 {
        return black_box(descend(depth - 1, fail)) + 1;
    }
    if fail {
        panic!("bottom");
    }
    0
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let caught = (0..20)
        .filter(|round| panic::catch_unwind(|| descend(black_box(5), round % 2 == 0)).is_err())
        .count();
    println!("caught {caught} released {}", RELEASED.load(Ordering::Relaxed));
}
