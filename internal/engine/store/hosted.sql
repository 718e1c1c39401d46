-- The Java application that runs a deployment's code, or '' if its Java names are jobs.
ALTER TABLE potok_deployments ADD COLUMN application {text} NOT NULL DEFAULT '';
-- Whether that application is told of every event of an execution or a task.
ALTER TABLE potok_deployments ADD COLUMN events BOOLEAN NOT NULL DEFAULT FALSE;
