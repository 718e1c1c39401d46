import type { Schemas } from "../../api/client";

export type HistoryEvent = Schemas["HistoryEvent"];

// The diagram shows these, or the event beside them says the same.
const silent = /^(flow-taken|element-(completed|migrated)|(job|task)-created|(job|task|timer)-cancelled)$/;

/** Whether an event gets a line in the history and a stop on its slider. */
export const isNotable = (event: HistoryEvent) => !silent.test(event.kind);

export interface Variable {
  name: string;
  value: unknown;
  /** The token or instance that holds it. */
  scope: number;
}

/** An instance at one point of its history. */
export interface Moment {
  definition?: number;
  visited: Set<string>;
  /** Those of the visited whose last visit was cut short. */
  cancelled: Set<string>;
  /** The elements of live tokens and of open incidents, by their keys. */
  tokens: Map<number, string>;
  incidents: Map<number, string>;
  variables: Map<string, Variable>;
  decisions: HistoryEvent[];
}

/** Replays the events up to and including the one at a position. */
export function replay(events: HistoryEvent[], position = Infinity): Moment {
  const moment: Moment = {
    visited: new Set(),
    cancelled: new Set(),
    tokens: new Map(),
    incidents: new Map(),
    variables: new Map(),
    decisions: [],
  };
  for (const event of events) {
    if (event.position > position) break;
    const { key = 0, scope = 0, element = "", name = "" } = event;
    switch (event.kind) {
      case "instance-started":
      case "instance-migrated":
        moment.definition = event.number;
        break;
      case "element-entered":
      case "element-migrated":
        moment.tokens.set(key, element);
        moment.cancelled.delete(element);
        moment.visited.add(element);
        break;
      case "flow-taken":
        moment.visited.add(element);
        break;
      case "element-completed":
      case "element-terminated": {
        // A loop ends after its items, so its own end has the last word.
        const drawn = (moment.tokens.get(key) ?? element).replace(/#multiInstanceBody$/, "");
        moment.cancelled[event.kind === "element-terminated" ? "add" : "delete"](drawn);
        moment.tokens.delete(key);
        break;
      }
      case "variable-created":
      case "variable-updated":
        moment.variables.set(`${scope} ${name}`, { name, scope, value: event.value });
        break;
      case "variable-deleted":
        moment.variables.delete(`${scope} ${name}`);
        break;
      case "incident-raised":
        moment.incidents.set(key, element);
        break;
      case "incident-resolved":
      case "incident-dropped":
        moment.incidents.delete(key);
        break;
      case "decision-evaluated":
        moment.decisions.push(event);
    }
  }
  return moment;
}
