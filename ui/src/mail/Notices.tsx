import "./mail.css";
import { Bell, CheckCheck, Mail, Settings } from "lucide-preact";
import { Link } from "wouter-preact";
import { api, type Schemas } from "../api/client";
import { useAction, useGet, useList } from "../api/hooks";
import { Async, Button, Card, classes, Empty, More, Page, Time } from "../kit";
import { m } from "./messages";

export default function Notices() {
  const list = useList("/notices", {});
  const demo = useGet("/notices/settings", {}, { live: false }).data?.mail === "demo";
  const see = useAction((body: Schemas["SeenNotices"]) => api.post("/notices/seen", { body }));
  const actions = (
    <>
      {demo && (
        <Button icon={Mail} href="/notices/mail">
          {m.demoMail}
        </Button>
      )}
      {list.data?.some((notice) => !notice.seen) && (
        <Button icon={CheckCheck} busy={see.busy} onClick={() => see.run({ upTo: list.data?.[0]?.id })}>
          {m.markAll}
        </Button>
      )}
      <Button icon={Settings} label={m.settings} href="/settings/notices" />
    </>
  );
  return (
    <Page title={m.notices} actions={actions} layout="narrow">
      <Async result={list} empty={<Empty icon={Bell} title={m.noNotices} hint={m.noNoticesHint} />}>
        {(notices) => (
          <Card flush>
            <ol class="notices">
              {notices.map((notice) => (
                <li key={notice.id} class={classes(!notice.seen && "unseen")}>
                  <Link href={notice.path || "/notices"} onClick={() => see.run({ id: notice.id })}>
                    <Summary notice={notice} />
                  </Link>
                </li>
              ))}
            </ol>
            <More list={list} />
          </Card>
        )}
      </Async>
    </Page>
  );
}

function Summary({ notice }: { notice: Schemas["ListedNotice"] }) {
  const detail = notice.kind === "closed" ? notice.status : notice.kind.startsWith("target-") ? "" : notice.task || notice.text;
  return (
    <>
      <span class="row spread hint">
        <span class="truncate">
          {!notice.seen && <span class="sr-only">{m.unseen}: </span>}
          {[m.kinds[notice.kind] ?? notice.kind, notice.kind !== "received" && notice.actor].filter(Boolean).join(" · ")}
        </span>
        <Time at={notice.time} />
      </span>
      <strong class="truncate">{notice.number ? `#${notice.number} ${notice.title}` : notice.workspace}</strong>
      {detail && <span class="truncate muted">{detail}</span>}
    </>
  );
}
