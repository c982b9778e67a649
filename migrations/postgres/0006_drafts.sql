-- Replies that wait for staff, and what became of them.
CREATE TABLE drafts (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    state        TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
CREATE INDEX drafts_state ON drafts (state, conversation, number);

-- What only a replay needs: overwritten values of the context and the customer, and models' structured answers.
CREATE TABLE replay_notes (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
