// How Rust passes strings and pairs. A comment that starts with > is a line of `replay -a`.

// The one in std::hint is newer than Debian 12's compiler.
#[inline(always)]
fn black_box<T>(value: T) -> T {
    unsafe { std::arch::asm!("/* {0} */", in(reg) &value as *const T) };
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Span {
    start: u16,
    weight: f64,
}

#[inline(never)]
fn t_tail(text: &str, from: usize) -> &str {
    &text[from..]
}

#[inline(never)]
fn t_join(mut owned: String, borrowed: &String, last: char) -> String {
    owned.push_str(black_box(borrowed));
    owned.push(last);
    owned
}

#[inline(never)]
fn t_span(span: Span, flag: bool) -> f64 {
    span.start as f64 + span.weight + flag as u8 as f64
}

#[inline(never)]
fn t_maybe(limit: Option<usize>, step: u32) -> Option<usize> {
    limit.map(|limit| limit + step as usize)
}

// Whether this result takes the first argument's register is up to the compiler.
#[inline(never)]
fn unsure(first: u32, second: u32) -> Result<u64, u32> {
    black_box(Ok((first + 2 * second) as u64))
}

fn main() {
    black_box(unsure(black_box(7), black_box(8))).unwrap();
    black_box(t_maybe(black_box(Some(1)), black_box(2))); /*> values_strings::t_maybe(Option<usize>{...}, 2) = Option<usize>{...}; */
    black_box(t_tail(black_box("wéft"), black_box(3))); /*> values_strings::t_tail("wéft", 3) = "ft"; */
    black_box(t_join(black_box("a".into()), black_box(&"b".into()), black_box('c'))); /*> values_strings::t_join("a", "b", 'c') = "abc"; */
    black_box(t_span(black_box(Span { start: 1, weight: 0.5 }), black_box(true))); /*> values_strings::t_span(Span{start=1, weight=0.500000}, true) = 2.500000; */
}
