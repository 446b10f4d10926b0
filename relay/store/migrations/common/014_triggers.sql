-- A trigger also has a row in agents, with no key, which stays when it is removed.

-- +goose Up
CREATE TABLE triggers (
    name         TEXT NOT NULL PRIMARY KEY,
    spec         TEXT NOT NULL, -- JSON
    zone         TEXT NOT NULL,
    secret       TEXT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    input_digest TEXT NOT NULL,
    last_ticket  BIGINT NOT NULL,
    created_at   BIGINT NOT NULL
);

CREATE TABLE trigger_deliveries (
    name       TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    result     TEXT NOT NULL,
    repeats    BIGINT NOT NULL, -- how many in a row ended like this
    event      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    PRIMARY KEY (name, seq)
);

CREATE TABLE trigger_receipts (
    mark       TEXT NOT NULL PRIMARY KEY, -- a hash of the trigger and the id that the sender gave a delivery
    created_at BIGINT NOT NULL
);
CREATE INDEX trigger_receipts_by_time ON trigger_receipts (created_at);
