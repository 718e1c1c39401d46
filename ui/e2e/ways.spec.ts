import { expect, review, test } from "./fixtures";

// What the Go builder writes for UserTask("Approve").To("Release", "Charge").
const model = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="definitions" targetNamespace="urn:test">
  <process id="payment" isExecutable="true">
    <startEvent id="start"/><userTask id="approve" name="Approve"/><exclusiveGateway id="way" default="to-release"/>
    <endEvent id="release" name="Release"/><endEvent id="charge" name="Charge"/>
    <sequenceFlow id="a" sourceRef="start" targetRef="approve"/><sequenceFlow id="b" sourceRef="approve" targetRef="way"/>
    <sequenceFlow id="to-release" sourceRef="way" targetRef="release"/>
    <sequenceFlow id="to-charge" sourceRef="way" targetRef="charge">
      <conditionExpression>=false /* taken only when chosen by name */</conditionExpression></sequenceFlow>
  </process></definitions>`;

test("a task offers each of its ways as a button", async ({ server, open }) => {
  const key = "ways";
  await server.call("POST", "/workspaces", { key, name: "Ways", processKey: "payment" });
  await server.addUser(key, key, "operator");
  await server.deploy(key, { "payment.bpmn": model });
  const tickets = `/workspaces/${key}/tickets`;
  const ticket = await server.call("POST", tickets, { title: "A refund" });
  const page = await open(key, `/w/${key}/tickets/${ticket.number}`);
  const ways = page.locator(".task-ways").getByRole("button");
  await expect(ways).toHaveText(["Release", "Charge"]);
  await expect(page.getByRole("button", { name: "Complete" })).toHaveCount(0);
  await review(page, "ways");
  await ways.last().click();
  await expect(page.locator(".timeline .answers")).toHaveText("Charge");
  await expect.poll(async () => (await server.call("GET", `${tickets}/${ticket.id}`)).status).toBe("Charge");

  const instance = await server.call("POST", "/instances", { tenant: key, process: "payment" });
  const [task] = (await server.call("GET", `/tasks?instance=${instance.key}`)).items;
  await page.goto(`${server.url}/inbox/engine/${task.key}`);
  await ways.last().click();
  await expect.poll(async () => JSON.stringify(await server.call("GET", `/instances/${instance.key}/history`))).toContain('"charge"');
});

test("a refusal is worded in Russian", async ({ server, open }) => {
  const key = "ways-ru";
  await server.call("POST", "/workspaces", { key, name: "Russian" });
  await server.addUser(key, key, "agent");
  const ticket = await server.call("POST", `/workspaces/${key}/tickets`, { title: "A refund" });
  const page = await open(key, `/w/${key}/tickets/${ticket.number}`, { locale: "ru-RU" });
  await page.locator("textarea").fill("a\u0000b");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByText("Комментарий: текст содержит символ NUL или записан не в UTF-8")).toBeVisible();
});
