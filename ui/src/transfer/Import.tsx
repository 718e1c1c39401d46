import "./transfer.css";
import { useQuery } from "@tanstack/preact-query";
import { FileUp } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { address, exchange, type Schemas } from "../api/client";
import { refresh } from "../api/hooks";
import { useSession, useWorkspace } from "../app/session";
import { Button, Card, Checkbox, FileButton, Input, Loading, Notice, Segmented, Select } from "../kit";
import { m } from "./messages";
import { Outcomes, UnknownWords } from "./Outcomes";
import { followImport, type Progress } from "./progress";

type Kind = keyof typeof m.kinds;

export function Import() {
  const { me } = useSession();
  const workspace = useWorkspace().key;
  const [kind, setKind] = useState<Kind>("tickets");
  const [chosen, setChosen] = useState<{ file: File; at: number }>();
  return (
    <>
      <Card title={kind === "users" ? m.importUsers : m.importTickets} hint={kind === "users" ? m.usersHint : m.ticketsHint}>
        <div class="row wrap">
          {me.admin && <Segmented label={m.what} value={kind} options={m.kinds} onChange={setKind} />}
          <FileButton
            variant={chosen ? undefined : "primary"}
            icon={FileUp}
            accept=".csv,.tsv,.txt,.xlsx"
            onFiles={([file]) => file && setChosen({ file, at: Date.now() })}
          >
            {chosen ? m.chooseAnother : m.choose}
          </FileButton>
          <span class="truncate muted">{chosen?.file.name}</span>
        </div>
      </Card>
      {chosen && <ImportFile key={`${workspace} ${kind} ${chosen.at}`} workspace={workspace} kind={kind} {...chosen} />}
    </>
  );
}

const encodings = ["windows-1251", "windows-1252", "windows-1250", "koi8-r", "ibm866", "macintosh", "shift_jis", "gbk", "utf-16le"];
const asOptions = (values: string[]) => values.map((value): [string, string] => [value, value]);
const orAutomatic = (options: [string, string][]): [string, string][] => [["", m.automatic], ...options];
const pairs = (record: Record<string, string>) => Object.entries(record).map(([from, to]) => `${from}=${to}`);
const given = (query: object) => Object.fromEntries(Object.entries(query).filter(([, value]) => value));
const targetName = (target: string) => m.targets[target as keyof typeof m.targets] ?? m.field(target.replace(/^fields\./, ""));

/** A run of the import with one query. */
interface Run {
  url: string;
  busy: boolean;
  progress?: Progress;
  error?: Error;
}

/** Runs one import at a time, and stops it when the page is left. */
function useRun(file: File) {
  const [run, setRun] = useState<Run>();
  const current = useRef<AbortController>(null);
  useEffect(() => () => current.current?.abort(), []);
  async function start(url: string) {
    current.current?.abort();
    const own = new AbortController();
    current.current = own;
    const update = (change: Partial<Run>) => current.current === own && setRun((run) => run && { ...run, ...change });
    setRun({ url, busy: true });
    await followImport(url, file, own.signal, (progress) => update({ progress })).catch(
      (error: Error) => own.signal.aborted || update({ error }),
    );
    update({ busy: false });
    void refresh();
  }
  return { run, start, stop: () => current.current?.abort() };
}

function ImportFile({ workspace, kind, file, at }: { workspace: string; kind: Kind; file: File; at: number }) {
  const [reading, setReading] = useState({ encoding: "", sheet: "", headerLine: "" });
  const [values, setValues] = useState({ dateOrder: "", decimal: "", zone: "", role: "" });
  const [effects, setEffects] = useState({ startProcesses: false, runRules: false, notify: false });
  const [map, setMap] = useState<Record<string, string>>({});
  const [words, setWords] = useState<Record<string, string>>({});
  const route = kind === "users" ? "/import/users" : "/workspaces/{key}/import";
  const path = { key: workspace };
  const layout = useQuery({
    queryKey: ["import", route, at, reading],
    queryFn: ({ signal }) =>
      exchange("post", `${route}/layout`, { path, query: given(reading), body: file }, signal) as Promise<Schemas["ImportLayout"]>,
    gcTime: 0,
    refetchOnReconnect: false,
  });
  const { role, ...notation } = values;
  const own = kind === "users" ? { workspace, role } : { ...notation, ...effects, translate: pairs(words) };
  const url = (dryRun: boolean) => address(route, { path, query: given({ ...reading, ...own, map: pairs(map), dryRun }) });
  const { run, start, stop } = useRun(file);
  const [previewURL, importURL] = [url(true), url(false)];
  // biome-ignore lint/correctness/useExhaustiveDependencies: the address has all that a preview depends on
  useEffect(() => {
    const timer = setTimeout(() => void start(previewURL), 300);
    return () => clearTimeout(timer);
  }, [previewURL]);

  const real = run?.url === importURL;
  const { progress } = run ?? {};
  const pending = progress ? progress.totals.created + progress.totals.updated : 0;
  const read = (name: keyof typeof reading) => ({
    value: reading[name],
    disabled: real && run.busy,
    onChange(value: string) {
      setReading({ ...reading, [name]: value });
      setMap({});
    },
  });
  const bind = (name: keyof typeof values) => ({
    value: values[name],
    disabled: real && run.busy,
    onChange: (value: string) => setValues({ ...values, [name]: value }),
  });
  return (
    <>
      <Card title={m.columns}>
        <div class="stack">
          <div class="columns import-options">
            {layout.data?.sheets ? (
              <Select label={m.sheet} options={asOptions(layout.data.sheets)} {...read("sheet")} value={layout.data.sheet ?? ""} />
            ) : (
              <Select label={m.encoding} options={[["", "UTF-8, UTF-16"], ...asOptions(encodings)]} {...read("encoding")} />
            )}
            <Input label={m.headerLine} type="number" min={1} placeholder={String(layout.data?.headerLine ?? "")} {...read("headerLine")} />
            {kind === "users" ? (
              <Select label={m.role} options={Object.entries(m.roles)} {...bind("role")} value={role || "requester"} />
            ) : (
              <>
                <Select label={m.dateOrder} options={orAutomatic(Object.entries(m.dateOrders))} {...bind("dateOrder")} />
                <Select label={m.decimal} options={orAutomatic(Object.entries(m.decimals))} {...bind("decimal")} />
                <Select
                  label={m.zone}
                  hint={values.zone ? undefined : layout.data?.zone && m.zoneHint(layout.data.zone)}
                  options={[["", m.zoneDefault], ...asOptions(Intl.supportedValuesOf("timeZone"))]}
                  {...bind("zone")}
                />
              </>
            )}
          </div>
          <div class="columns import-options">
            {layout.data?.columns.map(({ name, target, samples }, i, all) => {
              const column = name && all.filter((other) => other.name === name).length === 1 ? name : `#${i + 1}`;
              const targets = new Set([
                ...layout.data.targets,
                target,
                ...(kind === "tickets" && name ? [`fields.${name.replace(/^fields\./, "")}`] : []),
              ]);
              targets.delete("");
              return (
                <Select
                  key={i}
                  label={name || column}
                  hint={samples.join(" · ").slice(0, 90)}
                  value={map[column] ?? target}
                  disabled={real && run.busy}
                  options={[["", m.leaveOut], ...[...targets].map((target): [string, string] => [target, targetName(target)])]}
                  onChange={(target) => setMap({ ...map, [column]: target })}
                />
              );
            })}
          </div>
          {kind === "tickets" && (
            <div class="choices">
              {(Object.keys(effects) as (keyof typeof effects)[]).map((name) => (
                <Checkbox
                  key={name}
                  label={m.effects[name]}
                  checked={effects[name]}
                  disabled={real && run.busy}
                  onChange={(on) => setEffects({ ...effects, [name]: on })}
                />
              ))}
            </div>
          )}
        </div>
      </Card>
      <Card title={real ? m.result : m.preview} hint={real ? undefined : m.previewHint}>
        <div class="stack">
          {run?.error && <Notice tone="danger">{run.error.message}</Notice>}
          {(!run || (run.busy && !progress)) && <Loading />}
          {progress && !progress.finished && (
            <progress class="import-progress" aria-label={m.progress} value={progress.totals.done} max={progress.totals.rows} />
          )}
          {real && !run.busy && (
            <Notice tone={progress?.finished ? "success" : "warning"}>{progress?.finished ? m.finished : m.stopped}</Notice>
          )}
          {kind === "tickets" && (
            <UnknownWords workspace={workspace} unknown={progress?.unknown} words={words} disabled={real && run.busy} onChange={setWords} />
          )}
          {progress && <Outcomes progress={progress} />}
          <div class="form-actions">
            {real && run.busy && <Button onClick={stop}>{m.stop}</Button>}
            {real && !run.busy && !progress?.finished && <Button onClick={() => start(importURL)}>{m.resume}</Button>}
            {run?.url === previewURL && progress?.finished && pending === 0 && <p class="muted">{m.nothingNew}</p>}
            {run?.url === previewURL && progress?.finished && pending > 0 && (
              <Button variant="primary" onClick={() => start(importURL)}>
                {m.run(pending)}
              </Button>
            )}
          </div>
        </div>
      </Card>
    </>
  );
}
