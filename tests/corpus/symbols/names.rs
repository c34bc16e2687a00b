#![allow(named_asm_labels)]

mod store {
    pub struct Row(pub u32);

    impl Row {
        #[inline(always)]
        pub fn touch(&self) {
            unsafe { std::arch::asm!(".globl rust_probe", "rust_probe: nop") } /* at touch */
        }
    }

    #[inline(never)]
    pub fn flush(row: &Row) -> u32 {
        row.touch(); /* at flush */
        row.0
    }
}

fn main() {
    std::process::exit(store::flush(&store::Row(std::env::args().count() as u32)) as i32);
}
