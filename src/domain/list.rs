/// Drops the oldest items, which are first, until at most `most` are left.
pub fn keep_last<T>(items: &mut Vec<T>, most: usize) {
    items.drain(..items.len().saturating_sub(most));
}
