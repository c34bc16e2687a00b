// packages: smallvec
include!("../driver.rs");

use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::HashMap;

fn slice_row(variant: usize) -> usize {
    vec![1; variant][variant + 1]
}

fn slice_cell(variant: usize) -> usize {
    vec![2; variant][variant + 3] * 3
}

fn map_user(variant: usize) -> usize {
    HashMap::from([(100, 1)])[&variant]
}

fn map_group(variant: usize) -> usize {
    HashMap::from([(200, 2)])[&variant] + 1
}

fn cell_twice(variant: usize) -> usize {
    let cell = RefCell::new(variant);
    let held = cell.borrow();
    *cell.borrow_mut() += 1;
    *held
}

fn small_remove(variant: usize) -> usize {
    SmallVec::<[usize; 4]>::from_elem(1, variant).remove(variant + 1)
}

fn small_dequeue(variant: usize) -> usize {
    SmallVec::<[usize; 4]>::from_elem(2, variant).remove(variant + 2) + 1
}

#[inline(never)]
fn announce(text: String) -> ! {
    panic!("{}", text)
}

#[inline(never)]
fn give_up(what: &str, number: usize) -> ! {
    announce(format!("{}: {}", what, number))
}

fn own_bad_lane(variant: usize) -> usize {
    if variant < 100 {
        give_up("lane", variant);
    }
    variant
}

fn own_bad_gate(variant: usize) -> usize {
    if variant < 200 {
        give_up("gate", variant);
    }
    variant
}

bugs!(slice_row, slice_cell, map_user, map_group, cell_twice, small_remove, small_dequeue,
      own_bad_lane, own_bad_gate);
