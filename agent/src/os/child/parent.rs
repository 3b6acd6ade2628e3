//! A child's end of the socket.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{self, Signal};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::{body_for, frame};

pub struct Parent {
    socket: UnixStream,
    frames: mpsc::Receiver<Vec<u8>>,
}

impl Parent {
    /// A thread watches the socket, and kills this process group when the parent goes, even if a kernel hangs.
    pub fn connect() -> io::Result<Self> {
        Self::connect_with(|| process::kill_process_group(process::getpid(), Signal::KILL).unwrap_or(()))
    }

    pub fn connect_with(when_gone: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.peer_addr()?;
        let (mut reader, (sender, frames)) = (socket.try_clone()?, mpsc::channel());
        let mut read = move || -> io::Result<Vec<u8>> {
            let mut header = [0; 4];
            reader.read_exact(&mut header)?;
            let mut body = body_for(header)?;
            reader.read_exact(&mut body).map(|()| body)
        };
        std::thread::Builder::new().spawn(move || {
            while read().is_ok_and(|body| sender.send(body).is_ok()) {}
            when_gone();
        })?;
        Ok(Self { socket, frames })
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<T> {
        postcard::from_bytes(&self.frames.recv().map_err(io::Error::other)?).map_err(io::Error::other)
    }

    /// Whether the parent sends a message or disconnects within `time`. The message is discarded.
    pub fn sends_within(&self, time: Duration) -> bool {
        self.frames.recv_timeout(time) != Err(mpsc::RecvTimeoutError::Timeout)
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        (&self.socket).write_all(&frame(message)?)
    }
}
