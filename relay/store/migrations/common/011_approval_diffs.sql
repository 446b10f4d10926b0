-- The change that a request shows its approver. It comes last, so that a list does not read it.

-- +goose Up
ALTER TABLE approvals ADD COLUMN diff_cut BIGINT NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN diff TEXT NOT NULL DEFAULT '';
