import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { common } from "../i18n/common";
import { Async, Button, Card, confirm, Form, Input, toast } from "../kit";
import { m } from "./messages";

export function Retention() {
  const { key } = useWorkspace();
  const stored = useGet("/workspaces/{key}/retention", { path: { key } });
  return (
    <Card title={m.retention} hint={m.retentionHint}>
      <Async result={stored}>{({ days }) => <Period key={`${key} ${days}`} workspace={key} days={days} />}</Async>
    </Card>
  );
}

function Period({ workspace, days: stored }: { workspace: string; days: number }) {
  const [typed, setTyped] = useState(String(stored || ""));
  const save = useAction(async () => {
    const [path, days] = [{ key: workspace }, Number(typed)];
    const expired = days > 0 && (await api.get("/workspaces/{key}/retention", { path, query: { days } })).expired;
    if (expired && !(await confirm({ title: m.retention, text: m.expire(expired), action: m.erase, danger: true }))) return;
    await api.put("/workspaces/{key}/retention", { path, body: { days } });
    toast(common.saved);
  });
  return (
    <Form class="stack" onSubmit={save.run}>
      <Input label={m.days} hint={m.daysHint} type="number" min={0} max={36500} value={typed} onChange={setTyped} />
      <div class="form-actions">
        <Button type="submit" variant="primary" busy={save.busy}>
          {common.save}
        </Button>
      </div>
    </Form>
  );
}
