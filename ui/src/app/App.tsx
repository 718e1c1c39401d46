import { QueryClientProvider, useQuery } from "@tanstack/preact-query";
import { Router, useRoute } from "wouter-preact";
import { ApiError, api } from "../api/client";
import { queries, useList } from "../api/hooks";
import { adoptLanguage } from "../i18n";
import { Async, Dialog, Failure, lazy } from "../kit";
import { Confirmation } from "../kit/Dialog";
import { keepDraftsOf } from "../kit/draft";
import { guardNavigation } from "../kit/leave";
import { Toasts } from "../kit/Toasts";
import { Login, LoginForm } from "./Login";
import { m } from "./messages";
import { Shell } from "./Shell";
import { holds, type Me, SessionContext } from "./session";

const LinkPages = lazy(() => import("../people/LinkPages"));

export function App() {
  return (
    <QueryClientProvider client={queries}>
      <Router aroundNav={guardNavigation}>
        {["/answer", "/password"].includes(location.pathname) ? <LinkPages /> : <Gate />}
        <Confirmation />
        <Toasts />
      </Router>
    </QueryClientProvider>
  );
}

function Gate() {
  const { data: me, error, refetch } = useQuery({ queryKey: ["session"], queryFn: () => api.get("/me", {}) });
  const loggedOut = error instanceof ApiError && error.status === 401;
  if (!me && loggedOut) return <Login onLogin={refetch} />;
  if (!me) return error && <Failure error={error} retry={refetch} />;

  keepDraftsOf(me.name);
  adoptLanguage(me.language);

  // The page stays under the dialog, so that nothing typed is lost when a login ends.
  async function resume() {
    if ((await refetch()).data?.name !== me?.name) location.reload();
  }
  return (
    <>
      <Workspaces me={me} />
      {loggedOut && (
        <Dialog title={m.logInTitle} onClose={() => location.reload()}>
          <div class="dialog-body stack">
            <p class="muted">{m.expired}</p>
            <LoginForm name={me.name} onLogin={resume} />
          </div>
        </Dialog>
      )}
    </>
  );
}

function Workspaces({ me }: { me: Me }) {
  const list = useList("/workspaces", { query: { limit: 1000 } });
  const [, params] = useRoute("/w/:workspace/*?");
  return (
    <Async result={list}>
      {(workspaces) => {
        const find = (key: string | null | undefined) => workspaces.find((workspace) => workspace.key === key);
        const workspace = find(params?.workspace) ?? find(localStorage.getItem("potok.workspace")) ?? workspaces[0];
        return (
          <SessionContext.Provider value={{ me, workspaces, workspace, can: (right, tenant) => holds(me, right, tenant) }}>
            <Shell />
          </SessionContext.Provider>
        );
      }}
    </Async>
  );
}
