//! Whether Baton answers by itself, or only drafts.

use serde::Deserialize;

use super::Settings;
use crate::domain::Speaker;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Live,
    /// Each reply waits for staff as a draft, and each write as an approval.
    Draft,
}

impl Settings {
    /// A procedure's mode counts before its specialist's, and that before the desk's.
    pub fn is_in_draft_mode(&self, speaker: &Speaker) -> bool {
        let of_procedure = speaker.procedure.as_ref().and_then(|name| self.procedures.get(name)?.mode);
        let of_specialist = || self.specialists.get(&speaker.specialist)?.mode;
        let otherwise = if speaker.works_for_a_drafter { Mode::Draft } else { self.desk.mode };
        of_procedure.or_else(of_specialist).unwrap_or(otherwise) == Mode::Draft
    }

    pub(super) fn go_live(&mut self) {
        self.desk.mode = Mode::Live;
        self.specialists.values_mut().for_each(|specialist| specialist.mode = None);
        self.procedures.values_mut().for_each(|procedure| procedure.mode = None);
    }
}
