//! A link to the database that a test can break, and that counts what is sent over it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

use crate::{
    harness::{Baton, Site},
    mock::Mock,
};

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Up,
    /// Connections are closed, as by a restart.
    Cut,
    /// Open connections go silent for good, as when the database's machine vanishes. New ones work.
    Moved,
    /// Open connections work, and new ones are refused.
    Full,
}

pub struct Link {
    state: watch::Sender<State>,
    requests: Arc<AtomicUsize>,
    /// The same folder and database, not through the link.
    pub direct: Site,
}

impl Link {
    pub fn set(&self, state: State) {
        self.state.send_replace(state);
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

pub async fn behind_a_link(mock: &Mock) -> (Baton, Link) {
    let mut site = Site::new().await;
    site.write("baton.toml", &mock.config(""));
    let link = Link { state: watch::Sender::new(State::Up), requests: Arc::default(), direct: site.clone() };
    let mut url = url::Url::parse(&site.database).unwrap();
    let database = url.socket_addrs(|| Some(5432)).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    site.database = url.into();
    let (state, requests) = (link.state.subscribe(), link.requests.clone());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let (mut state, database, requests) = (state.clone(), database.clone(), requests.clone());
            if matches!(*state.borrow_and_update(), State::Cut | State::Full) {
                continue;
            }
            tokio::spawn(async move {
                let mut far = TcpStream::connect(&database[..]).await.unwrap();
                tokio::select! {
                    _ = relay(&mut near, &mut far, &requests) => return,
                    () = until_broken(&mut state) => drop(far),
                }
                if *state.borrow() == State::Moved {
                    std::future::pending().await
                }
            });
        }
    });
    (site.serve().await, link)
}

async fn until_broken(state: &mut watch::Receiver<State>) {
    while state.changed().await.is_ok() && !matches!(*state.borrow(), State::Cut | State::Moved) {}
}

async fn relay(near: &mut TcpStream, far: &mut TcpStream, requests: &AtomicUsize) -> std::io::Result<u64> {
    let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
    let forward = async {
        let mut bytes = vec![0; 1 << 16];
        while let length @ 1.. = from_near.read(&mut bytes).await? {
            requests.fetch_add(1, Ordering::Relaxed);
            to_far.write_all(&bytes[..length]).await?;
        }
        Ok(0)
    };
    tokio::select! {
        ended = forward => ended,
        ended = tokio::io::copy(&mut from_far, &mut to_near) => ended,
    }
}
