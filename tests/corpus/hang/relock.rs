// Locks a mutex twice. See expect.h for what it prints.
static TOTAL: std::sync::Mutex<u32> = std::sync::Mutex::new(0);

fn main() {
    let first = TOTAL.lock();
    println!("1\n{} mutex 0 0 0", std::process::id());
    let second = TOTAL.lock();
    drop((first, second));
}
