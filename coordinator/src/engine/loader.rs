//! Does the store's slow work on a thread of its own, so that a large sweep never holds up other sweeps' agents.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tokio::sync::Notify;

use crate::store::Store;

type LoadTask<T> = Box<dyn FnOnce(&mut Store) -> T + Send>;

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
                tasks.iter().try_for_each(|task| results.send(task(&mut store)).map(|()| finished.notify_one()).ok())
            };
            let thread =
                std::thread::Builder::new().name("loader".into()).spawn(run).context("cannot start a thread")?;
            loader.thread = Some((sender, thread));
        }
        Ok(loader)
    }

    pub fn start(&mut self, own_store: &mut Store, task: impl FnOnce(&mut Store) -> T + Send + 'static) {
        // Both receivers last as long as the loader does.
        let _ = match &self.thread {
            Some((sender, _)) => sender.send(Box::new(task)).ok(),
            None => self.results.0.send(task(own_store)).ok(),
        };
        self.outstanding += 1;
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
