-- +goose Up
-- What listeners report of their runs. No column holds free text.
CREATE TABLE runs (
    agent         TEXT NOT NULL,
    id            TEXT NOT NULL,
    state         TEXT NOT NULL,
    reason        TEXT NOT NULL,
    sender        TEXT NOT NULL,
    runtime       TEXT NOT NULL,
    problem       TEXT NOT NULL,
    exit_code     BIGINT NOT NULL, -- -1 for none
    started_at    BIGINT NOT NULL,
    duration      BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL, -- millionths of a US dollar; -1 if unknown
    PRIMARY KEY (agent, id)
);
CREATE INDEX runs_by_agent ON runs (agent, started_at, id);
-- The last two columns let a day be summed up from the index alone.
CREATE INDEX runs_by_time ON runs (started_at, id, state, cost);

CREATE INDEX project_events_by_time ON project_events (project, created_at, seq);

-- The dashboard's sign-in links and sessions, by the hash of their secrets.
CREATE TABLE passes (
    hash       TEXT NOT NULL PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
