import { ScrollText } from "lucide-preact";
import { useList } from "../api/hooks";
import { Card, Empty, ListTable, Person, Time } from "../kit";
import { m } from "./messages";

export function Audit() {
  return (
    <Card flush title={m.audit} hint={m.auditHint}>
      <ListTable
        label={m.audit}
        list={useList("/audit", {})}
        rowKey={(entry) => entry.id}
        empty={<Empty icon={ScrollText} title={m.noAudit} />}
        columns={[
          { title: m.when, align: "fit", cell: (entry) => <Time at={entry.time} /> },
          { title: m.user, cell: (entry) => entry.actor && <Person name={entry.actor} /> },
          { title: m.action, cell: (entry) => <span class="mono">{entry.action}</span> },
          {
            title: m.target,
            optional: true,
            cell: (entry) => (
              <>
                {[entry.tenant, entry.target].filter(Boolean).join(" / ")}
                <span class="hint">{entry.detail}</span>
              </>
            ),
          },
        ]}
      />
    </Card>
  );
}
