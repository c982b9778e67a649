//! How far the folder has been read, and which mails are old.
//!
//! The `\Seen` flag cannot tell that: staff may open a mail before Baton has. The position only saves work and keeps
//! old mail out. What makes a mail count once is its receipt, which is stored with the message.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::imap::{FetchedMail, Folder};
use crate::domain::Time;

/// It covers time zones, since IMAP searches by the day, and a mail's time on its way.
const MARGIN: Duration = Duration::from_hours(48);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    host: String,
    uid_validity: u32,
    pub next_uid: u32,
    first_connected_at: Time,
    /// Of the mails that have been taken.
    latest_arrival: Time,
    renumbered: Option<Renumbering>,
}

/// The folder's mails got new UIDs, as they do when it is restored, or moved to another server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Renumbering {
    /// The mails below this UID were there when that was found, and may have been taken before.
    first_new_uid: u32,
    /// As it stood then.
    latest_arrival: Time,
}

impl Position {
    /// All that the folder holds is old.
    pub fn at_first_connection(host: &str, folder: &Folder, now: Time) -> Position {
        Position {
            host: host.to_owned(),
            uid_validity: folder.uid_validity,
            next_uid: folder.next_uid,
            first_connected_at: now,
            latest_arrival: now,
            renumbered: None,
        }
    }

    /// Starts again from the first mail if the UIDs are no longer those that were read. Tells whether it did.
    pub fn follow(&mut self, host: &str, folder: &Folder) -> bool {
        if self.host == host && self.uid_validity == folder.uid_validity {
            return false;
        }
        self.host = host.to_owned();
        self.uid_validity = folder.uid_validity;
        self.next_uid = 1;
        self.renumbered = Some(Renumbering { first_new_uid: folder.next_uid, latest_arrival: self.latest_arrival });
        true
    }

    /// No mail that arrived before this is new.
    pub fn earliest_arrival(&self) -> Time {
        self.renumbered.map_or(self.first_connected_at, |then| then.latest_arrival).minus(MARGIN)
    }

    /// Whether a mail is from before the first connection, or was taken under its former UID. `written_at` is its
    /// `Date`, which survives a restore that gives every mail a new time of arrival. The sender's clock may be wrong,
    /// so it counts only for a mail that looks restored.
    pub fn is_old(&self, uid: u32, mail: &FetchedMail, written_at: Option<Time>) -> bool {
        let renumbered = self.renumbered.filter(|then| uid < then.first_new_uid);
        let arrived_earlier = renumbered.is_some_and(|then| {
            mail.arrived_at <= self.first_connected_at
                || mail.arrived_at < then.latest_arrival
                || (mail.arrived_at == then.latest_arrival && mail.is_seen)
        });
        let is_written_earlier =
            written_at.is_some_and(|at| at <= self.first_connected_at.max(self.earliest_arrival()));
        arrived_earlier || (is_written_earlier && (renumbered.is_some() || mail.is_seen))
    }

    pub fn pass(&mut self, uid: u32) {
        self.next_uid = uid.saturating_add(1);
    }

    pub fn note_arrival(&mut self, at: Time, now: Time) {
        self.latest_arrival = self.latest_arrival.max(at.min(now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400_000;

    fn mail(arrived_on: i64, is_seen: bool) -> FetchedMail {
        FetchedMail { raw: Vec::new(), is_cut: false, arrived_at: Time(arrived_on * DAY), is_seen, is_answered: false }
    }

    /// It first connected on day 10, and took its last mail on day 20.
    fn position() -> Position {
        let mut position = Position::at_first_connection("a", &Folder { uid_validity: 1, next_uid: 5 }, Time(10 * DAY));
        position.note_arrival(Time(20 * DAY), Time(21 * DAY));
        position
    }

    #[test]
    fn a_new_mail_is_taken_though_it_was_opened_or_its_senders_clock_is_wrong() {
        assert!(!position().is_old(9, &mail(21, true), Some(Time(21 * DAY))));
        assert!(!position().is_old(9, &mail(21, false), Some(Time(0))));
        assert!(position().is_old(9, &mail(21, true), Some(Time(0))));
    }

    #[test]
    fn after_a_renumbering_only_what_came_since_the_last_mail_is_new() {
        for (host, uid_validity) in [("a", 2), ("b", 1)] {
            let mut position = position();
            assert!(!position.follow("a", &Folder { uid_validity: 1, next_uid: 9 }));
            assert!(position.follow(host, &Folder { uid_validity, next_uid: 9 }));
            assert_eq!(position.next_uid, 1);
            let is_old = |arrived_on, is_seen, written_on: i64| {
                position.is_old(3, &mail(arrived_on, is_seen), Some(Time(written_on * DAY)))
            };
            assert!(is_old(19, false, 19) && is_old(20, true, 20));
            assert!(!is_old(21, false, 21) && !is_old(20, false, 20));
            // A restore has given these a new time of arrival.
            assert!(is_old(22, false, 3) && is_old(22, false, 15));
        }
    }
}
