//! Kernel ridge regression over embeddings and word features.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use faer::{
    Accum, Mat, MatRef, Par,
    dyn_stack::{MemBuffer, MemStack},
    linalg::{
        cholesky::llt,
        matmul::triangular::{self, BlockStructure},
        triangular_inverse::invert_lower_triangular,
    },
};
use indicatif::ProgressBar;

use super::{
    example::Example,
    words::{Features, Index},
};
use crate::embed::{Memo, progress_bar, strip_noise, transposed_product};

const SHARPNESS: f32 = 2.0;
const WORDS_WEIGHT: f32 = 0.2;
const RIDGE: f32 = 0.1;
/// A person's ruling is followed more closely than an example.
const RULING_RIDGE: f32 = 0.03;
/// How many examples, the last ones, are also predicted from all the others.
const MOST_HELD_OUT: usize = 1_500;
/// From these sizes on, a fit is worth keeping on disk, and worth showing.
const KEPT_FROM: usize = 200;
const SHOWN_FROM: usize = 2_500;
/// Part of the cache's key, so that a kept fit never outlives the code that made it.
const RECIPE: [&str; 2] = [include_str!("ridge.rs"), include_str!("words.rs")];

pub(super) struct Ridge {
    pub examples: Vec<Arc<Example>>,
    pub index: Index,
    /// A column for each example; no rows without an encoder.
    embeddings: Mat<f32>,
    /// A row for each example, a column for each class.
    weights: Mat<f32>,
}

/// How like a text each example is.
pub(super) struct Likeness {
    /// The cosine of the embeddings, or of the word features where there is no encoder.
    pub meaning: Vec<f32>,
    pub words: Vec<f32>,
}

/// The last examples, a row each, as all the others see them. There is a column for each class.
pub(super) struct LeftOut {
    pub scores: Mat<f32>,
    /// The likeness of the class's nearest example.
    pub nearest: Mat<f32>,
}

impl Ridge {
    pub fn fit(examples: Vec<Arc<Example>>, targets: &Mat<f32>) -> Result<(Ridge, LeftOut)> {
        let (count, classes) = targets.shape();
        let width = examples.first().map_or(0, |example| example.embedding.len());
        let mut embeddings = Mat::zeros(width, count);
        for (at, example) in examples.iter().enumerate() {
            embeddings.col_as_slice_mut(at).copy_from_slice(&example.embedding);
        }
        let index = Index::of(examples.iter().map(|example| example.text.as_str()));
        let mut ridge = Ridge { examples, index, embeddings, weights: Mat::new() };

        let held = count.min(MOST_HELD_OUT);
        let rows = count + 2 * held;
        let memo = ridge.memo(targets);
        let solution = match memo.as_ref().and_then(Memo::read).filter(|numbers| numbers.len() == rows * classes) {
            Some(numbers) => MatRef::from_column_major_slice(&numbers, rows, classes).to_owned(),
            None => {
                let solution = ridge.solve(targets)?;
                if let Some(memo) = memo {
                    memo.write(&(0..classes).map(|class| solution.col_as_slice(class)).collect::<Vec<_>>().concat());
                }
                solution
            }
        };
        ridge.weights = solution.subrows(0, count).to_owned();
        let [scores, nearest] = [count, count + held].map(|first| solution.subrows(first, held).to_owned());
        Ok((ridge, LeftOut { scores, nearest }))
    }

    pub fn has_embeddings(&self) -> bool {
        self.embeddings.nrows() > 0
    }

    pub fn likeness(&self, features: &Features, embedding: &[f32]) -> Likeness {
        let words = self.index.similarities(features, 0);
        if !self.has_embeddings() {
            return Likeness { meaning: words.clone(), words };
        }
        Likeness { meaning: transposed_product(&self.embeddings, embedding), words }
    }

    /// Near 1 for the class of a text that is like its examples, and near 0 for the others.
    pub fn scores(&self, likeness: &Likeness) -> Vec<f32> {
        let embedded = self.has_embeddings();
        let row =
            likeness.meaning.iter().zip(&likeness.words).map(|(meaning, words)| kernel(embedded, *meaning, *words));
        transposed_product(&self.weights, &row.collect::<Vec<_>>())
    }

    /// The weights, and under them the two parts of `LeftOut`.
    fn solve(&self, targets: &Mat<f32>) -> Result<Mat<f32>> {
        let (count, classes) = targets.shape();
        let bar = if count < SHOWN_FROM {
            ProgressBar::hidden()
        } else {
            tracing::info!("fitting triage to {count} examples");
            let bar = progress_bar(format!("Fitting {count} examples"), 2 * count as u64, "{elapsed}");
            bar.enable_steady_tick(Duration::from_secs(1));
            bar
        };
        let held = count.min(MOST_HELD_OUT);
        let first = count - held;
        let mut nearest = vec![0.0; held * classes];
        let mut factor = self.gram_matrix(first, &mut nearest, &bar);
        let mut memory =
            MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f32>(count, Par::Seq, Default::default()));
        let stack = MemStack::new(&mut memory);
        llt::factor::cholesky_in_place(factor.as_mut(), Default::default(), Par::Seq, stack, Default::default())
            .map_err(|error| anyhow!("cannot fit the examples: {error}"))?;
        let mut weights = targets.clone();
        llt::solve::solve_in_place(factor.as_ref(), weights.as_mut(), Par::Seq, stack);

        // Leaving an example out moves its score by its weight over its entry on the inverse's diagonal.
        // For the last examples, that entry needs only the factor's last corner.
        let mut inverse = Mat::<f32>::zeros(held, held);
        invert_lower_triangular(inverse.as_mut(), factor.submatrix(first, first, held, held), Par::Seq);
        let diagonal: Vec<f32> =
            (0..held).map(|at| inverse.col_as_slice(at)[at..].iter().map(|x| x * x).sum()).collect();
        Ok(Mat::from_fn(count + 2 * held, classes, |row, class| match row.checked_sub(count) {
            None => weights[(row, class)],
            Some(at) if at >= held => nearest[(at - held) * classes + class],
            Some(at) => targets[(first + at, class)] - weights[(first + at, class)] / diagonal[at],
        }))
    }

    /// Fills only the lower triangle. On the way it fills `nearest`, with a row for each example from `first` on.
    fn gram_matrix(&self, first: usize, nearest: &mut [f32], bar: &ProgressBar) -> Mat<f32> {
        let count = self.examples.len();
        let class_of: Vec<usize> = self.examples.iter().map(|example| example.class).collect();
        let (classes, embedded) = (nearest.len() / (count - first).max(1), self.has_embeddings());
        let mut note = |row: usize, class: usize, likeness: f32| {
            let most = &mut nearest[(row - first) * classes + class];
            *most = most.max(likeness);
        };
        let mut gram = Mat::<f32>::zeros(count, count);
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let (left, right) = (self.embeddings.transpose(), self.embeddings.as_ref());
        triangular::matmul(gram.as_mut(), lower, Accum::Add, left, whole, right, whole, 1.0, Par::Seq);
        for (at, example) in self.examples.iter().enumerate() {
            let words = self.index.similarities(&Features::of(&example.text), at);
            let column = gram.col_as_slice_mut(at);
            for other in at..count {
                let meaning = if embedded { column[other] } else { words[other] };
                column[other] = kernel(embedded, meaning, words[other]);
                if other > at && other >= first {
                    note(other, example.class, meaning);
                }
                if other > at && at >= first {
                    note(at, class_of[other], meaning);
                }
            }
            column[at] += if example.is_a_ruling() { RULING_RIDGE } else { RIDGE };
            bar.inc(1);
        }
        gram
    }

    /// No fit with a ruling in it is kept on disk, where an erasure would not reach it.
    fn memo(&self, targets: &Mat<f32>) -> Option<Memo> {
        let has_rulings = self.examples.iter().any(|example| example.is_a_ruling());
        if self.examples.len() < KEPT_FROM || has_rulings {
            return None;
        }
        let bytes = |numbers: &[f32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>();
        let examples = self
            .examples
            .iter()
            .flat_map(|example| [strip_noise(&example.text).as_bytes().to_vec(), bytes(&example.embedding)]);
        let targets = (0..targets.ncols()).map(|class| bytes(targets.col_as_slice(class)));
        Some(Memo::of(RECIPE.map(Vec::from).into_iter().chain(examples).chain(targets)))
    }
}

fn kernel(embedded: bool, meaning: f32, words: f32) -> f32 {
    if embedded { (SHARPNESS * (meaning - 1.0)).exp() + WORDS_WEIGHT * words } else { words }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::example::Origin;

    #[test]
    fn a_held_out_score_is_what_a_fit_without_that_example_gives() {
        let example = |at: usize| {
            let angle = at as f32 * 0.4;
            let embedding = [angle.cos(), angle.sin()].into();
            Arc::new(Example { text: String::new(), embedding, class: at % 2, origin: Origin::Example })
        };
        let fit = |count| {
            let targets = Mat::from_fn(count, 2, |at, class| f32::from(at % 2 == class));
            Ridge::fit((0..count).map(example).collect(), &targets).unwrap()
        };
        let ((_, LeftOut { scores: held_out, nearest }), (without_last, _)) = (fit(7), fit(6));
        let scores = without_last.scores(&without_last.likeness(&Features::of(""), &example(6).embedding));
        assert!((0..2).all(|class| (held_out[(6, class)] - scores[class]).abs() < 1e-4), "{held_out:?} {scores:?}");
        assert!((nearest[(6, 0)] - 0.8_f32.cos()).abs() < 1e-5 && (nearest[(0, 1)] - 0.4_f32.cos()).abs() < 1e-5);
    }
}
