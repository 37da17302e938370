//! Compares the race detector with vector clocks, on random programs.

use ptxlink_device::{ErrorKind, cg::*, prelude::*};

const BLOCK: usize = 34;
const THREADS: usize = 4 * BLOCK;
const CELLS: usize = 4;

/// An operation and its operand.
type Step = [u32; 2];

const READ: u32 = 1;
const WRITE: u32 = 2;
const LANES: u32 = 3;
const SYNC: u32 = 4;
const ARRIVE: u32 = 5;
const WAIT: u32 = 6;
const SIGNAL: u32 = 7;
const POLL: u32 = 8;

#[kernel]
fn interpret(steps: &[Step], cells: Out<u32>, flags: &[Atomic<u32>]) {
    let len = steps.len() / THREADS;
    for &[operation, n] in &steps[global_index() * len..][..len] {
        match (operation, n) {
            (READ, _) => _ = unsafe { cells.read(n as usize) },
            (WRITE, _) => unsafe { cells.write(n as usize, 1) },
            (LANES, _) => Warp::from_mask(n).sync(),
            (SYNC, 0) => sync_threads(),
            (SYNC, 1) => this_cluster().sync(),
            (SYNC, _) => this_grid().sync(),
            (ARRIVE, _) => this_cluster().barrier_arrive(),
            (WAIT, _) => this_cluster().barrier_wait(),
            (SIGNAL, _) => {
                fence_device();
                flags[n as usize].store(1);
            }
            (POLL, _) => while flags[n as usize].load() == 0 {},
            _ => break,
        }
    }
}

type Clock = [u32; THREADS];

/// A program that is written in one order in which it could run, so it cannot deadlock.
struct Program {
    random: u64,
    steps: Vec<Vec<Step>>,
    clocks: Vec<Clock>,
    /// Each access's thread, time and step.
    accesses: Vec<(usize, u32, Step)>,
    flags: u32,
}

impl Program {
    fn below(&mut self, limit: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random >> 33) as usize % limit
    }

    /// Few threads do anything alone, so that chains of order form among them.
    fn thread(&mut self) -> usize {
        self.below(4) * BLOCK + [0, 1, 2, 33][self.below(4)]
    }

    /// Gives threads a step that passes on what they have done, and returns what they know between them.
    fn release(&mut self, threads: &[usize], step: Step) -> Clock {
        let mut known = [0; THREADS];
        for &thread in threads {
            self.steps[thread].push(step);
            learn(&mut known, &self.clocks[thread]);
            self.clocks[thread][thread] += 1;
        }
        known
    }

    fn meet(&mut self, threads: &[usize], step: Step) {
        let known = self.release(threads, step);
        threads
            .iter()
            .for_each(|&thread| learn(&mut self.clocks[thread], &known));
    }

    fn meet_lanes(&mut self, thread: usize) {
        let (first, mask) = match thread % BLOCK {
            33 => (thread - 1, 3),
            lane => (thread - lane, [3, 5, 6, 7, u32::MAX][self.below(5)]),
        };
        let lanes = (0..32).filter(|lane| mask >> lane & 1 != 0);
        self.meet(
            &Vec::from_iter(lanes.map(|lane| first + lane)),
            [LANES, mask],
        );
    }

    fn synchronise(&mut self) {
        let thread = self.thread();
        let group = |size: usize| Vec::from_iter((thread / size * size..).take(size));
        match self.below(16) {
            0..5 => self.meet_lanes(thread),
            5..8 => self.meet(&group(BLOCK), [SYNC, 0]),
            8 => self.meet(&group(2 * BLOCK), [SYNC, 1]),
            9 if self.below(3) == 0 => self.meet(&group(THREADS), [SYNC, 2]),
            10 => {
                let (cluster, mut known) = (group(2 * BLOCK), [0; THREADS]);
                for &member in &cluster {
                    learn(&mut known, &self.release(&[member], [ARRIVE, 0]));
                    if member == thread {
                        self.access(thread, false);
                        self.meet_lanes(thread);
                    }
                }
                for member in cluster {
                    self.steps[member].push([WAIT, 0]);
                    learn(&mut self.clocks[member], &known);
                }
            }
            _ => {
                let (known, other) = (self.release(&[thread], [SIGNAL, self.flags]), self.thread());
                self.steps[other].push([POLL, self.flags]);
                learn(&mut self.clocks[other], &known);
                self.flags += 1;
            }
        }
    }

    /// Adds a random access if whether it races is as wanted, and says whether it did.
    fn access(&mut self, thread: usize, should_race: bool) -> bool {
        let step @ [operation, cell] = [[READ, WRITE][self.below(2)], self.below(CELLS) as u32];
        let clock = &self.clocks[thread];
        let races = self
            .accesses
            .iter()
            .any(|&(other, time, [earlier, place])| {
                place == cell && (operation == WRITE || earlier == WRITE) && time > clock[other]
            });
        if races == should_race {
            self.accesses.push((thread, clock[thread], step));
            self.steps[thread].push(step);
        }
        races == should_race
    }

    fn run(&self) -> Result<(), ptxlink_device::Error> {
        let len = self.steps.iter().map(Vec::len).max().unwrap();
        let padded = |steps: &Vec<Step>| [steps, &vec![[0, 0]; len - steps.len()][..]].concat();
        let steps = Vec::from_iter(self.steps.iter().flat_map(padded));
        interpret::emulate(
            Grid::new(4, BLOCK as u32).cluster(2),
            &steps,
            &mut [0; CELLS],
            &mut vec![0; self.flags as usize],
        )
    }
}

fn learn(clock: &mut Clock, other: &Clock) {
    for thread in 0..THREADS {
        clock[thread] = clock[thread].max(other[thread]);
    }
}

#[test]
fn races_are_those_that_vector_clocks_find() {
    let (mut added, mut found) = (0, 0);
    let seeds = std::env::var("PTXLINK_TEST_PROGRAMS").map_or(100, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let clock = |thread| std::array::from_fn(|other| (other == thread).into());
        let clocks = (0..THREADS).map(clock).collect();
        let mut program = Program {
            random: seed,
            steps: vec![Vec::new(); THREADS],
            clocks,
            accesses: Vec::new(),
            flags: 0,
        };
        for _ in 0..40 {
            program.synchronise();
            for _ in 0..4 {
                let thread = program.thread();
                program.access(thread, false);
            }
        }
        program
            .run()
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        let mut race = || {
            let thread = program.thread();
            program.access(thread, true)
        };
        if (0..20).any(|_| race()) {
            added += 1;
            found += program
                .run()
                .is_err_and(|error| error.kind() == ErrorKind::DataRace)
                as u64;
        }
    }
    // A place remembers only two of its reads, so a race with a third can be missed.
    println!("found {found} of {added} races");
    assert!(added > seeds / 2 && found * 100 >= added * 95);
}
