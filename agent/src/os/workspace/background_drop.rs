//! Keeps a slow drop off the agent's one thread.

/// Drops what it holds on another thread, since a large folder takes long to remove.
#[derive(Debug)]
pub struct DropInBackground<T: Send + 'static>(Option<T>);

impl<T: Send> DropInBackground<T> {
    pub fn to_drop(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> Drop for DropInBackground<T> {
    fn drop(&mut self) {
        // With no runtime, or one that is stopping, the value is dropped on this thread.
        if let (Some(value), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
