// One of each of Rust's common containers and enumerations.
#![allow(dead_code, unused_variables)]
use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

struct Point {
    x: i32,
    y: i32,
}

enum Shape {
    Empty,
    Circle(f64),
    Rect { w: u32, h: u32 },
    Named(String),
}

static LIMIT: u32 = 77;

fn fill() -> u32 {
    let string = String::from("tea");
    let numbers = vec![1, 7, 9];
    let none: Vec<u8> = Vec::new();
    let slice = &numbers[1..];
    let words = vec![String::from("a"), String::from("b")];
    let mut queue: VecDeque<i32> = VecDeque::with_capacity(4);
    queue.push_back(2);
    queue.push_front(1);
    let boxed = Box::new(Point { x: 1, y: 2 });
    let boxed_slice: Box<[u16]> = Box::new([4, 5]);
    let counted = Rc::new(RefCell::new(5));
    let shared = Arc::new(String::from("all"));
    let shared_str: Rc<str> = Rc::from("ours");
    let prices: HashMap<String, i32> =
        vec![(String::from("tea"), 3), (String::from("cake"), 5)].into_iter().collect();
    let set: HashSet<u8> = vec![4].into_iter().collect();
    let some = Some(30);
    let nothing: Option<String> = None;
    let niche = Some(String::from("here"));
    let failed: Result<i32, &str> = Err("late");
    let shapes = vec![
        Shape::Empty,
        Shape::Circle(1.5),
        Shape::Rect { w: 2, h: 3 },
        Shape::Named(String::from("n")),
    ];
    let tuple = (1, "two");
    unsafe { std::ptr::read_volatile(&LIMIT) + std::ptr::read_volatile(16 as *const u32) }
}

fn main() {
    fill();
}
