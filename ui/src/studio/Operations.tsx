import "./operations/operations.css";
import { Route, Switch } from "wouter-preact";
import { NotFound } from "../kit";
import { Batch, Batches } from "./operations/Batches";
import { DefinitionPage } from "./operations/DefinitionPage";
import { Engines } from "./operations/Engines";
import { Incidents } from "./operations/Incidents";
import { Instances } from "./operations/InstanceList";
import { InstancePage } from "./operations/InstancePage";
import { MigrationPage } from "./operations/MigrationPage";
import { Overview } from "./operations/Overview";
import { Section } from "./operations/parts";

export default function Operations() {
  return (
    <Switch>
      <Route path="/operations" component={Overview} />
      <Route path="/operations/processes/:key">{({ key }) => <DefinitionPage key={key} id={Number(key)} />}</Route>
      <Route path="/operations/processes/:key/migrate">{({ key }) => <MigrationPage key={key} id={Number(key)} />}</Route>
      <Route path="/operations/instances" component={Instances} />
      <Route path="/operations/instances/:key">{({ key }) => <InstancePage key={key} id={Number(key)} />}</Route>
      <Route path="/operations/incidents" component={Incidents} />
      <Route path="/operations/batches" component={Batches} />
      <Route path="/operations/batches/:key">{({ key }) => <Batch key={key} id={Number(key)} />}</Route>
      <Route path="/operations/engines" component={Engines} />
      <Route>
        <Section>
          <NotFound />
        </Section>
      </Route>
    </Switch>
  );
}
