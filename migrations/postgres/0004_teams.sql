-- Null in conversations of earlier formats, until staff next reply there.
ALTER TABLE conversations ADD COLUMN assignee TEXT;
CREATE INDEX conversations_assignee ON conversations (assignee, key) WHERE assignee IS NOT NULL;

-- Conversations with words that the search does not have yet: those after the event `indexed_to`.
CREATE TABLE unindexed (
    conversation BIGINT PRIMARY KEY,
    revision     BIGINT NOT NULL,
    indexed_to   BIGINT NOT NULL
);
INSERT INTO unindexed (conversation, revision, indexed_to) SELECT key, revision, 0 FROM conversations;

-- Hashes of each conversation's words.
CREATE TABLE search_terms (
    conversation BIGINT PRIMARY KEY,
    terms        TEXT[] NOT NULL
);
CREATE INDEX search_terms_terms ON search_terms USING gin (terms);

-- Keyed hashes of the ids of conversations that were erased lately, so that a late reply does not begin one again.
CREATE TABLE erasures (
    id_hash   TEXT PRIMARY KEY,
    erased_at BIGINT NOT NULL
);
CREATE INDEX erasures_age ON erasures (erased_at);
