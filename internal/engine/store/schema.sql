-- Times are milliseconds since 1970, and 0 means none. A column named record
-- holds the CBOR of the core's record; the columns beside it are for searching.

-- 'key' is the next key that no node has taken. 'catalog' changes whenever a
-- definition is added, removed or suspended.
CREATE TABLE potok_counters (
    name  {text} PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO potok_counters (name, value) VALUES ('key', 1024), ('catalog', 1);

CREATE TABLE potok_deployments (
    key         {key},
    tenant      {text} NOT NULL,
    name        {text} NOT NULL,
    source      {text} NOT NULL,
    deployed    BIGINT NOT NULL,
    deployed_by {text} NOT NULL
);

CREATE TABLE potok_resources (
    key        {key},
    deployment BIGINT NOT NULL,
    tenant     {text} NOT NULL,
    name       {text} NOT NULL,
    dialect    {text} NOT NULL,
    digest     {text} NOT NULL, -- SHA-256 of data, in hexadecimal
    data       {blob} NOT NULL
);
CREATE INDEX potok_resources_deployment ON potok_resources (deployment);
CREATE INDEX potok_resources_name ON potok_resources (tenant, name);

-- kind is 'process', 'decision', 'requirements' (a DMN file) or 'form'.
CREATE TABLE potok_definitions (
    key         {key},
    kind        {text} NOT NULL,
    tenant      {text} NOT NULL,
    id          {text} NOT NULL,
    version     BIGINT NOT NULL,
    version_tag {text} NOT NULL,
    name        {text} NOT NULL,
    description {text} NOT NULL,
    namespace   {text} NOT NULL,
    history_ttl {text} NOT NULL, -- as the model writes it
    dialect     {text} NOT NULL,
    deployment  BIGINT NOT NULL,
    deployed    BIGINT NOT NULL,
    resource    BIGINT NOT NULL,
    file        {text} NOT NULL, -- the resource's name
    parent      BIGINT NOT NULL, -- a decision's requirements
    startable   BOOLEAN NOT NULL, -- shown in task lists
    start_form  BOOLEAN NOT NULL,
    suspended   BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX potok_definitions_version ON potok_definitions (kind, tenant, id, version);
CREATE INDEX potok_definitions_deployment ON potok_definitions (deployment);

-- The start events of each process's latest version. kind is a graph.EventKind.
CREATE TABLE potok_triggers (
    key        {key},
    definition BIGINT NOT NULL,
    tenant     {text} NOT NULL,
    process    {text} NOT NULL,
    element    {text} NOT NULL,
    kind       BIGINT NOT NULL,
    name       {text} NOT NULL, -- of the message or signal; a timer's text
    timer_kind BIGINT NOT NULL,
    created    BIGINT NOT NULL,
    due        BIGINT NOT NULL, -- 0 unless it is a timer with a firing left
    fired      BIGINT NOT NULL,
    failures   BIGINT NOT NULL, -- since the last firing
    error      {text} NOT NULL
);
CREATE INDEX potok_triggers_name ON potok_triggers (kind, name, tenant);
CREATE INDEX potok_triggers_process ON potok_triggers (tenant, process);
CREATE INDEX potok_triggers_due ON potok_triggers (due) WHERE due > 0;

-- Running and finished instances. The row of a root also holds its tree's
-- revision and, until it ends, the head of its state.
CREATE TABLE potok_instances (
    key             {key},
    root            BIGINT NOT NULL,
    parent          BIGINT NOT NULL,
    caller          BIGINT NOT NULL,
    caller_element  {text} NOT NULL,
    definition      BIGINT NOT NULL,
    process         {text} NOT NULL,
    version         BIGINT NOT NULL,
    tenant          {text} NOT NULL,
    business_key    {text} NOT NULL,
    correlation_key {text} NOT NULL,
    tags            {text} NOT NULL, -- a JSON array, or '' for none
    state           {text} NOT NULL,
    suspended       BOOLEAN NOT NULL,
    incidents       BIGINT NOT NULL,
    started         BIGINT NOT NULL,
    ended           BIGINT NOT NULL,
    started_by      {text} NOT NULL,
    start_element   {text} NOT NULL,
    end_element     {text} NOT NULL,
    reason          {text} NOT NULL,
    tokens          {text} NOT NULL, -- a JSON object of counts by element
    revision        BIGINT NOT NULL,
    head            {blob}
);
--postgres: ALTER TABLE potok_instances SET (toast_tuple_target = 8160, fillfactor = 60);
CREATE INDEX potok_instances_definition ON potok_instances (definition, ended, key);
CREATE INDEX potok_instances_called ON potok_instances (root) WHERE parent > 0;
CREATE INDEX potok_instances_business_key ON potok_instances (business_key) WHERE business_key <> '';
CREATE INDEX potok_instances_correlation_key ON potok_instances (correlation_key) WHERE correlation_key <> '' AND ended = 0;

CREATE TABLE potok_pages (
    root BIGINT NOT NULL,
    key  BIGINT NOT NULL,
    data {blob} NOT NULL,
    PRIMARY KEY (root, key)
);

-- The blocks of 64 keys that a tree took beyond the one that starts at its root.
CREATE TABLE potok_blocks (
    block {key},
    root  BIGINT NOT NULL
);
CREATE INDEX potok_blocks_root ON potok_blocks (root);

-- One row a step; events is the CBOR of a []core.Event.
CREATE TABLE potok_history (
    root     BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    time     BIGINT NOT NULL,
    actor    {text} NOT NULL,
    events   {blob} NOT NULL,
    PRIMARY KEY (root, revision)
) {clustered};

-- The variables of process scopes. They outlive their instance.
CREATE TABLE potok_variables (
    instance BIGINT NOT NULL,
    name     {text} NOT NULL,
    key      BIGINT NOT NULL,
    root     BIGINT NOT NULL,
    updated  BIGINT NOT NULL,
    type     {text} NOT NULL,
    info     {text} NOT NULL, -- a JSON object, or '' for none
    number   {float}, -- if the value is a number
    text     {text}, -- if it is text of at most 4,000 bytes
    value    {blob} NOT NULL, -- JSON
    PRIMARY KEY (instance, name)
);

-- Open jobs. due is 0 for one that can be handed out, -1 for one that is
-- suspended or has an incident, and otherwise the end of its lease or pause.
CREATE TABLE potok_jobs (
    key          {key},
    root         BIGINT NOT NULL,
    instance     BIGINT NOT NULL,
    token        BIGINT NOT NULL,
    definition   BIGINT NOT NULL,
    process      {text} NOT NULL,
    version      BIGINT NOT NULL,
    tenant       {text} NOT NULL,
    business_key {text} NOT NULL,
    element      {text} NOT NULL,
    created      BIGINT NOT NULL,
    suspended    BOOLEAN NOT NULL,
    type         {text} NOT NULL,
    kind         BIGINT NOT NULL,
    retries      BIGINT NOT NULL,
    priority     BIGINT NOT NULL,
    incident     BIGINT NOT NULL,
    available    BIGINT NOT NULL,
    due          BIGINT NOT NULL,
    worker       {text} NOT NULL, -- who took it last
    lease        BIGINT NOT NULL, -- that worker's token
    deadline     BIGINT NOT NULL, -- the end of that lease, which may have passed
    record       {blob} NOT NULL
);
--postgres: ALTER TABLE potok_jobs SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
CREATE INDEX potok_jobs_ready ON potok_jobs (type, tenant, priority DESC, key) WHERE due = 0;
CREATE INDEX potok_jobs_due ON potok_jobs (due) WHERE due > 0;

-- Open and ended user tasks.
CREATE TABLE potok_tasks (
    key              {key},
    root             BIGINT NOT NULL,
    instance         BIGINT NOT NULL,
    token            BIGINT NOT NULL,
    definition       BIGINT NOT NULL,
    process          {text} NOT NULL,
    version          BIGINT NOT NULL,
    tenant           {text} NOT NULL,
    business_key     {text} NOT NULL,
    element          {text} NOT NULL,
    created          BIGINT NOT NULL,
    suspended        BOOLEAN NOT NULL,
    state            {text} NOT NULL,
    name             {text} NOT NULL,
    description      {text} NOT NULL,
    assignee         {text} NOT NULL,
    owner            {text} NOT NULL,
    delegation       {text} NOT NULL,
    candidate_users  {text} NOT NULL, -- a JSON array, or '' for none
    candidate_groups {text} NOT NULL, -- likewise
    due              BIGINT NOT NULL,
    follow_up        BIGINT NOT NULL,
    priority         BIGINT NOT NULL,
    updated          BIGINT NOT NULL,
    ended            BIGINT NOT NULL,
    ended_by         {text} NOT NULL,
    reason           {text} NOT NULL,
    record           {blob} NOT NULL
);
CREATE INDEX potok_tasks_open ON potok_tasks (assignee, key) WHERE ended = 0;
CREATE INDEX potok_tasks_instance ON potok_tasks (instance);

-- The candidates of open tasks.
CREATE TABLE potok_candidates (
    task     BIGINT NOT NULL,
    is_group BOOLEAN NOT NULL,
    name     {text} NOT NULL,
    PRIMARY KEY (task, is_group, name)
) {clustered};
CREATE INDEX potok_candidates_name ON potok_candidates (name, is_group, task);

-- Open timers. wake is when a node should next look at one, or 0 for never.
CREATE TABLE potok_timers (
    key          {key},
    root         BIGINT NOT NULL,
    instance     BIGINT NOT NULL,
    token        BIGINT NOT NULL,
    definition   BIGINT NOT NULL,
    process      {text} NOT NULL,
    version      BIGINT NOT NULL,
    tenant       {text} NOT NULL,
    business_key {text} NOT NULL,
    element      {text} NOT NULL,
    created      BIGINT NOT NULL,
    suspended    BOOLEAN NOT NULL,
    kind         {text} NOT NULL,
    due          BIGINT NOT NULL,
    retries      BIGINT NOT NULL,
    priority     BIGINT NOT NULL,
    incident     BIGINT NOT NULL,
    error        {text} NOT NULL,
    wake         BIGINT NOT NULL,
    record       {blob} NOT NULL
);
CREATE INDEX potok_timers_wake ON potok_timers (tenant, wake) WHERE wake > 0;

-- Open subscriptions. kind is a graph.EventKind.
CREATE TABLE potok_subscriptions (
    key             {key},
    root            BIGINT NOT NULL,
    instance        BIGINT NOT NULL,
    token           BIGINT NOT NULL,
    definition      BIGINT NOT NULL,
    process         {text} NOT NULL,
    version         BIGINT NOT NULL,
    tenant          {text} NOT NULL,
    business_key    {text} NOT NULL,
    element         {text} NOT NULL,
    created         BIGINT NOT NULL,
    suspended       BOOLEAN NOT NULL,
    kind            BIGINT NOT NULL,
    name            {text} NOT NULL,
    correlation_key {text} NOT NULL,
    address         {text} NOT NULL, -- the correlation key or, without one, the business key
    buffered        BOOLEAN NOT NULL
);
CREATE INDEX potok_subscriptions_name ON potok_subscriptions (name, address, tenant, key);
CREATE INDEX potok_subscriptions_instance ON potok_subscriptions (instance);

-- Open and ended incidents.
CREATE TABLE potok_incidents (
    key          {key},
    root         BIGINT NOT NULL,
    instance     BIGINT NOT NULL,
    token        BIGINT NOT NULL,
    definition   BIGINT NOT NULL,
    process      {text} NOT NULL,
    version      BIGINT NOT NULL,
    tenant       {text} NOT NULL,
    business_key {text} NOT NULL,
    element      {text} NOT NULL,
    created      BIGINT NOT NULL,
    suspended    BOOLEAN NOT NULL,
    kind         {text} NOT NULL,
    message      {text} NOT NULL,
    source       BIGINT NOT NULL,
    ended        BIGINT NOT NULL,
    dropped      BOOLEAN NOT NULL,
    record       {blob} NOT NULL
);
CREATE INDEX potok_incidents_open ON potok_incidents (definition, key) WHERE ended = 0;
CREATE INDEX potok_incidents_instance ON potok_incidents (instance);

-- Evaluations of decisions. root, instance, token and definition (the
-- process's) are 0 for one made outside any instance.
CREATE TABLE potok_evaluations (
    key         {key},
    root        BIGINT NOT NULL,
    instance    BIGINT NOT NULL,
    token       BIGINT NOT NULL,
    definition  BIGINT NOT NULL,
    element     {text} NOT NULL,
    tenant      {text} NOT NULL,
    decision    BIGINT NOT NULL,
    decision_id {text} NOT NULL,
    time        BIGINT NOT NULL,
    actor       {text} NOT NULL,
    failure     {text} NOT NULL,
    outcome     {blob} NOT NULL -- the CBOR of an expr.Outcome
);
CREATE INDEX potok_evaluations_root ON potok_evaluations (root, time);

-- Buffered messages. They are removed soon after they expire.
CREATE TABLE potok_messages (
    key             {key},
    tenant          {text} NOT NULL,
    name            {text} NOT NULL,
    correlation_key {text} NOT NULL,
    id              {text} NOT NULL,
    published       BIGINT NOT NULL,
    expires         BIGINT NOT NULL,
    taken           {text} NOT NULL, -- digests of the processes that have it
    record          {blob} NOT NULL
);
CREATE INDEX potok_messages_name ON potok_messages (correlation_key, tenant, name, published);
CREATE INDEX potok_messages_expires ON potok_messages (expires);

-- Where messages went: to a subscription, or else to a start event.
CREATE TABLE potok_deliveries (
    message         BIGINT NOT NULL,
    process         {text} NOT NULL,
    subscription    BIGINT NOT NULL, -- or the key of the trigger
    root            BIGINT NOT NULL,
    instance        BIGINT NOT NULL,
    token           BIGINT NOT NULL, -- 0 for a start event
    definition      BIGINT NOT NULL,
    tenant          {text} NOT NULL,
    element         {text} NOT NULL,
    name            {text} NOT NULL,
    correlation_key {text} NOT NULL,
    time            BIGINT NOT NULL
);
CREATE INDEX potok_deliveries_root ON potok_deliveries (root);

-- Names that only one holder may have, such as idempotency keys. They are
-- removed some time after they expire.
CREATE TABLE potok_claims (
    id      {text} PRIMARY KEY,
    holder  BIGINT NOT NULL,
    expires BIGINT NOT NULL
) {clustered};
CREATE INDEX potok_claims_expires ON potok_claims (expires);

-- Work that a commit left to be done after it: a signal to spread, messages
-- to match, an instance to start.
CREATE TABLE potok_chores (
    id       {text} PRIMARY KEY,
    kind     {text} NOT NULL,
    tenant   {text} NOT NULL,
    created  BIGINT NOT NULL,
    due      BIGINT NOT NULL,
    progress BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    error    {text} NOT NULL,
    record   {blob} NOT NULL
);
CREATE INDEX potok_chores_due ON potok_chores (due) WHERE due > 0;
