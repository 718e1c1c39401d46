-- What Camunda 7 applications set up and Potok has no other place for.
CREATE TABLE potok_camunda7_setup (
    kind       {text} NOT NULL,
    id         {text} NOT NULL,
    user_name  {text} NOT NULL, -- whom it belongs to, if anybody
    group_name {text} NOT NULL,
    document   {blob} NOT NULL, -- JSON
    PRIMARY KEY (kind, id)
) {clustered};
