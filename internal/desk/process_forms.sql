-- What the elements of published processes ask people, and which processes they call.
CREATE TABLE potok_process_forms (
    workspace {text} NOT NULL REFERENCES potok_workspaces ON DELETE CASCADE,
    process   {text} NOT NULL,
    element   {text} NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (workspace, process, element)
);
