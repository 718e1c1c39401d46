import { useState } from "preact/hooks";
import { api } from "../api/client";
import { m as app } from "../app/messages";
import { useSession } from "../app/session";
import { setTheme, theme } from "../app/theme";
import { language, languages, setLanguage } from "../i18n";
import { Button, Card, Facts, FormDialog, Input, Person, Select, useForm } from "../kit";
import { useStore } from "../kit/store";
import { p } from "../people/messages";
import { Absence } from "../people/Profile";
import { m } from "./messages";

export function Account() {
  const { me, workspaces } = useSession();
  const roles = workspaces.map(({ name, roles }) => `${name}: ${roles.map((role) => m.roleNames[role]).join(", ")}`);
  const [changing, setChanging] = useState(false);
  // Mail follows the choice too.
  const chooseLanguage = (code: string) => void api.patch("/me", { body: { language: code } }).finally(() => setLanguage(code));
  return (
    <>
      <Card title={m.account} actions={me.hasPassword && <Button onClick={() => setChanging(true)}>{m.changePassword}</Button>}>
        <Facts
          facts={[
            [m.user, <Person key="name" name={me.name} />],
            [m.userName, me.name],
            [m.email, me.email],
            [p.manager, me.manager && <Person key="manager" name={me.manager} />],
            [p.department, me.department],
            [m.groups, me.groups.join(", ")],
            [m.roles, me.admin ? m.admin : roles.join("; ")],
            [m.version, me.version],
          ]}
        />
      </Card>
      <Card title={m.appearance}>
        <div class="columns">
          <Select<string> label={app.theme} value={useStore(theme)} options={app.themes} onChange={setTheme} />
          <Select label={app.language} value={language} options={languages} onChange={chooseLanguage} />
        </div>
      </Card>
      <Absence />
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </>
  );
}

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const { values, bind } = useForm({ current: "", password: "" });
  return (
    <FormDialog
      title={m.changePassword}
      success={m.passwordChanged}
      onClose={onClose}
      onSubmit={() => api.put("/me/password", { body: values })}
    >
      <Input label={m.currentPassword} type="password" required autoComplete="current-password" {...bind("current")} />
      <Input label={m.newPassword} type="password" required autoComplete="new-password" {...bind("password")} />
    </FormDialog>
  );
}
