const attribute = (text: string) => text.replaceAll("<", "&lt;").replaceAll('"', "&quot;");

/** A process without a diagram. Its flows are paths of ids, as in "a b c". */
function process(id: string, name: string, nodes: string, paths: string[], conditions: Record<string, string> = {}) {
  const flows = paths.flatMap((path) =>
    path
      .split(" ")
      .slice(1)
      .map((to, i) => ({ from: path.split(" ")[i], to })),
  );
  return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:potok="urn:potok:bpmn:1" id="definitions" targetNamespace="urn:test">
    <process id="${id}" name="${attribute(name)}" isExecutable="true">
      ${nodes}
      ${flows
        .map(({ from, to }) => {
          const condition = conditions[to] ? `<conditionExpression>${conditions[to]}</conditionExpression>` : "";
          return `<sequenceFlow id="${from}-${to}" sourceRef="${from}" targetRef="${to}">${condition}</sequenceFlow>`;
        })
        .join("")}
    </process>
  </definitions>`;
}

/** Its parallel join waits for both branches of an exclusive split. */
export const deadlocked = process(
  "claim",
  "Claim",
  `<startEvent id="start" name="Claim received"/>
  <exclusiveGateway id="split" name="Large?" default="split-quick"/>
  <userTask id="full" name="Assess in full"/>
  <userTask id="quick" name="Check quickly"/>
  <parallelGateway id="join"/>
  <endEvent id="end" name="Settled"/>`,
  ["start split full join end", "split quick join"],
  { full: "amount > 1000" },
);

/** Prices an order with a decision, charges it with a job, and waits at a user task. */
export const order = (task: string, name: string) =>
  process(
    "order",
    "Order",
    `<startEvent id="start" name="Order placed"/>
    <businessRuleTask id="price" name="Find the discount" potok:decision="discount" potok:resultVariable="discount"/>
    <serviceTask id="charge" name="Charge the card" potok:jobType="charge"/>
    <userTask id="${task}" name="${attribute(name)}"/>
    <endEvent id="end" name="Shipped"/>`,
    [`start price charge ${task} end`],
  );

/** In DMN 1.1, which the editor has to upgrade. */
export const discount = `<definitions xmlns="http://www.omg.org/spec/DMN/20151101/dmn.xsd" id="discounts" name="Discounts" namespace="urn:test">
  <decision id="discount" name="Discount">
    <decisionTable id="table">
      <input id="in" label="Amount"><inputExpression id="amount" typeRef="double"><text>amount</text></inputExpression></input>
      <output id="out" name="percent" typeRef="double"/>
      <rule id="small"><inputEntry id="i1"><text>&lt; 100</text></inputEntry><outputEntry id="o1"><text>0</text></outputEntry></rule>
      <rule id="large"><inputEntry id="i2"><text>&gt;= 100</text></inputEntry><outputEntry id="o2"><text>15</text></outputEntry></rule>
    </decisionTable>
  </decision>
</definitions>`;
