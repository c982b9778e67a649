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

-- Hashes of each conversation's words, with spaces between them. More are only ever added at the end.
CREATE TABLE search_terms (
    conversation INTEGER PRIMARY KEY,
    terms        TEXT NOT NULL
);

-- The index of those, by the conversation's key. A deleted row's terms leave it at once, and not at its next merge.
-- That is slow, so an update adds only the new terms, under the same rowid.
CREATE VIRTUAL TABLE search_index USING fts5 (terms, content = '', detail = none, columnsize = 0, tokenize = ascii);
INSERT INTO search_index (search_index, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER search_terms_insert AFTER INSERT ON search_terms BEGIN
    INSERT INTO search_index (rowid, terms) VALUES (new.conversation, new.terms);
END;
CREATE TRIGGER search_terms_update AFTER UPDATE ON search_terms BEGIN
    INSERT INTO search_index (rowid, terms) VALUES (new.conversation, substr(new.terms, length(old.terms) + 1));
END;
CREATE TRIGGER search_terms_delete AFTER DELETE ON search_terms BEGIN
    INSERT INTO search_index (search_index, rowid, terms) VALUES ('delete', old.conversation, old.terms);
END;

-- Keyed hashes of the ids of conversations that were erased lately, so that a late reply does not begin one again.
CREATE TABLE erasures (
    id_hash   TEXT PRIMARY KEY,
    erased_at BIGINT NOT NULL
);
CREATE INDEX erasures_age ON erasures (erased_at);
