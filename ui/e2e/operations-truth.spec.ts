import type { Page } from "@playwright/test";
import { expect, review, type Server, test } from "./fixtures";

const flows = (...path: string[]) =>
  path
    .slice(1)
    .map((to, i) => `<sequenceFlow id="to-${to}" sourceRef="${path[i]}" targetRef="${to}"/>`)
    .join("");

const model = (note = "") => `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
  xmlns:zeebe="http://camunda.org/schema/zeebe/1.0" id="definitions" targetNamespace="urn:test">
  <process id="claim" name="Claim" isExecutable="true">
    <documentation>${note}</documentation>
    <startEvent id="start"/><task id="classify" name="Classify"/>
    <serviceTask id="pay" name="Pay"><extensionElements><zeebe:taskDefinition type="pay"/>
      <zeebe:ioMapping><zeebe:input source="=card" target="card"/></zeebe:ioMapping></extensionElements></serviceTask>
    <callActivity id="audit" name="Audit"><extensionElements><zeebe:calledElement processId="check"/></extensionElements></callActivity>
    <endEvent id="end" name="Paid"/>${flows("start", "classify", "pay", "audit", "end")}
  </process>
  <process id="check" name="Check" isExecutable="true">
    <startEvent id="begin"/>
    <intermediateCatchEvent id="wait" name="Wait"><timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>
    </intermediateCatchEvent>${flows("begin", "wait")}
  </process></definitions>`;

async function setUp(server: Server, key: string) {
  await server.call("POST", "/workspaces", { key, name: "Claims" });
  await server.addUser(key, key, "operator");
  await server.deploy(key, { "claim.bpmn": model() });
  const jobs = async (query = "") => (await server.call("GET", `/jobs?tenant=${key}${query}`)).items;
  return {
    start: async (): Promise<number> =>
      (await server.call("POST", "/instances", { tenant: key, process: "claim", variables: { card: "old" } })).key,
    read: (instance: number) => server.call("GET", `/instances/${instance}`),
    async work(instance: number, outcome: "complete" | "fail", body = {}) {
      const [job] = await jobs(`&instance=${instance}`);
      await server.call("POST", `/jobs/${job.key}/${outcome}`, body);
    },
  };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const inDialog = (page: Page, name: string) => page.getByRole("dialog").getByRole("button", { name, exact: true });
const go = (page: Page, path: string) => page.evaluate((path) => history.pushState(null, "", path), path);

async function chooseMove(page: Page, to: string) {
  await button(page, "Actions").click();
  await button(page, "Move tokens").click();
  await page.getByRole("dialog").getByLabel("To", { exact: true }).selectOption(to);
}

test("a move takes the tokens that were there, and says when it would cancel", async ({ open, server }) => {
  const { start, read, work } = await setUp(server, "moves");
  const [key, other] = [await start(), await start()];
  const page = await open("moves", `/operations/instances/${key}`);
  await chooseMove(page, "Classify");
  await inDialog(page, "Move tokens").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await read(key)).toMatchObject({ state: "active", tokens: { pay: 1 } });

  await chooseMove(page, "Classify");
  await work(key, "complete");
  await inDialog(page, "Move tokens").click();
  await expect(page.getByRole("dialog")).toContainText("no token at");
  expect((await read(key)).tokens).toEqual({ audit: 1 });

  await page.reload();
  await chooseMove(page, "Paid");
  await inDialog(page, "Move tokens").click();
  await expect.poll(async () => (await read(key)).state).toBe("completed");
  await button(page, "Actions").click();
  await button(page, "Delete from history").click();
  await inDialog(page, "Delete").click();
  await expect(page).toHaveURL(/processes/);

  await go(page, "/operations/instances");
  await page.getByPlaceholder("business key").fill(`#${other}`);
  await page.getByRole("link", { name: `#${other}` }).click();
  await chooseMove(page, "-");
  await expect(page.getByRole("dialog")).toContainText("is cancelled, and so is its ticket");
  await review(page, "operations-remove");
  await inDialog(page, "Remove the tokens").click();
  await expect.poll(async () => (await read(other)).state).toBe("cancelled");

  await go(page, "/operations");
  await page.getByRole("link", { name: "Ended in 24 hours" }).click();
  await expect(page.getByText("1 instance", { exact: true })).toBeVisible();
});

test("bulk changes reach called instances, and a retry tells what failed again", async ({ open, server }) => {
  const { start, read, work } = await setUp(server, "bulk");
  const [calling, failing] = [await start(), await start()];
  await work(calling, "complete");
  await work(failing, "fail", { retries: 0, message: "No funds" });
  const [called] = (await server.call("GET", `/instances?parent=${calling}`)).items;
  const page = await open("bulk", "/operations/instances");
  async function bulk(instance: number, name: string, fill?: () => Promise<unknown>, action = name) {
    await go(page, "/operations/instances");
    await page.getByLabel(`Select #${instance}`, { exact: true }).check();
    if (name !== "Retry") await button(page, "More").click();
    await button(page, name).click();
    await fill?.();
    await inDialog(page, action).click();
    await expect(page.getByText("1 of 1")).toBeVisible();
  }
  await bulk(calling, "Suspend");
  expect((await read(called.key)).suspended).toBe(true);
  await bulk(calling, "Resume");
  expect((await read(called.key)).suspended).toBe(false);

  await bulk(failing, "Retry");
  await expect(page.getByText("Not run yet")).toBeVisible();
  await work(failing, "fail", { retries: 0, message: "Still no funds" });
  await expect(page.getByText("1 failed")).toBeVisible();
  await expect(page.getByRole("row", { name: "Still no funds" })).toBeVisible();
  await review(page, "operations-retry");

  await page.getByRole("link", { name: `#${failing}` }).click();
  await button(page, "Edit variables").click();
  await expect(page.getByRole("region", { name: "Variables of the process" })).toContainText("reads its own value above");
  await page.getByRole("region", { name: "Variables of “Pay” alone" }).getByLabel("Value card").fill("new");
  await review(page, "operations-scopes");
  await button(page, "Save and retry").click();
  await expect(page.getByRole("region", { name: "Incidents" })).toBeHidden();
  await expect(page.getByRole("row", { name: /^card Pay/ })).toContainText('"new"');
  expect((await server.call("GET", `/instances/${failing}/variables`)).variables).toEqual({ card: "old" });

  await work(failing, "fail", { retries: 0 });
  await go(page, "/operations/incidents");
  await button(page, "Retry").click();
  await expect(page.getByText("No incidents")).toBeVisible();
  await work(failing, "fail", { retries: 0 });
  await button(page, "Retry all").click();
  await inDialog(page, "Retry").click();
  await expect(page.getByText("1 of 1")).toBeVisible();

  await bulk(failing, "Move tokens", () => page.getByRole("dialog").getByLabel("To", { exact: true }).selectOption("Paid"));
  expect((await read(failing)).state).toBe("completed");

  await go(page, `/operations/instances/${called.key}?panel=waits`);
  await button(page, "Fire now").click();
  await inDialog(page, "Fire now").click();
  await expect.poll(async () => (await read(calling)).state).toBe("completed");
});

test("a process's page offers what the role allows, and no older version to migrate to", async ({ open, server }) => {
  const { start, read } = await setUp(server, "versions");
  await server.addUser("drafter", "versions", "modeller");
  await server.deploy("versions", { "claim.bpmn": model("second") });
  const key = await start();
  const { definition } = await read(key);

  const operator = await open("versions", `/operations/instances/${key}`);
  await button(operator, "Actions").click();
  await button(operator, "Migrate").click();
  await expect(operator.getByText("This process has no newer version")).toBeVisible();
  await go(operator, `/operations/processes/${definition}`);
  await button(operator, "Actions").click();
  await expect(button(operator, "Refuse new instances")).toHaveCount(0);
  const download = operator.waitForEvent("download");
  await button(operator, "Download the model").click();
  expect((await download).suggestedFilename()).toMatch(/\.bpmn$/);

  const modeller = await open("drafter", `/operations/processes/${definition}`);
  await button(modeller, "Actions").click();
  await button(modeller, "Refuse new instances").click();
  await expect(button(modeller, "Start")).toBeDisabled();
  await button(modeller, "Actions").click();
  await button(modeller, "Allow new instances").click();
  await button(modeller, "Start").click();
  await modeller.getByRole("dialog").getByLabel("Business key").fill("by hand");
  await inDialog(modeller, "Start").click();
  await button(modeller, "Details").click();
  await expect(modeller.getByText("by hand")).toBeVisible();
});
