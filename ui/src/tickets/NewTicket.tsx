import "./ticket.css";
import { ChevronRight, Paperclip, X } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { Link, useLocation, useSearchParams } from "wouter-preact";
import { api } from "../api/client";
import { useAction } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Answers, type FormHandle, ticketFieldSpec } from "../forms";
import { common } from "../i18n/common";
import { Async, Button, FileButton, Form, Input, Notice, Page, Select, Textarea, toast } from "../kit";
import { dropDrafts, useDraft } from "../kit/draft";
import { UserInput } from "../kit/UserInput";
import { m } from "./messages";
import { attach, type Priority, ticketAddress } from "./parts";

import { type TicketType, useTicketTypes } from "./values";

const untyped: TicketType = { key: "", name: m.otherKind, description: m.otherKindHint };

export default function NewTicket() {
  const { key, base, processKey } = useWorkspace();
  const types = useTicketTypes(key);
  const [params] = useSearchParams();
  return (
    <Page title={m.newTicket} crumbs={[[m.tickets, `${base}/tickets`]]}>
      <div class="new-ticket stack">
        <Async result={types}>
          {(items) => {
            if (items.length === 0) return <Details />;
            const kinds = processKey ? [...items, untyped] : items;
            const chosen = kinds.find((kind) => kind.key === params.get("type"));
            return chosen ? <ChosenKind key={chosen.key} kind={chosen} /> : <Kinds kinds={kinds} />;
          }}
        </Async>
      </div>
    </Page>
  );
}

function Kinds({ kinds }: { kinds: TicketType[] }) {
  const { base } = useWorkspace();
  return (
    <>
      <h2 class="headline">{m.whatKind}</h2>
      <div class="kinds">
        {kinds.map(({ key = "", name, description }) => (
          <Link key={key} className="kind" href={`${base}/tickets/new?type=${encodeURIComponent(key)}`}>
            <span class="grow">
              <strong>{name}</strong>
              <span class="hint">{description}</span>
            </span>
            <ChevronRight />
          </Link>
        ))}
      </div>
    </>
  );
}

function ChosenKind({ kind }: { kind: TicketType }) {
  const { base } = useWorkspace();
  return (
    <>
      <div class="row">
        <div class="grow">
          <h2 class="headline">{kind.name}</h2>
          <p class="muted">{kind.description}</p>
        </div>
        <Button variant="ghost" href={`${base}/tickets/new`}>
          {m.changeKind}
        </Button>
      </div>
      <Details type={kind.key ? kind : undefined} />
    </>
  );
}

function Details({ type }: { type?: TicketType }) {
  const { key, can } = useWorkspace();
  const [, navigate] = useLocation();
  const draft = `new-ticket/${key}`;
  const [values, setValues] = useDraft(draft, { title: "", description: "", priority: "normal" as Priority, requester: "" });
  const bind = <K extends keyof typeof values>(name: K) => ({
    value: values[name],
    onChange: (value: (typeof values)[K]) => setValues({ ...values, [name]: value }),
  });
  const [files, setFiles] = useState<File[]>([]);
  const answers = useRef<FormHandle>();

  const create = useAction(
    async () => {
      const filled = type ? answers.current?.collect() : { data: {}, files: [] };
      if (!filled) return;
      const body = { ...values, requester: values.requester || undefined, type: type?.key, fields: filled.data };
      const ticket = await api.post("/workspaces/{key}/tickets", { path: { key }, body });
      dropDrafts(draft);
      await attach(ticket, [...files, ...filled.files]).then(
        () => toast(m.opened(ticket.number)),
        (error: Error) => toast(m.filesFailed(error.message), "danger"),
      );
      navigate(ticketAddress(key, ticket.number), { replace: true });
    },
    { inline: true },
  );

  return (
    <Form class="stack" onSubmit={create.run}>
      <Input label={m.title} placeholder={m.titleHint} required autoFocus {...bind("title")} />
      <Textarea label={m.description} placeholder={m.descriptionHint} {...bind("description")} />
      {type && (
        <Answers
          schema={type.form}
          fields={type.fields?.map(ticketFieldSpec) ?? []}
          values={{}}
          draft={`${draft}/${type.key}`}
          handle={answers}
        />
      )}
      <div class="columns">
        <Select label={m.priority} options={m.priorities} {...bind("priority")} />
        {can("work") && <UserInput label={m.requester} placeholder={m.me} {...bind("requester")} />}
      </div>
      {files.map((file, i) => (
        <div key={i} class="row">
          <Paperclip class="muted" />
          <span class="truncate">{file.name}</span>
          <Button variant="ghost" small icon={X} label={`${common.remove}: ${file.name}`} onClick={() => setFiles(files.toSpliced(i, 1))} />
        </div>
      ))}
      {create.error && <Notice tone="danger">{create.error.message}</Notice>}
      <div class="row spread">
        <FileButton icon={Paperclip} onFiles={(more) => setFiles([...files, ...more])}>
          {m.attach}
        </FileButton>
        <Button type="submit" variant="primary" busy={create.busy}>
          {m.submit}
        </Button>
      </div>
    </Form>
  );
}
