-- FTS5 is several times cheaper fed in bulk than row by row, so a send only
-- queues its message, and the queue is emptied before each search.

-- +goose Up
CREATE TABLE search_queue (message_id TEXT NOT NULL);
CREATE VIRTUAL TABLE search_index USING fts5(
    text, message_id UNINDEXED,
    content = '', contentless_delete = 1, contentless_unindexed = 1,
    tokenize = 'unicode61 remove_diacritics 0'
);

-- +goose StatementBegin
CREATE TRIGGER queue_for_search AFTER INSERT ON messages WHEN new.text <> '' BEGIN
    INSERT INTO search_queue VALUES (new.id);
END;
-- +goose StatementEnd
