// Sends the requests of Camunda Modeler's deploy and start tools, as its CamundaAPI.js makes them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const { ENGINE, USER_NAME, PASSWORD } = process.env;
const headers = { accept: "application/json", authorization: `Basic ${btoa(`${USER_NAME}:${PASSWORD}`)}`, "sec-fetch-site": "cross-site" };
const send = (path, options = {}) => fetch(ENGINE + path, { ...options, headers: { ...headers, ...options.headers } });

function deploy(xml) {
  const body = new FormData();
  body.append("deployment-name", "parcel");
  body.append("deployment-source", "Camunda Modeler");
  body.append("enable-duplicate-filtering", "true");
  body.append("my parcel.bpmn", new Blob([xml], { type: "text/xml" }), "my parcel.bpmn");
  body.append("notes.txt", new Blob(["An attachment."]), "notes.txt");
  return send("/deployment/create", { method: "POST", body });
}

assert.ok((await send("/deployment?maxResults=0")).ok);
assert.match((await (await send("/version")).json()).version, /^7\.\d+\.\d+/);

const xml = readFileSync("testdata/parcel.bpmn", "utf8");
const first = await (await deploy(xml)).json();
const [definition] = Object.values(first.deployedProcessDefinitions);
const again = await (await deploy(xml)).json();
assert.deepEqual([again.id, again.deployedProcessDefinitions], [first.id, null]);

const refused = await deploy(xml.replace('camunda:topic="weigh"', ""));
assert.equal(refused.status, 400);
assert.ok((await refused.json()).message.startsWith("ENGINE-09005 Could not parse BPMN process."));

const started = await send(`/process-definition/${definition.id}/start`, {
  method: "POST",
  body: JSON.stringify({ businessKey: "default", variables: { to: { value: "Zoë", type: "String" } } }),
  headers: { "content-type": "application/json" },
});
assert.equal((await started.json()).definitionId, definition.id);
