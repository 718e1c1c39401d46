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

/** The filter for a period of the start or, for "ended-day", of the end. */
function within(since: string): Filter {
  const length = periods[since.replace("ended-", "")];
  if (!length) return {};
  const from = new Date(Date.now() - length).toISOString();
  return since.startsWith("ended-") ? { endedFrom: from } : { startedFrom: from };
}

/** What the server is asked for a state and a period, as the address names them. */
export const filterOf = (state: keyof typeof states, since = ""): Filter => ({ ...states[state], ...within(since) });

const comparison = /^[^=!<>]+(!=|[<>=])/;

/** The filters of a list of instances, which live in the address, and what they mean to the server. */
export function useInstanceFilter(definition?: number) {
  const [values, set] = useFilters({ state: "active" as keyof typeof states, since: "", search: "", element: "" });
  const { state, since, element } = values;
  const search = values.search.trim();
  const filter: Filter = useMemo(
    () => ({
      ...filterOf(state, since),
      definition,
      element: element || undefined,
      ...(comparison.test(search) ? { variable: [search] } : { search: search || undefined }),
    }),
    [state, since, search, element, definition],
  );
  return { values, set, filter };
}
