-- +goose Up
ALTER TABLE locks ADD COLUMN brief BIGINT NOT NULL DEFAULT 0;
CREATE INDEX locks_of_edits ON locks (agent, session) WHERE brief = 1;

-- The latest edit of each file by each holder. Only the checkout knows whether it has since been committed.
CREATE TABLE edits (
    mark      TEXT NOT NULL, -- a hash of the project, the checkout and the path
    agent     TEXT NOT NULL,
    session   TEXT NOT NULL,
    base      TEXT NOT NULL,
    edited_at BIGINT NOT NULL,
    PRIMARY KEY (mark, agent, session)
);
