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

-- The outbox. A row is deleted once it is delivered. With no `body`, the event of the same number is sent.
CREATE TABLE deliveries (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation BIGINT NOT NULL,
    endpoint     TEXT NOT NULL,
    number       BIGINT NOT NULL,
    type         TEXT NOT NULL,
    due_at       BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    in_doubt     BIGINT NOT NULL DEFAULT 0,
    failed_at    BIGINT,
    error        TEXT,
    body         TEXT
);
CREATE UNIQUE INDEX deliveries_lane ON deliveries (conversation, endpoint, number);
CREATE INDEX deliveries_failed ON deliveries (id) WHERE failed_at IS NOT NULL;

-- A conversation with something to send to an endpoint. It is either due at some time, or leased to a process.
CREATE TABLE lanes (
    conversation BIGINT NOT NULL,
    endpoint     TEXT NOT NULL,
    due_at       BIGINT,
    lease        TEXT,
    PRIMARY KEY (conversation, endpoint)
) WITHOUT ROWID;
CREATE INDEX lanes_due ON lanes (endpoint, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX lanes_lease ON lanes (lease, endpoint) WHERE lease IS NOT NULL;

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
