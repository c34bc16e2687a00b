// packages: arrayvec slab
include!("../driver.rs");

use arrayvec::ArrayVec;
use slab::Slab;
use std::collections::VecDeque;
use std::time::Duration;

fn array_full_seats(variant: usize) -> usize {
    let mut seats = ArrayVec::<usize, 2>::new();
    for seat in 0..variant + 3 {
        seats.push(seat);
    }
    seats.len()
}

fn array_full_lanes(variant: usize) -> usize {
    let mut lanes = ArrayVec::<usize, 4>::new();
    for lane in 0..variant + 5 {
        lanes.push(lane * 2);
    }
    lanes.len()
}

fn slab_stale_session(variant: usize) -> usize {
    let mut sessions = Slab::new();
    let key = sessions.insert(variant);
    sessions.remove(key) + sessions.remove(key)
}

fn slab_stale_ticket(variant: usize) -> usize {
    let mut tickets = Slab::new();
    tickets.insert(variant);
    tickets.remove(variant + 1)
}

fn deque_bad_swap(variant: usize) -> usize {
    let mut jobs: VecDeque<usize> = (0..variant + 1).collect();
    jobs.swap(0, variant + 4);
    jobs[0]
}

fn duration_negative(variant: usize) -> usize {
    (Duration::from_secs(variant as u64) - Duration::from_secs(60)).as_secs() as usize
}

fn parse_bad_count(variant: usize) -> usize {
    format!("x{}", variant).parse::<usize>().unwrap()
}

fn parse_bad_size(variant: usize) -> usize {
    format!("{}kb", variant).parse::<usize>().unwrap() * 1024
}

bugs!(array_full_seats, array_full_lanes, slab_stale_session, slab_stale_ticket, deque_bad_swap,
      duration_negative, parse_bad_count, parse_bad_size);
