-- Questions that the help articles did not answer.
CREATE TABLE unanswered_questions (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
