-- Staff's reviews of triage's decisions. `number` is that of the decision's event.
CREATE TABLE reviews (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    is_random    BIGINT NOT NULL,
    decided_at   BIGINT NOT NULL,
    reviewed_at  BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
CREATE INDEX reviews_age ON reviews (reviewed_at, conversation, number);
CREATE INDEX reviews_sample ON reviews (decided_at) WHERE is_random = 1;

-- The decisions that a sample is drawn from.
CREATE INDEX events_decisions ON events (position, conversation, number) WHERE type = 'triage.decided';
