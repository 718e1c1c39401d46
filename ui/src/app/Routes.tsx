import { Waves } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { Redirect, Route, Switch } from "wouter-preact";
import { Button, Empty, Forbidden, lazy, NotFound, Page } from "../kit";
import { destinations } from "./destinations";
import { m } from "./messages";
import { type Right, useSession } from "./session";

const Modeller = lazy(() => import("../studio/Modeller"));
const Operations = lazy(() => import("../studio/Operations"));

const bare = (content: ComponentChildren) => <Page title="Potok">{content}</Page>;

export function Routes() {
  const { workspace, can } = useSession();
  const inWorkspace = (path: string, right: Right, View: ComponentType) => (
    <Route path={`/w/:workspace${path}`}>
      {(params: Record<string, string | undefined>) => {
        if (!workspace || params.workspace !== workspace.key) return bare(<NotFound />);
        return can(right, workspace.key) ? <View key={workspace.key} /> : bare(<Forbidden />);
      }}
    </Route>
  );
  return (
    <Switch>
      <Route path="/" component={Start} />
      {inWorkspace("/models/*?", "model", Modeller)}
      <Route path="/operations/*?">{can("inspect") ? <Operations /> : bare(<Forbidden />)}</Route>
      <Route>{bare(<NotFound />)}</Route>
    </Switch>
  );
}

function Start() {
  const session = useSession();
  const first = destinations(session).find((place) => place.local);
  if (first) return <Redirect to={first.href} replace />;
  return bare(
    <Empty icon={Waves} title={m.welcome} hint={session.me.admin ? m.welcomeAdmin : m.welcomeMember}>
      {session.me.admin && (
        <Button variant="primary" href="/settings/workspaces/new">
          {m.newWorkspace}
        </Button>
      )}
      {session.can("inspect") && <Button href="/operations">{m.operations}</Button>}
    </Empty>,
  );
}
