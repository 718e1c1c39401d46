import "./modeller/modeller.css";
import { Route, Switch } from "wouter-preact";
import { DraftPage } from "./modeller/DraftPage";
import { Library } from "./modeller/Library";

export default function Modeller() {
  return (
    <Switch>
      <Route path="/w/:workspace/models/:id">{({ id }) => <DraftPage key={id} id={Number(id)} />}</Route>
      <Route component={Library} />
    </Switch>
  );
}
