//! Works on a list of items on several threads, and hands the results over in order.

use std::sync::Mutex;
use std::sync::mpsc::{channel, sync_channel};
use std::thread;

/// How many results each worker may have waiting. Results are handed over in order, so while one
/// worker is busy with a long track, the others can finish only this many tracks each.
const RESULTS_AHEAD: usize = 8;

/// Gives `consume` the results for the indices `0..count`, in order.
///
/// `start` is called once on each of `jobs` threads, and gives the function that makes one result.
/// If a worker panics, so does this function, once `consume` has returned.
pub fn map_in_order<T: Send, F: FnMut(usize) -> T, R>(
    count: usize,
    jobs: usize,
    start: impl Fn() -> F + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = T>) -> R,
) -> R {
    let indices = Mutex::new(0..count);
    thread::scope(|scope| {
        // A worker sends its number on `turns` as it takes an index, so `order` says whose result
        // is the next.
        let (turns, order) = channel();
        let (start, indices, mut queues) = (&start, &indices, Vec::new());
        let workers = if jobs > 1 { jobs.min(count) } else { 0 };
        for worker in 0..workers {
            let ((queue, results), turns) = (sync_channel(RESULTS_AHEAD), turns.clone());
            let take_index = move || {
                let mut indices = indices.lock().ok()?;
                let index = indices.next()?;
                turns.send(worker).ok()?;
                Some(index)
            };
            let work = move || {
                _ = std::iter::from_fn(take_index)
                    .map(start())
                    .try_for_each(|result| queue.send(result));
            };
            // If the system refuses another thread, those that have started do all the work.
            if thread::Builder::new().name("writer".into()).spawn_scoped(scope, work).is_err() {
                break;
            }
            queues.push(results);
        }
        drop(turns);
        if queues.is_empty() {
            return consume(&mut (0..count).map(start()));
        }
        consume(&mut order.iter().map_while(|worker: usize| queues[worker].recv().ok()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_on_any_number_of_threads() {
        for jobs in 1..5 {
            let squares =
                map_in_order(100, jobs, || |index| index * index, |all| all.collect::<Vec<_>>());
            assert_eq!(squares, (0..100).map(|index| index * index).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_consumer_that_stops_early_stops_the_workers() {
        assert_eq!(map_in_order(usize::MAX, 3, || |index| index, |all| all.nth(7)), Some(7));
    }

    #[test]
    #[should_panic(expected = "a scoped thread panicked")]
    fn a_panic_in_a_worker_does_not_pass_for_the_end() {
        map_in_order(100, 3, || |index| assert_ne!(index, 50), |all| all.count());
    }
}
