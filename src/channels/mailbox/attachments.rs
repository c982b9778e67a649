//! Keeps a mail's files for staff.

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    domain::{AttachedFile, Happened, MessageId},
    engine::Change,
    intake::File,
};

const MOST_FILES_KEPT: usize = 20;
const MOST_FILES_LISTED: usize = 50;

/// A file, ready to be stored.
pub struct Attachment {
    name: String,
    bytes: usize,
    /// `None` for one that is not to be kept.
    base64: Option<String>,
}

/// The last file of a mail that `is_cut` has lost its end.
pub fn encode(files: Vec<File>, is_cut: bool) -> Vec<Attachment> {
    let kept = files.len().saturating_sub(usize::from(is_cut)).min(MOST_FILES_KEPT);
    let encoded = files.into_iter().take(MOST_FILES_LISTED).enumerate().map(|(index, File { name, content })| {
        Attachment { name, bytes: content.len(), base64: (index < kept).then(|| BASE64_STANDARD.encode(content)) }
    });
    encoded.collect()
}

/// Files may fill half of a case, so that they never keep the customer's words out.
pub fn store(change: &mut Change<'_>, message_id: &MessageId, attachments: &[Attachment]) {
    if attachments.is_empty() {
        return;
    }
    let mut room = (change.settings().limits.case_bytes() / 2).saturating_sub(change.state().case.stored_bytes);
    let mut files = Vec::new();
    for Attachment { name, bytes, base64 } in attachments {
        let kept = base64.as_ref().filter(|content| content.len() <= room);
        room -= kept.map_or(0, String::len);
        let artifact_id = kept.map(|content| change.store_artifact("attachment", content.clone()).id);
        files.push(AttachedFile { name: name.clone(), bytes: *bytes, artifact_id });
    }
    change.emit(Happened::FilesAttached { message_id: message_id.clone(), files });
}
