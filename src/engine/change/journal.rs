//! The journal, from which a specialist's next step is worked out.

use super::Change;
use crate::domain::{Entry, Item};

impl Change<'_> {
    /// Adds to the run of the `consulted` specialist, or else to the owner's.
    pub fn append_to_journal(&mut self, consulted: Option<&str>, item: Item) {
        if matches!(item, Item::Thought(_) | Item::Result(_)) {
            self.count_case_step();
            self.count_turn_step();
        }
        let number = self.state.journal_length;
        self.records.journal.push(Entry { number, consulted: consulted.map(str::to_owned), item });
        self.state.journal_length += 1;
        self.note_progress();
    }
}
