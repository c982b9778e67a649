-- Times are milliseconds since the epoch. `state` and `body` are JSON; the other columns exist to be searched.

CREATE TABLE conversations (
    key           INTEGER PRIMARY KEY,
    revision      BIGINT NOT NULL,
    id            TEXT NOT NULL UNIQUE,
    status        TEXT NOT NULL,
    owner         TEXT,
    priority      TEXT NOT NULL,
    waiting_since BIGINT,
    lease         TEXT,
    due_at        BIGINT,
    updated_at    BIGINT NOT NULL,
    state         TEXT NOT NULL
);
CREATE INDEX conversations_status ON conversations (status, key);
CREATE INDEX conversations_owner ON conversations (owner, key) WHERE owner IS NOT NULL;
CREATE INDEX conversations_priority ON conversations (priority, key);
CREATE INDEX conversations_waiting ON conversations (waiting_since, key) WHERE waiting_since IS NOT NULL;
CREATE INDEX conversations_lease ON conversations (lease) WHERE lease IS NOT NULL;
CREATE INDEX conversations_due ON conversations (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE events (
    position     INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    type         TEXT NOT NULL,
    body         TEXT NOT NULL
);
CREATE UNIQUE INDEX events_conversation ON events (conversation, number);

CREATE TABLE journal (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);

CREATE TABLE receipts (
    conversation BIGINT NOT NULL,
    key          TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    number       BIGINT NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;

CREATE TABLE actions (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    state        TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
CREATE INDEX actions_state ON actions (state, conversation, number);

-- Keyed hashes only, so that they can outlive an erasure.
CREATE TABLE once_keys (
    key        TEXT PRIMARY KEY,
    action_id  TEXT NOT NULL UNIQUE,
    expires_at BIGINT
);

CREATE TABLE approvals (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    state        TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);
CREATE INDEX approvals_state ON approvals (state, conversation, number);

CREATE TABLE artifacts (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);

CREATE TABLE corrections (
    conversation BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, number)
);

CREATE TABLE tallies (
    hour   BIGINT NOT NULL,
    name   TEXT NOT NULL,
    label  TEXT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (hour, name, label)
) WITHOUT ROWID;

-- Running processes. A lease is good while its process is alive here.
CREATE TABLE nodes (
    id          TEXT PRIMARY KEY,
    alive_until BIGINT NOT NULL
);

CREATE TABLE api_keys (
    id      TEXT PRIMARY KEY,
    hash    TEXT NOT NULL UNIQUE,
    body    TEXT NOT NULL
);

CREATE TABLE named_values (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
