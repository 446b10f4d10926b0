-- What the owner has told each agent's listeners.

-- +goose Up
CREATE TABLE orders (
    agent    TEXT NOT NULL,
    given_at BIGINT NOT NULL, -- later than that of any earlier order of the agent's
    action   TEXT NOT NULL,
    ends_at  BIGINT NOT NULL, -- of a pause, or 0
    at_once  BIGINT NOT NULL, -- a pause also stops the runs in flight
    run      TEXT NOT NULL, -- to cancel
    PRIMARY KEY (agent, given_at)
);

CREATE INDEX runs_in_flight ON runs (agent, started_at) WHERE state = 'running';
