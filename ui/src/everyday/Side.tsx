import { Plus, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Link } from "wouter-preact";
import { api } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Button, classes, FormDialog, Input, Person, Select, useForm } from "../kit";
import { PersonInput } from "../kit/PersonInput";
import type { TicketDialog } from "../tickets/Actions";
import { pathOf, type Ticket, ticketAddress } from "../tickets/parts";
import { w } from "./messages";

function Section({ title, add, onAdd, children }: { title: string; add: string; onAdd?: () => void; children: ComponentChildren[] }) {
  if (!onAdd && children.length === 0) return null;
  return (
    <section>
      <h3 class="side-title">
        {title}
        {onAdd && <Button variant="ghost" small icon={Plus} label={add} onClick={onAdd} />}
      </h3>
      {children}
    </section>
  );
}

function Item({ name, onRemove, children }: { name: string; onRemove?: () => unknown; children: ComponentChildren }) {
  return (
    <div class="row attachment">
      <span class="truncate grow">{children}</span>
      {onRemove && <Button variant="ghost" small icon={X} label={`${common.remove}: ${name}`} onClick={onRemove} />}
    </div>
  );
}

export function TagInput(field: { label: string; required?: boolean; value: string; onChange: (tag: string) => void }) {
  const tags = useGet("/workspaces/{key}/tags", { path: { key: useWorkspace().key } }).data?.items ?? [];
  return <Input {...field} suggestions={tags.map(({ tag }) => [tag, ""])} />;
}

/** A field for a ticket's number, which finds it by words too. */
export function TicketInput({ workspace, ...field }: { workspace: string; value: string; onChange: (number: string) => void }) {
  const input = { path: { key: workspace }, query: { search: field.value.slice(0, 200), limit: 8 } };
  const found = useGet("/workspaces/{key}/tickets", input, { keep: true }).data?.items ?? [];
  const chosen = found.find(({ number }) => String(number) === field.value.replace("#", "").trim());
  const suggestions = found.map(({ number, title }): [string, string] => [String(number), title]);
  return <Input {...field} label={w.otherTicket} required hint={chosen?.title} suggestions={suggestions} />;
}

export function WorkspaceSelect(field: { value: string; onChange: (key: string) => void }) {
  const { workspaces, can } = useSession();
  const options = workspaces.filter(({ key }) => can("request", key)).map(({ key, name }) => [key, name] as const);
  return options.length > 1 ? <Select label={w.workspace} options={options} {...field} /> : null;
}

/** A ticket's tags, people in copy and links. */
export function Side({ ticket }: { ticket: Ticket }) {
  const { me } = useSession();
  const { can, base } = useWorkspace();
  const path = pathOf(ticket);
  const [adding, setAdding] = useState<"tag" | "copy" | "link">();
  const [typed, setTyped] = useState("");
  const links = useGet("/workspaces/{key}/tickets/{id}/links", { path }).data?.items ?? [];
  const untag = useAction((tag: string) => api.patch("/workspaces/{key}/tickets/{id}", { path, body: { removeTags: [tag] } }));
  const uncopy = useAction((user: string) => api.delete("/workspaces/{key}/tickets/{id}/copy/{user}", { path: { ...path, user } }));
  const unlink = useAction((other: string) => api.delete("/workspaces/{key}/tickets/{id}/links/{other}", { path: { ...path, other } }));
  const works = can("work");
  const owns = works || ticket.requester === me.name;
  const when = (allowed: boolean, act: () => void) => (allowed ? act : undefined);
  function close() {
    setAdding(undefined);
    setTyped("");
  }
  const tag = () => api.patch("/workspaces/{key}/tickets/{id}", { path, body: { addTags: [typed] } });
  const copy = () => api.put("/workspaces/{key}/tickets/{id}/copy/{user}", { path: { ...path, user: typed.trim() } });
  return (
    <>
      <Section title={w.tags} add={w.addTag} onAdd={when(works, () => setAdding("tag"))}>
        {(ticket.tags ?? []).map((tag) => (
          <Item key={tag} name={tag} onRemove={when(works, () => untag.run(tag))}>
            <Link href={`${base}/tickets?state=all&tag=${encodeURIComponent(tag)}`}>{tag}</Link>
          </Item>
        ))}
      </Section>
      <Section title={w.copy} add={w.addToCopy} onAdd={when(owns, () => setAdding("copy"))}>
        {(ticket.copy ?? []).map((user) => (
          <Item key={user} name={user} onRemove={when(owns || user === me.name, () => uncopy.run(user))}>
            <Person name={user} />
          </Item>
        ))}
      </Section>
      <Section title={w.links} add={w.addLink} onAdd={when(works, () => setAdding("link"))}>
        {links.map(({ id, kind, reverse, workspace, number, title, state }) => (
          <Item key={id} name={`#${number}`} onRemove={when(works && kind !== "duplicates", () => unlink.run(id))}>
            <span class="muted">{w.linkWords[kind][Number(reverse)]} </span>
            <Link className={classes(state !== "open" && "closed-link")} href={ticketAddress(workspace, number)} title={title}>
              #{number} {title}
            </Link>
          </Item>
        ))}
      </Section>
      {adding === "tag" && (
        <FormDialog title={w.addTag} action={common.add} onClose={close} onSubmit={tag}>
          <TagInput label={w.tag} required value={typed} onChange={setTyped} />
        </FormDialog>
      )}
      {adding === "copy" && (
        <FormDialog title={w.addToCopy} action={common.add} onClose={close} onSubmit={copy}>
          <PersonInput label={w.person} hint={w.copyHint} required value={typed} onChange={setTyped} />
        </FormDialog>
      )}
      {adding === "link" && <LinkDialog ticket={ticket} onClose={close} />}
    </>
  );
}

function LinkDialog({ ticket, onClose }: TicketDialog) {
  const { values, bind } = useForm({ kind: "relates" as keyof typeof w.linkKinds, workspace: ticket.workspace, ticket: "" });
  const link = () => api.post("/workspaces/{key}/tickets/{id}/links", { path: pathOf(ticket), body: values });
  return (
    <FormDialog title={w.addLink} action={common.add} onClose={onClose} onSubmit={link}>
      <TicketInput workspace={values.workspace} {...bind("ticket")} />
      <Select label={common.type} options={w.linkKinds} {...bind("kind")} />
      <WorkspaceSelect {...bind("workspace")} />
    </FormDialog>
  );
}
