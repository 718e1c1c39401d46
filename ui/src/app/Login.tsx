import { ApiError, api } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { language, languages, setLanguage } from "../i18n";
import { Button, Form, Input, Notice, Segmented, useForm } from "../kit";
import { p } from "../people/messages";
import { m } from "./messages";

export function LoginForm({ name = "", onLogin }: { name?: string; onLogin: () => unknown }) {
  const options = useGet("/login", {}, { live: false });
  const { values, bind } = useForm({ name, password: "" });
  const login = useAction(() => api.post("/login", { body: values }).then(onLogin), { inline: true, anonymous: true });
  const wrong = login.error instanceof ApiError && login.error.status === 401;
  return (
    <Form class="stack" onSubmit={login.run}>
      <Input label={m.userName} required autoComplete="username" autoCapitalize="none" autoFocus {...bind("name")} />
      <Input label={m.password} required type="password" autoComplete="current-password" {...bind("password")} />
      {login.error && <Notice tone="danger">{wrong ? m.wrongLogin : login.error.message}</Notice>}
      <Button type="submit" variant="primary" busy={login.busy}>
        {m.logIn}
      </Button>
      {options.data?.oidc && (
        <a class="button" href={api.url("/login/oidc", { query: { next: location.pathname + location.search } })}>
          {m.logInProvider}
        </a>
      )}
    </Form>
  );
}

export function Login({ onLogin }: { onLogin: () => unknown }) {
  return (
    <main class="login">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>{m.logInTitle}</h1>
      <div class="card">
        <LoginForm onLogin={onLogin} />
      </div>
      <a href="/password">{p.forgot}</a>
      <p class="hint">{m.firstLogin}</p>
      <Segmented label={m.language} value={language} options={languages} onChange={setLanguage} />
    </main>
  );
}
