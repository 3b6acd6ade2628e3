//! Does the store's slow work on a thread of its own, so that a large sweep never holds up other sweeps' agents.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tokio::sync::Notify;

use crate::store::Store;

type LoadTask<T> = Box<dyn FnOnce(&mut Store) -> Option<T> + Send>;

type LoaderThread<T> = (mpsc::Sender<LoadTask<T>>, JoinHandle<Option<()>>);

pub struct Loader<T> {
    /// `None` for a store in memory, which has no second connection. Its tasks run on the calling thread.
    thread: Option<LoaderThread<T>>,
    results: (mpsc::Sender<T>, mpsc::Receiver<T>),
    outstanding: usize,
    finished: Arc<Notify>,
}

impl<T: Send + 'static> Loader<T> {
    pub fn new(store: &Store) -> Result<Self> {
        let mut loader = Self { thread: None, results: mpsc::channel(), outstanding: 0, finished: Arc::default() };
        if let Some(mut store) = store.reopen()? {
            let (sender, tasks) = mpsc::channel::<LoadTask<T>>();
            let (results, finished) = (loader.results.0.clone(), loader.finished.clone());
            let run = move || {
                let mut answers = tasks.iter().filter_map(|task| task(&mut store));
                answers.try_for_each(|answer| results.send(answer).map(|()| finished.notify_one()).ok())
            };
            let thread =
                std::thread::Builder::new().name("loader".into()).spawn(run).context("cannot start a thread")?;
            loader.thread = Some((sender, thread));
        }
        Ok(loader)
    }

    pub fn start(&mut self, own_store: &mut Store, task: impl FnOnce(&mut Store) -> T + Send + 'static) {
        self.send(own_store, Box::new(|store| Some(task(store))));
        self.outstanding += 1;
    }

    /// Starts a task that nothing waits for.
    pub fn start_chore(&mut self, own_store: &mut Store, chore: impl FnOnce(&mut Store) + Send + 'static) {
        let task = |store: &mut Store| {
            chore(store);
            None
        };
        self.send(own_store, Box::new(task));
    }

    fn send(&self, own_store: &mut Store, task: LoadTask<T>) {
        // Both receivers last as long as the loader does.
        let _ = match &self.thread {
            Some((sender, _)) => sender.send(task).ok(),
            None => task(own_store).and_then(|answer| self.results.0.send(answer).ok()),
        };
    }

    /// Returns a task's result if one is ready.
    pub fn poll(&mut self) -> Option<T> {
        self.results.1.try_recv().ok().inspect(|_| self.outstanding -= 1)
    }

    /// Blocks until a task ends. Returns `None` if none is outstanding.
    pub fn wait(&mut self) -> Option<T> {
        self.outstanding = self.outstanding.checked_sub(1)?;
        self.results.1.recv().ok()
    }

    /// Returns once `poll` may have something new.
    pub async fn finished(&self) {
        self.finished.notified().await;
    }
}

impl<T> Drop for Loader<T> {
    /// Waits for the thread to close its connection. SQLite merges its write-ahead log into the database file only when
    /// the last connection closes, and a user may copy that file alone.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
