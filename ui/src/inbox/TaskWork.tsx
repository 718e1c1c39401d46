import "./task.css";
import { Check, ListChecks, UserRoundPen } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useSession } from "../app/session";
import { Answers, type FormHandle, formFieldSpec } from "../forms";
import { Button, classes, Form, Menu, Notice, Person, toast } from "../kit";
import { dropDrafts } from "../kit/draft";
import { PersonChoices } from "../tickets/PersonChoices";
import { attach, Due } from "../tickets/parts";
import { m } from "./messages";

export type Task = Schemas["InboxTask"];

/** A task's heading, with who holds it. */
export function TaskCard({ task, linked, children }: { task: Task; linked?: boolean; children?: ComponentChildren }) {
  const { me, can } = useSession();
  const path = { id: task.id };
  const claim = useAction(() => api.post("/inbox/{id}/claim", { path }));
  const assign = useAction((assignee: string) => api.post("/inbox/{id}/assign", { path, body: { assignee } }));
  const candidates = [...task.candidateGroups, ...task.candidateUsers].join(", ");
  const assignable = task.workable && can("work", task.workspace);
  return (
    <section class={classes("card task", task.workable && "workable")} aria-label={task.name}>
      <header>
        <ListChecks />
        <div class="grow">
          <h3>{task.name}</h3>
          <div class="row wrap hint">
            {task.assignee ? <Person name={task.assignee} /> : candidates ? m.waitingFor(candidates) : m.unclaimed}
            <Due at={task.due} />
          </div>
        </div>
        {assignable && !task.assignee && (
          <Button busy={claim.busy} onClick={() => claim.run()}>
            {m.claim}
          </Button>
        )}
        {assignable && task.assignee === me.name && (
          <Button busy={assign.busy} onClick={() => assign.run("")}>
            {m.release}
          </Button>
        )}
        {assignable && (
          <Menu trigger={{ variant: "ghost", icon: UserRoundPen, label: m.assign }}>
            <PersonChoices workspace={task.workspace} value={task.assignee} onSelect={assign.run} />
          </Menu>
        )}
        {linked && task.workable && <Button href={`/inbox/${task.id}`}>{m.open}</Button>}
      </header>
      {children}
    </section>
  );
}

/** The variables that the desk sets itself, and takes no change of. */
const deskVariable = /^ticket(Id|Number|Title|Requester|Assignee|Priority)$/;

/** A task with its form. */
export function TaskWork({ task, onDone }: { task: Schemas["InboxTaskDetail"]; onDone?: () => void }) {
  const answers = useRef<FormHandle>();
  const draft = `task/${task.id}`;
  const complete = useAction(
    async () => {
      const filled = answers.current?.collect();
      if (!filled) return;
      await attach({ workspace: task.workspace, id: task.ticket.id }, filled.files);
      await api.post("/inbox/{id}/complete", { path: { id: task.id }, body: { variables: filled.data } });
      dropDrafts(draft);
      toast(m.completed(task.name));
      onDone?.();
    },
    { inline: true },
  );
  const plain = !task.form && !task.formFields;
  const values =
    task.formFields?.map((field) => [field.id, field.value] as const) ??
    Object.entries(task.variables).filter(([name]) => !plain || !deskVariable.test(name));
  return (
    <TaskCard task={task}>
      <Form class="card-body stack" onSubmit={complete.run}>
        {task.description && <p class="prose muted">{task.description}</p>}
        {!task.workable && <Notice>{m.held(task.assignee)}</Notice>}
        {plain && task.workable && <p class="hint">{m.noForm}</p>}
        {/* When the ticket changes, the form starts anew with its draft on top, lest it send old values back. */}
        <Answers
          key={JSON.stringify(values.filter(([name]) => !deskVariable.test(name)))}
          schema={task.form}
          fields={task.formFields?.map(formFieldSpec)}
          values={Object.fromEntries(values)}
          readOnly={!task.workable}
          draft={draft}
          handle={answers}
        />
        {complete.error && <Notice tone="danger">{complete.error.message}</Notice>}
        {task.workable && (
          <Button type="submit" variant="primary" class="task-submit" icon={Check} busy={complete.busy}>
            {m.complete}
          </Button>
        )}
      </Form>
    </TaskCard>
  );
}
