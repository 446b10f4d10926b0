-- What an agent leaves on a conversation for its own next run there.

-- +goose Up
CREATE TABLE notes (
    agent           TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    topic           TEXT NOT NULL,
    origin          TEXT NOT NULL, -- the conversation that woke its writer, or '' for this one
    body            TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    PRIMARY KEY (agent, conversation_id, topic, origin)
);
CREATE INDEX notes_by_time ON notes (created_at);
