import { useMemo } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { useFilters } from "../../kit";

export type Filter = NonNullable<Schemas["NewOperation"]["filter"]>;

/** The instances that a change is for: those that meet the filter and, if there are keys, are among them. */
export interface Scope {
  filter: Filter;
  keys?: number[];
}

const states = {
  active: { state: ["active"] },
  failing: { state: ["active"], hasIncident: true },
  suspended: { state: ["active"], suspended: true },
  ended: { state: ["completed", "cancelled", "terminated"] },
  completed: { state: ["completed"] },
  cancelled: { state: ["cancelled", "terminated"] },
  all: {},
} satisfies Record<string, Filter>;

const periods: Record<string, number> = { hour: 3_600_000, day: 86_400_000, week: 7 * 86_400_000, month: 30 * 86_400_000 };

const comparison = /^[^=!<>]+(!=|[<>=])/;

/** The filters of a list of instances, which live in the address, and what they mean to the server. */
export function useInstanceFilter(definition?: number) {
  const [values, set] = useFilters({ state: "active" as keyof typeof states, since: "", search: "", element: "" });
  const { state, since, element } = values;
  const search = values.search.trim();
  const filter: Filter = useMemo(
    () => ({
      ...states[state],
      definition,
      element: element || undefined,
      startedFrom: periods[since] ? new Date(Date.now() - periods[since]).toISOString() : undefined,
      ...(comparison.test(search) ? { variable: [search] } : { businessKey: search || undefined }),
    }),
    [state, since, search, element, definition],
  );
  return { values, set, filter };
}
