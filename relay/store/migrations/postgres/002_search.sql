-- Punctuation becomes spaces first. PostgreSQL would otherwise keep a path or
-- an address as one word, where SQLite finds its parts.

-- +goose Up
CREATE INDEX messages_by_word ON messages
    USING gin (to_tsvector('simple', regexp_replace(text, '[[:punct:]]', ' ', 'g')));
