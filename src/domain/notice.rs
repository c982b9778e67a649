use serde::Deserialize;

/// Something that Baton itself says to a customer. A desk can reword and translate each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Clarify,
    HandedToPerson,
    WaitingForApproval,
    ApprovalRejected,
    ApprovalExpired,
    ApprovedActionDone,
    NotUnderstood,
    YesOrNo,
    AskingAgain,
    Dropped,
    YouAreWelcome,
}

impl Notice {
    pub fn english(self) -> &'static str {
        match self {
            Notice::Clarify => {
                "I want to get you to the right place. Could you tell me a little more about what you need?"
            }
            Notice::HandedToPerson => "I've passed this to a person on our team, who will reply here.",
            Notice::WaitingForApproval => {
                "This is waiting for approval from a person on our team. I'll tell you here as soon as it is decided."
            }
            Notice::ApprovalRejected => {
                "Our team reviewed your request and did not approve it, so it was not carried out."
            }
            Notice::ApprovalExpired => "Your request was not approved in time, so it was not carried out.",
            Notice::ApprovedActionDone => "Your earlier request has been approved and carried out.",
            Notice::NotUnderstood => "Sorry, I didn't catch that.",
            Notice::YesOrNo => "Sorry, I didn't catch that. Please answer yes or no.",
            Notice::AskingAgain => "Before I go ahead, I need to check with you again.",
            Notice::Dropped => "All right, I'll leave it there.",
            Notice::YouAreWelcome => "Glad to help. Write here any time if you need anything else.",
        }
    }
}
