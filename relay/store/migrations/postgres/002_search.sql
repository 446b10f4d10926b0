-- Punctuation becomes spaces first. PostgreSQL would otherwise keep a path or
-- an address as one word, where SQLite finds its parts. The expression must be
-- the one that Search asks with, or the index is not used.

-- +goose Up
CREATE INDEX messages_by_word ON messages
    USING gin (to_tsvector('simple', regexp_replace(regexp_replace(text, '[[:punct:]]', ' ', 'g'),
        '[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]', ' \& ', 'g')));
