//! Starts a step before it is known what the step will be given, on the guess that this is what it got last time.

use std::{panic, thread};

/// Runs `first`, and then `second` on what `needs` finds in the result, if it finds anything.
///
/// With a guess, `second` starts at once, beside `first`. A wrong guess costs only time: that run's
/// result is dropped, and it has ended before the next begins.
pub(crate) fn run<F, K: PartialEq + Sync, S: Send>(
    guess: Option<&K>,
    first: impl FnOnce() -> F,
    needs: impl FnOnce(&F) -> Option<K>,
    second: impl Fn(&K) -> S + Sync,
) -> (F, Option<(K, S)>) {
    let (found, early) = thread::scope(|scope| {
        let early = guess.map(|guess| scope.spawn(|| second(guess)));
        let found = first();
        let early = early.map(|run| run.join().unwrap_or_else(|e| panic::resume_unwind(e)));
        (found, early)
    });
    let result = needs(&found).map(|needed| {
        let early = early.filter(|_| guess == Some(&needed));
        let result = early.unwrap_or_else(|| second(&needed));
        (needed, result)
    });
    (found, result)
}

#[cfg(test)]
mod tests {
    use std::sync::{Mutex, mpsc};
    use std::time::Duration;

    #[test]
    fn only_a_right_guess_counts() {
        for (guess, needed, runs) in [
            (None, Some(1), &[1][..]),
            (Some(1), Some(1), &[1]),
            (Some(2), Some(1), &[2, 1]),
            (Some(2), None, &[2]),
        ] {
            let seen = Mutex::new(Vec::new());
            let second = |&n: &u8| {
                seen.lock().unwrap().push(n);
                10 * n
            };
            let (_, result) = super::run(guess.as_ref(), || needed, |&found| found, second);
            assert_eq!(result, needed.map(|n| (n, 10 * n)));
            assert_eq!(*seen.lock().unwrap(), runs);
        }
    }

    #[test]
    fn a_guess_waits_for_nothing() {
        let (start, started) = mpsc::channel();
        let first = || started.recv_timeout(Duration::from_secs(60));
        let (found, _) = super::run(Some(&()), first, |_| None, |()| start.send(()));
        assert!(found.is_ok());
    }
}
