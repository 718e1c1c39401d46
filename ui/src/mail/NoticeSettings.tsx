import { api, type Schemas } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { common } from "../i18n/common";
import { Async, Button, Card, Checkbox, Notice, Table } from "../kit";
import { m } from "./messages";

type Choice = Schemas["NoticeChoice"];

export function NoticeSettings() {
  const settings = useGet("/notices/settings", {});
  const change = useAction((body: Schemas["NoticeChoices"]) => api.patch("/notices/settings", { body }), { success: common.saved });
  const column = (where: "app" | "mail", title: string) => ({
    title,
    align: "fit" as const,
    cell: (choice: Choice) =>
      !(where === "app" && choice.mailOnly) && (
        <Checkbox
          bare
          label={`${m.kinds[choice.kind] ?? choice.kind}: ${title}`}
          checked={choice[where]}
          onChange={(on) => change.run({ choices: [{ ...choice, [where]: on }] })}
        />
      ),
  });
  return (
    <Async result={settings}>
      {({ choices, mail, address, blocked }) => (
        <>
          {blocked ? (
            <Notice tone="danger" action={<Button onClick={() => change.run({ unblock: true })}>{m.unblock}</Button>}>
              {m.blocked} {blocked}
            </Notice>
          ) : (
            <Notice>{mail === "none" ? m.noServer : address ? m.mailGoesTo(address) : m.noAddress}</Notice>
          )}
          <Card flush title={m.notices} hint={m.choicesHint}>
            <Table
              label={m.notices}
              rows={choices}
              rowKey={({ kind }) => kind}
              columns={[{ title: m.event, cell: ({ kind }) => m.kinds[kind] ?? kind }, column("app", m.inApp), column("mail", m.byMail)]}
            />
          </Card>
        </>
      )}
    </Async>
  );
}
