import { Waves } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { Redirect, Route, Switch } from "wouter-preact";
import Inbox from "../inbox/Inbox";
import { Button, Empty, Forbidden, lazy, NotFound, Page } from "../kit";
import NewTicket from "../tickets/NewTicket";
import TicketPage from "../tickets/TicketPage";
import { destinations } from "./destinations";
import { m } from "./messages";
import { baseOf, type Right, useSession } from "./session";

// Those who live in tickets and the inbox get them with the app. The rest loads on demand.
const Home = lazy(() => import("../home/Home"));
const TicketList = lazy(() => import("../tickets/List"));
const Board = lazy(() => import("../tickets/Board"));
const Reports = lazy(() => import("../reports/Reports"));
const Settings = lazy(() => import("../settings/Settings"));
const Notices = lazy(() => import("../mail/Notices"));
const DemoMail = lazy(() => import("../mail/DemoMail"));
const MailConsent = lazy(() => import("../mail/Mailboxes"));
const Modeller = lazy(() => import("../studio/Modeller"));
const Operations = lazy(() => import("../studio/Operations"));

const bare = (content: ComponentChildren) => <Page title="Potok">{content}</Page>;

export function Routes() {
  const { workspace, can } = useSession();
  const inWorkspace = (path: string, right: Right, View: ComponentType) => (
    <Route path={`/w/:workspace${path}`}>
      {(params: Record<string, string | undefined>) => {
        if (!workspace || params.workspace !== workspace.key) return bare(<NotFound />);
        if (can(right, workspace.key)) return <View key={workspace.key} />;
        return path === "" && can("request", workspace.key) ? (
          <Redirect to={`${baseOf(workspace.key)}/tickets`} replace />
        ) : (
          bare(<Forbidden />)
        );
      }}
    </Route>
  );
  return (
    <Switch>
      <Route path="/" component={Start} />
      {inWorkspace("", "work", Home)}
      {inWorkspace("/tickets", "request", TicketList)}
      {inWorkspace("/tickets/new", "request", NewTicket)}
      {inWorkspace("/tickets/:id", "request", TicketPage)}
      {inWorkspace("/board", "work", Board)}
      {inWorkspace("/reports", "report", Reports)}
      {inWorkspace("/settings/*?", "request", Settings)}
      <Route path="/inbox/engine/:id?">{can("work") ? <Inbox engine /> : bare(<Forbidden />)}</Route>
      <Route path="/inbox/:id?">
        <Inbox />
      </Route>
      <Route path="/notices">
        <Notices />
      </Route>
      <Route path="/notices/mail">
        <DemoMail />
      </Route>
      <Route path="/mail-consent">
        <MailConsent />
      </Route>
      <Route path="/settings/*?">
        <Settings />
      </Route>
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
