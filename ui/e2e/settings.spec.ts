import { expect, password, review, test } from "./fixtures";

test("an administrator sets up a workspace with a member, a type, a rule and a key", async ({ server, open }) => {
  const page = await open("admin", "/settings/workspaces/new");
  const dialog = page.getByRole("dialog");
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const visit = (name: string) => page.getByRole("link", { name, exact: true }).last().click();
  async function save(shot: string) {
    await review(page, shot);
    await press("Save");
    await expect(dialog).toHaveCount(0);
  }

  await page.getByLabel("Name").fill("Front Office");
  await press("Camunda 8");
  await page.getByLabel("REST address").fill(`${server.url}/v2`);
  await page.getByLabel("Authentication").selectOption("User name and password");
  await page.getByLabel("User name", { exact: true }).fill("admin");
  await page.getByLabel("Password", { exact: true }).fill("not the password");
  await press("Test the connection");
  await expect(page.locator(".notice[role=alert]")).toBeVisible();
  await review(page, "new-workspace");
  await press("Built in");
  await press("Test the connection");
  await expect(page.getByText("Connected in")).toBeVisible();
  await press("Create");
  await expect(page).toHaveURL("/w/front-office");

  await visit("Give it a ticket type");
  await press("New type");
  await dialog.getByLabel("Name").fill("Visitor pass");
  await press("Add a field");
  await dialog.getByLabel("Variable").fill("floor");
  await dialog.getByLabel("Type").selectOption("Choice");
  await dialog.getByLabel("Options").fill("First\n Second \n");
  await save("type-dialog");

  await visit("Rules");
  await press("New rule");
  await dialog.getByLabel("Name").fill("The second floor first");
  await dialog.getByLabel("Condition").fill("floor = ");
  await dialog.getByLabel("Field", { exact: true }).fill("ticket.priority");
  await dialog.getByLabel("Value").selectOption("High");
  await press("Save");
  await expect(dialog.getByRole("alert")).toContainText("The condition");
  await dialog.getByLabel("Condition").fill('floor = "Second"');
  await save("rule-dialog");

  await visit("Users");
  await press("New user");
  await dialog.getByLabel("User name").fill("reception");
  await dialog.getByLabel("Password").fill(password);
  await press("Save");
  await expect(dialog).toHaveCount(0);
  await visit("Members");
  await press("Add member");
  await dialog.getByLabel("User name").fill("reception");
  await save("member-dialog");

  await visit("API keys");
  await press("New key");
  await dialog.getByLabel("What it is for").fill("Kiosk");
  await dialog.getByLabel("User").fill("reception");
  await press("Create");
  const headers = { Authorization: `Bearer ${await dialog.locator("code").textContent()}`, "Content-Type": "application/json" };
  const body = JSON.stringify({ title: "A guest", type: "visitor-pass", fields: { floor: "Second" } });
  const create = () => fetch(`${server.url}/api/v1/workspaces/front-office/tickets`, { method: "POST", headers, body });
  expect(await (await create()).json()).toMatchObject({ requester: "reception", priority: "high" });

  await page.keyboard.press("Escape");
  await press("Revoke: Kiosk");
  await press("Revoke");
  await expect(page.getByRole("row", { name: "Kiosk" })).toHaveCount(0);
  expect((await create()).status).toBe(401);
});
