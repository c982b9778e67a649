-- Null in conversations of earlier formats, until staff next reply there.
ALTER TABLE conversations ADD COLUMN assignee TEXT;
CREATE INDEX conversations_assignee ON conversations (assignee, key) WHERE assignee IS NOT NULL;

-- Conversations with words that the search does not have yet: those after the event `indexed_to`.
CREATE TABLE unindexed (
    conversation INTEGER PRIMARY KEY,
    revision     BIGINT NOT NULL,
    indexed_to   BIGINT NOT NULL
);
INSERT INTO unindexed (conversation, revision, indexed_to) SELECT key, revision, 0 FROM conversations;

-- Hashes of each conversation's words, with spaces between them. The rowid is the conversation's key.
CREATE VIRTUAL TABLE search_terms USING fts5 (terms, detail = none, columnsize = 0, tokenize = ascii);
-- A deleted row's terms leave the index at once, and not at its next merge.
INSERT INTO search_terms (search_terms, rank) VALUES ('secure-delete', 1);

-- Keyed hashes of the ids of conversations that were erased lately, so that a late reply does not begin one again.
CREATE TABLE erasures (
    id_hash   TEXT PRIMARY KEY,
    erased_at BIGINT NOT NULL
);
CREATE INDEX erasures_age ON erasures (erased_at);
