// usage: panics CRASH. Where panics unwind, every crash follows one that was caught.

// Debian 12's Rust has no std::hint::black_box.
fn black_box<T>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&*std::mem::ManuallyDrop::new(value)) }
}

#[inline(never)]
fn formatted() {
    panic!("quota exceeded for tenant {}", black_box(731));
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

extern "C" fn cannot_unwind() {
    formatted();
}

struct PanicsWhenDropped;

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        panic!("still in use");
    }
}

// As reading debug information for a backtrace does, this pushes a panic far into the heap.
fn fill_heap() {
    for i in 0..200_000 {
        std::mem::forget(black_box(vec![1u8; 1 + i % 128]));
    }
}

fn main() {
    if cfg!(panic = "unwind") {
        let _ = std::panic::catch_unwind(|| panic!("caught earlier {}", black_box(1)));
    }
    match std::env::args().nth(1).unwrap().as_str() {
        "formatted" => formatted(),
        "literal" => panic!("just text"),
        "index" => drop(black_box([1, 2, 3][black_box(7)])),
        "other_payload" => std::panic::panic_any(black_box(5u8)),
        "hook" => {
            std::panic::set_hook(Box::new(|_| std::process::abort()));
            formatted();
        }
        "cannot_unwind" => cannot_unwind(),
        "buried" => {
            fill_heap();
            cannot_unwind();
        }
        "in_destructor" => {
            let _guard = PanicsWhenDropped;
            formatted();
        }
        "allocate" => drop(black_box(vec![1u8; black_box(1 << 60)])),
        "recurse" => {
            let thread = std::thread::Builder::new().stack_size(128 << 10);
            drop(thread.spawn(|| recurse(0)).unwrap().join());
        }
        _ => std::process::abort(),
    }
}
