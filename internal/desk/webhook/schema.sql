CREATE TABLE potok_webhooks (
    id       {serial},
    tenant   {text} NOT NULL,
    name     {text} NOT NULL,
    url      {text} NOT NULL,
    events   {text} NOT NULL, -- separated by spaces
    disabled BOOLEAN NOT NULL,
    secret   {text} NOT NULL, -- encrypted
    since    BIGINT NOT NULL, -- when it was added or last switched on
    scanned  BIGINT NOT NULL  -- the engine's own events are queued up to this time
);
CREATE INDEX potok_webhooks_tenant ON potok_webhooks (tenant);

-- A row is an event for a webhook, or else the call of a rule.
CREATE TABLE potok_webhook_deliveries (
    id       {serial},
    tenant   {text} NOT NULL,
    webhook  BIGINT REFERENCES potok_webhooks ON DELETE CASCADE,
    ticket   {text} REFERENCES potok_tickets (id) ON DELETE CASCADE,
    event    {text} NOT NULL, -- the same in every attempt
    type     {text} NOT NULL, -- or the rule's name
    body     {text} NOT NULL,
    created  BIGINT NOT NULL,
    due      BIGINT NOT NULL, -- 0 once it is delivered or given up
    attempts BIGINT NOT NULL DEFAULT 0,
    error    {text} NOT NULL DEFAULT '',
    request  {text} NOT NULL DEFAULT '',
    reply    {text} NOT NULL DEFAULT '',
    UNIQUE (webhook, event)
);
CREATE INDEX potok_webhook_deliveries_due ON potok_webhook_deliveries (due) WHERE due > 0;
CREATE INDEX potok_webhook_deliveries_tenant ON potok_webhook_deliveries (tenant, id);
CREATE INDEX potok_webhook_deliveries_ticket ON potok_webhook_deliveries (ticket);
CREATE INDEX potok_webhook_deliveries_created ON potok_webhook_deliveries (created);
