//! What staff have told the customer in this case, and what Baton has left for them to tell.

use super::Change;
use crate::{
    domain::{UnsentNotice, clip_middle, keep_last},
    understanding,
};

const REMEMBERED_REPLIES: usize = 3;
const REMEMBERED_REPLY_BYTES: usize = 1_000;
const REMEMBERED_VALUES: usize = 20;
const LONGEST_VALUE_BYTES: usize = 256;
const MOST_UNSENT_NOTICES: usize = 10;

impl Change<'_> {
    pub fn note_staff_reply(&mut self, reply: &str) {
        let text = clip_middle(reply, REMEMBERED_REPLY_BYTES);
        let in_reply = understanding::details(self.settings(), &text, self.now().date());
        let of_request = self.state().unfinished_request().into_iter().flat_map(|request| &request.details);
        let of_open_requests = self.state().open_requests.iter().flat_map(|request| &request.extracted_info);
        let firm = of_request.chain(of_open_requests).chain(&in_reply).filter_map(|(detail, value)| {
            let text =
                value.as_str().filter(|text| understanding::is_firm(value) && text.len() <= LONGEST_VALUE_BYTES)?;
            Some((detail.clone(), text.to_owned()))
        });
        let firm: Vec<_> = firm.collect();

        let route = self.state().case.route().cloned();
        let now = self.now();
        let staff = &mut self.state.case.staff;
        staff.replied_at = Some(now);
        staff.sent_notice = None;
        staff.route = route;
        staff.unsent_notices.retain(|notice| notice.is_done && !reply.contains(&notice.text));
        staff.replies.push(text);
        keep_last(&mut staff.replies, REMEMBERED_REPLIES);
        for value in firm {
            staff.values.retain(|known| *known != value);
            staff.values.push(value);
        }
        keep_last(&mut staff.values, REMEMBERED_VALUES);
    }

    pub(super) fn keep_unsent(&mut self, notice: UnsentNotice) {
        let unsent = &mut self.state.case.staff.unsent_notices;
        unsent.push(notice);
        keep_last(unsent, MOST_UNSENT_NOTICES);
    }

    pub(super) fn take_unsent_notices(&mut self) -> Vec<UnsentNotice> {
        let staff = &mut self.state.case.staff;
        if let Some(last) = staff.unsent_notices.last() {
            staff.sent_notice = Some(last.text.clone());
        }
        std::mem::take(&mut staff.unsent_notices)
    }
}
