import { api, type Schemas } from "../api/client";
import type { Session } from "../app/session";
import type { Filled } from "../forms";
import { attach, checkSizes } from "../tickets/files";
import type { Priority } from "../tickets/parts";
import { m } from "./messages";

/** A user task: of a ticket in any engine, or of an instance in the built-in engine that has no ticket. */
export interface Task {
  address: string;
  name: string;
  /** What it belongs to. */
  subject: string;
  tenant: string;
  assignee: string;
  candidates: string[];
  priority: Priority;
  due?: string;
  workable: boolean;
  /** Only a task without a ticket is listed while it is suspended. */
  suspended?: boolean;
  approval?: Schemas["Approval"];
  claim(): Promise<unknown>;
  /** Hands it to a user, or with "" back to its candidates. */
  assign(user: string): Promise<unknown>;
  /** Next chooses among the ways out of it. */
  complete(filled: Filled, next?: string): Promise<unknown>;
}

export function ticketTask(task: Schemas["InboxTask"] & { summary?: object }): Task {
  const { id, workspace, ticket } = task;
  const path = { id };
  return {
    ...task,
    address: `/inbox/${id}`,
    subject: `#${ticket.number} · ${ticket.title}`,
    tenant: workspace,
    candidates: [...task.candidateGroups, ...task.candidateUsers],
    priority: ticket.priority,
    claim: () => api.post("/inbox/{id}/claim", { path }),
    assign: (assignee) => api.post("/inbox/{id}/assign", { path, body: { assignee } }),
    async complete({ data, files }, next) {
      checkSizes(files);
      // The files go first, so that whoever gets the next task has them. The server keeps one copy, however often it is tried.
      const failed = await attach({ workspace, id: ticket.id }, files, task.summary && id);
      if (failed.length > 0) throw new Error(failed.map(({ cause }) => cause).join(" "));
      await api.post("/inbox/{id}/complete", { path, body: { variables: data, next } });
    },
  };
}

export function engineTask(task: Schemas["Task"], { me, can }: Session): Task {
  const { key, tenant, assignee = "", priority = 50 } = task;
  const path = { key };
  return {
    address: `/inbox/engine/${key}`,
    name: task.name || task.element,
    subject: [task.process, task.businessKey].filter(Boolean).join(" · "),
    tenant,
    assignee,
    candidates: [...(task.candidateGroups ?? []), ...(task.candidateUsers ?? [])],
    priority: priority > 75 ? "urgent" : priority > 50 ? "high" : priority > 25 ? "normal" : "low",
    due: task.due,
    suspended: task.suspended,
    workable: !task.suspended && (can("operate", tenant) || (can("work", tenant) && ["", me.name].includes(assignee))),
    claim: () => api.post("/tasks/{key}/claim", { path }),
    assign: (user) => (user ? api.patch("/tasks/{key}", { path, body: { assignee: user } }) : api.post("/tasks/{key}/release", { path })),
    async complete({ data, files }, next) {
      if (files.length > 0) throw new Error(m.noFiles);
      await api.post("/tasks/{key}/complete", { path, body: { variables: data, next } });
    },
  };
}

const ticketId = /^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/;

/** A ticket's instance runs in its workspace's tenant, with the ticket's id as its business key. */
export const hasTicket = (task: Schemas["Task"], { workspaces }: Session) =>
  ticketId.test(task.businessKey ?? "") && workspaces.some(({ key }) => key === task.tenant);
