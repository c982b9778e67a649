//! Gives triage the corrections and reviews that it had at a moment of the past.

use std::{collections::VecDeque, sync::Arc};

use tokio::sync::{RwLock, RwLockReadGuard};

use crate::{
    domain::{Correction, Review, Time},
    triage::{Lessons, Triage},
};

/// Conversations go back and forth in time, and fitting triage again is slow.
const FITS_KEPT: usize = 32;

pub struct Rulings {
    triage: Arc<Triage>,
    corrections: Vec<Correction>,
    reviews: Vec<Review>,
    /// When each was made, in order.
    times: Vec<Time>,
    fits: RwLock<Fits>,
}

/// Each goes by how many of the rulings it has learned.
#[derive(Default)]
pub struct Fits {
    present: usize,
    kept: VecDeque<(usize, Lessons)>,
}

impl Rulings {
    pub fn new(triage: Arc<Triage>, corrections: Vec<Correction>, reviews: Vec<Review>) -> Rulings {
        let of_corrections = corrections.iter().map(|correction| correction.created_at);
        let mut times: Vec<Time> = of_corrections.chain(reviews.iter().map(|review| review.created_at)).collect();
        times.sort();
        Rulings { triage, corrections, reviews, times, fits: RwLock::default() }
    }

    pub fn count_before(&self, time: Time) -> usize {
        self.times.partition_point(|made| *made < time)
    }

    /// Triage stays as it was then for as long as the guard is held.
    pub async fn as_of(&self, time: Time) -> anyhow::Result<RwLockReadGuard<'_, Fits>> {
        let wanted = self.count_before(time);
        let fits = self.fits.read().await;
        if fits.present == wanted {
            return Ok(fits);
        }
        drop(fits);
        let mut fits = self.fits.write().await;
        if let Some((_, lessons)) = fits.kept.iter().find(|(count, _)| *count == wanted) {
            self.triage.recall(lessons.clone()).await;
        } else {
            let corrections = self.corrections.iter().filter(|correction| correction.created_at < time);
            let reviews = self.reviews.iter().filter(|review| review.created_at < time);
            self.triage.learn(corrections.cloned().collect(), reviews.cloned().collect()).await?;
            fits.kept.truncate(FITS_KEPT - 1);
            fits.kept.push_front((wanted, self.triage.lessons().await));
        }
        fits.present = wanted;
        Ok(fits.downgrade())
    }
}
