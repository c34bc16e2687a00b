// The main of a program of bugs, as in driver.h.
macro_rules! bugs {
    ($($name:ident),*) => {
        fn main() {
            let bugs: &[(&str, fn(usize) -> usize)] = &[$((stringify!($name), $name)),*];
            let arguments: Vec<String> = std::env::args().collect();
            for &(name, run) in bugs {
                if arguments.len() < 3 {
                    println!("{}", name);
                } else if arguments[1] == name {
                    let variant: usize = arguments[2].parse().unwrap();
                    if variant % 2 == 0 {
                        println!("{}", run(variant));
                    } else {
                        println!("{:?}", std::thread::spawn(move || run(variant)).join().ok());
                    }
                }
            }
        }
    };
}
