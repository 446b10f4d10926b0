-- +goose Up
CREATE TABLE activities (
    agent    TEXT NOT NULL,
    session  TEXT NOT NULL,
    activity TEXT NOT NULL,
    ends_at  BIGINT NOT NULL, -- unless it is reported again
    PRIMARY KEY (agent, session)
);
