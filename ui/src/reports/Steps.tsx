import { useMemo, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import type { Schemas } from "../api/client";
import { useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { Diagram, type DiagramBadge } from "../diagram";
import { formatNumber } from "../i18n/format";
import { Card, Notice, Select, Table } from "../kit";
import { formatWork } from "../sla/messages";
import { type Scope, ticketsAddress } from "./figures";
import { m } from "./messages";
import { ExportButton, percent } from "./parts";

type Process = Schemas["ProcessTimes"];
type Step = Schemas["StepTime"];

/** Shows on each process's diagram which steps used the working time. */
export function Steps({ scope }: { scope: Scope }) {
  const { key } = useWorkspace();
  const { data, error } = useGet("/workspaces/{key}/report/steps", { path: { key }, query: scope }, { keep: true, live: false });
  const [chosen, setChosen] = useState("");
  const processes = data?.items ?? [];
  const shown = processes.find(({ process }) => process === chosen) ?? processes[0];
  if (error) return <Notice tone="danger">{error.message}</Notice>;
  if (!shown) return null;
  const options = processes.map(({ process, name, tickets }) => [process, `${name || process} (${formatNumber(tickets)})`] as const);
  return (
    <Card flush title={m.steps} hint={m.stepsHint} actions={<ExportButton scope={scope} part="steps" />}>
      <div class="report-choice">
        <Select bare label={m.process} value={shown.process} options={options} onChange={setChosen} />
      </div>
      <ProcessSteps process={shown} scope={scope} />
    </Card>
  );
}

function ProcessSteps({ process: { process, xml, steps }, scope }: { process: Process; scope: Scope }) {
  const { base } = useWorkspace();
  const [, navigate] = useLocation();
  const total = steps.reduce((sum, step) => sum + step.totalSeconds, 0);
  const share = (step: Step) => (total && step.totalSeconds / total) || 0;
  const address = (element: string) => ticketsAddress(base, scope, { step: `${process}/${element}` });
  const marks = useMemo(() => {
    const busiest = steps.find((step) => !step.waiting && step.totalSeconds > 0);
    const badges = steps
      .filter((step) => step.totalSeconds >= total / 200)
      .map(
        (step): DiagramBadge => ({
          element: step.element,
          corner: "top-right",
          text: percent(Math.round((100 * step.totalSeconds) / (total || 1))) ?? "",
          title: `${m.total}: ${formatWork(step.totalSeconds)}`,
          tone: step.waiting ? "neutral" : step === busiest ? "warning" : "accent",
        }),
      );
    return { badges, markers: { changed: busiest ? [busiest.element] : [] } };
  }, [steps, total]);
  const open = (element?: string) => element && steps.some((step) => step.element === element) && navigate(address(element));
  return (
    <>
      {xml && (
        <div class="report-diagram">
          <Diagram inline xml={xml} {...marks} onSelect={open} />
        </div>
      )}
      <Table
        label={m.steps}
        rows={steps}
        rowKey={(step) => step.element}
        columns={[
          {
            title: m.step,
            cell: (step) => (
              <>
                <Link className="row-link" href={address(step.element)}>
                  {step.name || step.element}
                </Link>
                {step.waiting && <span class="hint">{m.waiting}</span>}
              </>
            ),
          },
          {
            title: m.share,
            optional: true,
            cell: (step) => (
              <span class="meter" role="img" aria-label={percent(100 * share(step))}>
                <i class={step.waiting ? "tone-neutral" : "tone-accent"} style={{ width: `${100 * share(step)}%` }} />
              </span>
            ),
          },
          { title: m.total, align: "end", cell: (step) => formatWork(step.totalSeconds) },
          { title: m.tickets, align: "end", cell: (step) => formatNumber(step.tickets) },
          { title: m.median, align: "end", cell: (step) => formatWork(step.medianSeconds) },
          { title: m.p90, align: "end", optional: true, cell: (step) => formatWork(step.p90Seconds) },
        ]}
      />
    </>
  );
}
