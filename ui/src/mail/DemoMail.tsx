import { Mail } from "lucide-preact";
import { useList } from "../api/hooks";
import { Async, Card, Empty, Page, Time } from "../kit";
import { m } from "./messages";

export default function DemoMail() {
  const mails = useList("/notices/demo-mails", {}, { every: 3000 });
  return (
    <Page title={m.demoMail} crumbs={[[m.notices, "/notices"]]} layout="narrow">
      <div class="stack">
        <p class="muted">{m.demoHint}</p>
        <Async result={mails} empty={<Empty icon={Mail} title={m.noDemoMail} />}>
          {(all) =>
            all.map((mail, i) => (
              <Card key={all.length - i} title={mail.subject} hint={mail.address} actions={<Time at={mail.time} />}>
                <p class="prose">{mail.text.split(/(https?:\/\/\S+)/).map((part, n) => (n % 2 ? <OwnLink key={n} url={part} /> : part))}</p>
              </Card>
            ))
          }
        </Async>
      </div>
    </Page>
  );
}

/** The browser may know the demo by another name than the server does, so a link keeps only its path. */
function OwnLink({ url }: { url: string }) {
  const path = /^https?:\/\/[^/]+(\/(?:w\/|inbox\/|answer#|password#)\S*)$/.exec(url)?.[1];
  return path ? <a href={path}>{url}</a> : url;
}
