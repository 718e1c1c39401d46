import "./everyday.css";
import { Paperclip, UserRoundPen } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../api/client";
import { Badge, Button, Facts, FormDialog } from "../kit";
import { PersonInput } from "../kit/PersonInput";
import { m } from "../tickets/messages";
import { showValue } from "../tickets/values";
import { Markdown } from "./Markdown";
import { w } from "./messages";

type Approval = Schemas["Approval"];

/** Words the decision and the reason that the server adds to an approval's form. */
export function worded(form: unknown, approval?: Approval): unknown {
  if (!approval || !form) return form;
  const words: Record<string, object> = {
    "potok-decision": { label: w.decision, values: Object.entries(w.decisions).map(([value, label]) => ({ value, label })) },
    "potok-remark": { label: w.reason, description: w.reasonHints[approval.reason], validate: { required: approval.reason === "always" } },
  };
  const { components = [] } = form as { components?: { id?: string }[] };
  return { ...form, components: components.map((component) => ({ ...component, ...words[component.id ?? ""] })) };
}

export const peopleOf = (approval?: Approval) => approval?.approvers.flatMap((s) => [s.name, s.handedTo, s.standIn, s.decidedBy]) ?? [];

export function Approvers({ approval: { mode, approvers }, nameOf }: { approval: Approval; nameOf: (name: string) => string }) {
  if (approvers.length === 0) return <span class="text-warning">{w.noApprovers}</span>;
  return (
    <>
      {approvers.length > 1 && <span>{w.modes[mode]}:</span>}
      {approvers.map(({ name, handedTo, standIn, decision, decidedBy }) => {
        const acting = decidedBy ?? handedTo ?? name;
        const notes = [acting !== name && w.inPlaceOf(nameOf(name)), !decision && standIn && w.orStandIn(nameOf(standIn))];
        return (
          <Badge key={name} tone={decision && (decision === "approve" ? "success" : "danger")}>
            {[nameOf(acting), ...notes].filter(Boolean).join(" ")} · {decision ? w.decided[decision] : w.waiting}
          </Badge>
        );
      })}
    </>
  );
}

export function HandOver({ workspace, onHandOver }: { workspace: string; onHandOver: (user: string) => Promise<unknown> }) {
  const [user, setUser] = useState<string>();
  return (
    <>
      <Button variant="ghost" icon={UserRoundPen} label={w.handOver} onClick={() => setUser("")} />
      {user !== undefined && (
        <FormDialog title={w.handOver} action={w.handOver} onClose={() => setUser(undefined)} onSubmit={() => onHandOver(user)}>
          <PersonInput label={w.person} workspace={workspace} required value={user} onChange={setUser} />
        </FormDialog>
      )}
    </>
  );
}

interface SummaryProps {
  summary: Schemas["TaskSummary"];
  requester: string;
  onFile: (file: Schemas["TicketAttachment"]) => void;
}

/** What a task's holder sees of a ticket that they cannot open. */
export function Summary({ summary: { description, plain, fields, files, people }, requester, onFile }: SummaryProps) {
  const facts = fields.map(({ label = "", value, option }): [string, string] => [label, option ?? showValue(value)]);
  return (
    <>
      {description && <Markdown text={description} plain={plain} />}
      <Facts facts={[[m.requester, people[requester] || requester], ...facts]} />
      {files.length > 0 && (
        <div class="row wrap">
          {files.map((file) => (
            <Button key={file.id} small icon={Paperclip} onClick={() => onFile(file)}>
              {file.name}
            </Button>
          ))}
        </div>
      )}
    </>
  );
}

export const saveAs = (href: string, download: string) => Object.assign(document.createElement("a"), { href, download }).click();
