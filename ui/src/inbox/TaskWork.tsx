import "./task.css";
import { Check, ListChecks, UserRoundPen } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useSession } from "../app/session";
import { Answers, type FormHandle, formFieldSpec } from "../forms";
import { Button, classes, Form, Menu, Notice, Person, toast } from "../kit";
import { dropDrafts } from "../kit/draft";
import { PersonChoices } from "../tickets/PersonChoices";
import { Due } from "../tickets/parts";
import { m } from "./messages";
import type { Task } from "./task";

/** A task's heading, with who holds it. */
export function TaskCard({ task, children }: { task: Task; children?: ComponentChildren }) {
  const { me, can } = useSession();
  const claim = useAction(task.claim);
  const assign = useAction(task.assign);
  const assignable = task.workable && can("work", task.tenant);
  return (
    <section class={classes("card task", task.workable && "workable")} aria-label={task.name}>
      <header>
        <ListChecks />
        <div class="grow">
          <h3>{task.name}</h3>
          <div class="row wrap hint">
            {task.assignee ? (
              <Person name={task.assignee} />
            ) : task.candidates.length > 0 ? (
              m.waitingFor(task.candidates.join(", "))
            ) : (
              m.unclaimed
            )}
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
            <PersonChoices workspace={task.tenant} value={task.assignee} onSelect={assign.run} />
          </Menu>
        )}
        {!children && task.workable && <Button href={task.address}>{m.open}</Button>}
      </header>
      {children}
    </section>
  );
}

/** The variables that the desk sets itself, and takes no change of. */
const deskVariable = /^ticket(Id|Number|Title|Requester|Assignee|Priority)$/;

type Detail = Partial<Pick<Schemas["InboxTaskDetail"], "description" | "form" | "formFields" | "variables">>;

/** A task with its form. */
export function TaskWork({ task, detail, onDone }: { task: Task; detail: Detail; onDone?: () => void }) {
  const { description, form, formFields, variables = {} } = detail;
  const answers = useRef<FormHandle>();
  const complete = useAction(
    async () => {
      const filled = answers.current?.collect();
      if (!filled) return;
      await task.complete(filled);
      dropDrafts(task.address);
      toast(m.completed(task.name));
      onDone?.();
    },
    { inline: true },
  );
  const own =
    formFields?.map((field) => [field.id, field.value] as const) ?? Object.entries(variables).filter(([name]) => !deskVariable.test(name));
  return (
    <TaskCard task={task}>
      <Form class="card-body stack" onSubmit={complete.run}>
        {description && <p class="prose muted">{description}</p>}
        {!task.workable && task.assignee && <Notice>{m.held(task.assignee)}</Notice>}
        {!form && !formFields && task.workable && <p class="hint">{m.noForm}</p>}
        {/* When the variables change, the form starts anew with its draft on top, lest it send old values back. */}
        <Answers
          key={JSON.stringify(own)}
          schema={form}
          fields={formFields?.map(formFieldSpec)}
          values={form ? variables : Object.fromEntries(own)}
          readOnly={!task.workable}
          draft={task.address}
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
