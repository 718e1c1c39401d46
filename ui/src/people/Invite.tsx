import { MailPlus } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, type Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useWorkspace } from "../app/session";
import { language, languages } from "../i18n";
import { common } from "../i18n/common";
import { Button, CopyButton, Dialog, Form, Notice, Select, Textarea, useForm } from "../kit";
import { m } from "../settings/messages";
import { splitAddresses } from "./addresses";
import { p } from "./messages";

const { worker: _, ...roles } = m.roleNames;

export function Invite() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={MailPlus} onClick={() => setOpen(true)}>
        {p.invite}
      </Button>
      {open && <InviteDialog onClose={() => setOpen(false)} />}
    </>
  );
}

function InviteDialog({ onClose }: { onClose: () => void }) {
  const { key } = useWorkspace();
  const { values, bind, set } = useForm({ addresses: "", role: "requester" as keyof typeof roles, language });
  const [results, setResults] = useState<Schemas["InvitationResult"][]>([]);
  const invite = useAction(
    async () => {
      const waiting = splitAddresses(values.addresses);
      for (const [i, email] of waiting.entries()) {
        const displayName = email.match(/^\s*"?(.*?)"?\s*</)?.[1];
        const body = { email, displayName, roles: [values.role], language: values.language };
        const result = await api.post("/workspaces/{key}/invitations", { path: { key }, body });
        setResults((old) => [...old.filter(({ user }) => user !== result.user), result]);
        set({ addresses: waiting.slice(i + 1).join("\n") });
      }
    },
    { inline: true },
  );
  return (
    <Dialog title={p.inviteTitle} onClose={onClose}>
      <Form onSubmit={invite.run}>
        <div class="dialog-body stack">
          <Textarea label={p.addresses} hint={p.addressesHint} required {...bind("addresses")} />
          <div class="columns">
            <Select label={m.roles} options={roles} {...bind("role")} />
            <Select label={p.language} options={languages} {...bind("language")} />
          </div>
          {results.map(({ user, pending, link }) => (
            <Notice key={user} tone="success" action={link && <CopyButton text={link} />}>
              <strong>{user}</strong> {link ? p.passOn : pending ? p.mailed : p.hasAccount}
              {link && <p class="mono prose">{link}</p>}
            </Notice>
          ))}
          {invite.error && <Notice tone="danger">{invite.error.message}</Notice>}
        </div>
        <footer>
          <Button onClick={onClose}>{common.close}</Button>
          <Button type="submit" variant="primary" busy={invite.busy}>
            {p.invite}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}
