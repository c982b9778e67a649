use serde::Deserialize;
use strum::VariantArray;

/// Something that Baton itself says to a customer. A desk can reword and translate each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Greeting,
    AboutTheBot,
    Abilities,
    Clarify,
    WhichOne,
    HandedToPerson,
    WaitingForApproval,
    ApprovalRejected,
    ApprovalExpired,
    ApprovalWithdrawn,
    ApprovedActionDone,
    WhyRejected,
    NotUnderstood,
    YesOrNo,
    OnlyAsOffered,
    AskingAgain,
    TakeYourTime,
    WhyAsking,
    WhyConfirming,
    NoAnswer,
    OneAtATime,
    StillOpen,
    Resuming,
    ItWasDone,
    NothingWasDone,
    Dropped,
    YouAreWelcome,
    AnythingElse,
    GoAhead,
    Goodbye,
    Yes,
    No,
    TalkToPerson,
}
