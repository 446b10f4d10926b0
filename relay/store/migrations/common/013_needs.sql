-- What waits for the relay's owner, and which of it they have been told of.

-- +goose Up
CREATE INDEX chains_held ON chains (used_at) WHERE held = 1;

-- One row, which nodes compare and swap.
CREATE TABLE notified (
    id     BIGINT NOT NULL PRIMARY KEY,
    ledger TEXT NOT NULL
);
INSERT INTO notified (id, ledger) VALUES (1, '');
