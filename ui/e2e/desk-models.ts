import { hostile, type Server } from "./fixtures";

const text = (raw: string) => raw.replaceAll("<", "&lt;").replaceAll('"', "&quot;");

/** A process without a diagram, whose user tasks follow each other. */
function chain(id: string, vendor: string, tasks: string[], end: string) {
  const nodes = ["start", ...tasks.map((_, i) => `task${i}`), "end"];
  const flows = nodes.slice(1).map((to, i) => `<sequenceFlow id="flow${i}" sourceRef="${nodes[i]}" targetRef="${to}"/>`);
  return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" ${vendor} id="definitions" targetNamespace="urn:test">
    <process id="${id}" isExecutable="true">
      <startEvent id="start"/>
      ${tasks.map((task, i) => `<userTask id="task${i}" ${task}</userTask>`).join("")}
      <endEvent id="end" name="${text(end)}"/>
      ${flows.join("")}
    </process>
  </definitions>`;
}

const form = (id: string, components: object[]) => JSON.stringify({ id, type: "default", schemaVersion: 19, components });
const zeebe = 'xmlns:zeebe="http://camunda.org/schema/zeebe/1.0"';
const withForm = (name: string, formId: string) =>
  `name="${text(name)}"><extensionElements><zeebe:userTask/><zeebe:formDefinition formId="${formId}"/></extensionElements>`;

export const models = {
  "refund.bpmn": chain(
    "refund",
    zeebe,
    [withForm("Review the refund", "review"), 'name="Pay out"><extensionElements><zeebe:userTask/></extensionElements>'],
    "Refunded",
  ),
  "review.form": form("review", [
    { type: "number", key: "amount", label: "Amount" },
    { type: "textfield", key: "reason", label: "Reason", validate: { required: true } },
    { type: "checkbox", key: "approved", label: "Approved" },
  ]),
  "claim.form": form("claim", [
    { type: "number", key: "amount", label: "Amount" },
    { type: "filepicker", key: "receipt", label: "Receipt" },
    { type: "button", action: "submit", label: "Send the claim" },
  ]),
  "leave.bpmn": chain(
    "leave",
    'xmlns:camunda="http://camunda.org/schema/1.0/bpmn"',
    [
      `name="Plan the leave"><extensionElements><camunda:formData>
        <camunda:formField id="days" label="Days" type="long" defaultValue="5"/>
        <camunda:formField id="first" label="First day" type="date"/>
        <camunda:formField id="kind" label="Kind" type="enum"><camunda:value id="paid" name="Paid"/><camunda:value id="unpaid" name="Unpaid"/></camunda:formField>
        <camunda:formField id="covered" label="Someone covers" type="boolean"/>
      </camunda:formData></extensionElements>`,
    ],
    "Planned",
  ),
  "hostile.bpmn": chain("hostile", zeebe, [withForm(hostile, "hostile")], hostile),
  "hostile.form": form("hostile", [
    { type: "textfield", key: "note", label: hostile },
    { type: "text", text: `Quoted: {{note}}\n\nMarkdown <script>window.injected=1</script> [link](javascript:window.injected=1)` },
    { type: "html", content: `<b onmouseover="window.injected=1">Markup</b><script>window.injected=1</script>` },
  ]),
};

/** Makes a workspace with the models, and the users KEY-agent and KEY-requester. */
export async function setUpDesk(server: Server, key: string, processKey = "") {
  await server.call("POST", "/workspaces", { key, name: key, processKey });
  await server.deploy(key, models);
  for (const role of ["agent", "requester"]) await server.addUser(`${key}-${role}`, key, role);
  return (ticket: object) => server.call("POST", `/workspaces/${key}/tickets`, ticket);
}
