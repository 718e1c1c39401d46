import { useEffect, useMemo, useState } from "preact/hooks";
import { ApiError } from "../../api/client";
import { useGet, useList } from "../../api/hooks";
import { Diagram } from "../../diagram";
import { formatTime } from "../../i18n/format";
import { Async, Button, Notice, Page, Segmented, useFilters } from "../../kit";
import { FailureDetails } from "../../steps/Status";
import Unserved from "../../steps/Unserved";
import { Stepper } from "../Stepper";
import { isNotable, type Moment, replay } from "./history";
import { InstanceActions, InstanceIncidents } from "./InstanceActions";
import { Decisions, Details, Waits } from "./InstancePanels";
import { InstanceVariables } from "./InstanceVariables";
import { m } from "./messages";
import { drawnAs, type Instance, type Model, showLoad, useModel } from "./model";
import { crumbsOf, Pending, State } from "./parts";
import { Timeline } from "./Timeline";

export function InstancePage({ id }: { id: number }) {
  const instance = useGet("/instances/{key}", { path: { key: id } });
  const model = useModel(instance.data?.definition);
  const gone = instance.error instanceof ApiError && instance.error.status === 404;
  if (instance.data && model.data && !gone) return <Inspector instance={instance.data} model={model.data} />;
  return <Pending result={instance.data && !gone ? model : instance} />;
}

const pageSize = 1000;
// Lists of up to four pages stay live.
const eagerEvents = 4 * pageSize;

const countBy = (elements: Iterable<string>) =>
  [...Map.groupBy(elements, (element) => element)].map(([id, all]) => [id, all.length] as const);

/** Draws a moment. Tokens that wait at a join or before an element are not in the history, so the present brings its own. */
function picture({ visited, cancelled, tokens, incidents }: Moment, present?: Instance) {
  const counts = present ? Object.entries(present.tokens ?? {}) : countBy(tokens.values());
  const { markers, badges } = showLoad([
    ...counts.map(([element, tokens]) => ({ element, tokens, incidents: 0 })),
    ...countBy(incidents.values()).map(([element, incidents]) => ({ element, tokens: 0, incidents })),
  ]);
  return { markers: { visited: [...visited].map(drawnAs), cancelled: [...cancelled], ...markers }, badges };
}

function Inspector({ instance, model }: { instance: Instance; model: Model }) {
  const [view, set] = useFilters({ step: "", panel: "variables" as keyof typeof m.panels });
  const history = useList("/instances/{key}/history", { path: { key: instance.key }, query: { limit: pageSize } });
  const { data: events, more } = history;
  useEffect(() => void (events && events.length < eagerEvents && more?.()), [events, more]);
  const entries = useMemo(() => events?.filter(isNotable) ?? [], [events]);

  // Browsers limit how often the address may change, so it trails the slider.
  const [step, setStep] = useState(Number(view.step) || undefined);
  // biome-ignore lint/correctness/useExhaustiveDependencies: set is new at each render, and reads the address anew.
  useEffect(() => {
    const timer = setTimeout(() => set({ step: String(step ?? "") }), 300);
    return () => clearTimeout(timer);
  }, [step]);

  // The stop after the last entry is the present.
  const past = step ? entries[step - 1] : undefined;
  const at = step && past ? step - 1 : entries.length;
  const go = (index: number) => setStep(index < entries.length ? index + 1 : undefined);
  function goToVisit(element?: string) {
    const index = entries.findLastIndex((entry) => entry.kind === "element-entered" && entry.element === element);
    if (index >= 0) go(index);
  }
  const moment = useMemo(() => replay(events ?? [], past?.position), [events, past]);
  const shown = useModel(past ? moment.definition : instance.definition).data ?? model;
  const drawing = useMemo(() => picture(moment, past ? undefined : instance), [moment, past, instance]);

  return (
    <Page
      title={`#${instance.key}`}
      crumbs={crumbsOf(model.definition)}
      badge={<State instance={instance} />}
      actions={<InstanceActions instance={instance} model={model} />}
      layout="fill"
    >
      {instance.incidents > 0 && <InstanceIncidents instance={instance} model={model} />}
      {instance.incidents > 0 && <FailureDetails instance={instance.key} />}
      <Unserved steps={instance.unserved} />
      <div class="stage">
        <Diagram xml={shown.xml} {...drawing} onSelect={goToVisit} />
      </div>
      <div class="toolbar scrubber">
        <Stepper at={at} last={entries.length} onChange={go} />
        <span class="muted">
          {past ? formatTime(past.time) : instance.ended ? m.theEnd : m.now} · v{shown.definition.version}
        </span>
        <Button small disabled={!past} onClick={() => setStep(undefined)}>
          {instance.ended ? m.toEnd : m.toNow}
        </Button>
      </div>
      <div class="inspector">
        <section aria-label={m.history}>
          <header>
            <h2>{m.history}</h2>
          </header>
          {more && events && events.length >= eagerEvents && <Notice>{m.partialHistory(events.length)}</Notice>}
          <Async result={history}>
            {() => <Timeline entries={entries} at={at} model={shown} more={past ? more : undefined} onPick={go} />}
          </Async>
        </section>
        <section aria-label={m.panels[view.panel]}>
          <header>
            <Segmented label={m.show} value={view.panel} options={m.panels} onChange={(panel) => set({ panel })} />
          </header>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it. */}
          <div class="scroller" tabIndex={0}>
            {view.panel === "variables" && <InstanceVariables instance={instance} model={shown} moment={moment} past={past} />}
            {view.panel === "decisions" && <Decisions events={moment.decisions} model={shown} />}
            {view.panel === "waits" && <Waits instance={instance} model={model} />}
            {view.panel === "details" && <Details instance={instance} model={model} />}
          </div>
        </section>
      </div>
    </Page>
  );
}
