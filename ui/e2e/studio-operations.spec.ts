import type { Page } from "@playwright/test";
import { expect, expectNoInjection, hostile, review, type Server, test } from "./fixtures";
import { discount, order } from "./studio-models";

/** Makes a workspace with the order process, and an operator of the same name. */
async function setUp(server: Server, key: string) {
  await server.call("POST", "/workspaces", { key, name: "Shop" });
  await server.addUser(key, key, "operator");
  await server.deploy(key, { "order.bpmn": order("pack", "Pack the order"), "discount.dmn": discount });
  return {
    start: (amount: number) => server.call("POST", "/instances", { tenant: key, process: "order", variables: { amount, card: "expired" } }),
    jobs: async () => (await server.call("GET", `/jobs?tenant=${key}`)).items,
  };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const badges = (page: Page, element: string) => page.locator(`[data-container-id="${element}"] .diagram-badge`);

test("an incident is caused, traced and resolved", async ({ open, server }) => {
  const { start, jobs } = await setUp(server, "incidents");
  const { key } = await start(250);
  await start(20);
  const page = await open("incidents", "/operations");
  await expect(page.getByRole("row", { name: "Order" })).toContainText("2");
  await review(page, "operations");
  await page.getByRole("link", { name: "Order" }).click();
  await expect(badges(page, "charge")).toHaveText(["2"]);

  const [job] = await jobs();
  await server.call("POST", `/jobs/${job.key}/fail`, { retries: 0, message: `The card has expired ${hostile}` });
  await expect(badges(page, "charge")).toHaveText(["2", "! 1"]);
  await review(page, "operations-process");
  await page.getByPlaceholder("business key").fill("amount>100");
  await expect(page.getByText("1 instance", { exact: true })).toBeVisible();
  await page.getByRole("link", { name: `#${key}` }).click();
  await expect(page.getByRole("region", { name: "Incidents" })).toContainText(`Charge the card: The card has expired ${hostile}`);
  await expect(page.locator('.mark-incident[data-element-id="charge"]')).toBeVisible();
  await expectNoInjection(page);
  await review(page, "operations-instance");

  await button(page, "Edit variables").click();
  await page.getByLabel("Value card").fill("valid");
  await button(page, "Save and retry").click();
  await expect(page.getByRole("region", { name: "Incidents" })).toBeHidden();
  await server.call("POST", `/jobs/${job.key}/complete`, {});
  await expect(badges(page, "pack")).toHaveText(["1"]);
  const card = page.getByRole("row", { name: /^card/ });
  await expect(card).toContainText('"valid"');

  await page.getByRole("list", { name: "History" }).getByRole("button", { name: "Incident The card" }).click();
  await expect(card).toContainText('"expired"');
  await expect(badges(page, "charge")).toHaveText(["1", "! 1"]);
  await expect(badges(page, "pack")).toHaveCount(0);
  await button(page, "Decisions").click();
  await expect(page.getByRole("region", { name: "Decisions" })).toContainText(/Amount 250\s*Rule 2\s*percent 15/);
  await page.getByRole("slider").press("Home");
  await expect(page.getByText("No decisions so far")).toBeVisible();

  await page.getByRole("link", { name: "Order" }).click();
  await button(page, "Durations").click();
  await expect(page.locator('.mark-heat4[data-element-id="charge"]')).toBeVisible();
});

test("instances are moved and migrated, singly and in bulk", async ({ open, server }) => {
  const { start, jobs } = await setUp(server, "migration");
  const [first, second, third] = [await start(1), await start(2), await start(3)];
  for (const { key } of (await jobs()).slice(1)) await server.call("POST", `/jobs/${key}/complete`, {});
  await server.deploy("migration", { "order.bpmn": order("ship", "Pack and ship") });
  const read = ({ key }: { key: number }) => server.call("GET", `/instances/${key}`);

  const page = await open("migration", `/operations/instances/${first.key}`);
  await button(page, "Suspend").click();
  await button(page, "Resume").click();
  await button(page, "Edit amount").click();
  await page.getByLabel("Value amount").fill("12345678901234567890.5");
  await button(page, "Save").click();
  await expect(page.getByRole("row", { name: /^amount/ })).toContainText("12345678901234567890.5");
  await button(page, "Actions").click();
  await button(page, "Move tokens").click();
  await page.getByRole("dialog").locator('.djs-shape[data-element-id="pack"]').click();
  await page.getByRole("dialog").getByRole("button", { name: "Move tokens" }).click();
  await expect(badges(page, "pack")).toHaveText(["1"]);

  await button(page, "Actions").click();
  await button(page, "Migrate").click();
  await expect(page.getByText("Choose a target for: Pack the order")).toBeVisible();
  await expect(button(page, "Migrate 1 instance")).toBeDisabled();
  await page.getByLabel("Target of Pack the order").selectOption("Charge the card");
  await expect(page.getByRole("alert").filter({ hasText: "cannot become" })).toBeVisible();
  await page.getByLabel("Target of Pack the order").selectOption("Pack and ship");
  await expect(page.getByText("The mapping is valid")).toBeVisible();
  await review(page, "operations-migration");
  await button(page, "Migrate 1 instance").click();
  await expect(page.getByText("Now · v2")).toBeVisible();
  expect(await read(first)).toMatchObject({ version: 2, tokens: { ship: 1 } });

  await page.getByRole("link", { name: "Operations" }).first().click();
  await page.getByRole("link", { name: "2 still on v1" }).click();
  await page.getByLabel("Select all that are shown").check();
  await expect(page.getByText("2 selected")).toBeVisible();
  await button(page, "Migrate").click();
  await page.getByLabel("Target of Pack the order").selectOption("Pack and ship");
  await button(page, "Migrate 2 instances").click();
  await expect(page.getByText("2 of 2")).toBeVisible();

  await page.evaluate(() => history.pushState(null, "", "/operations/instances"));
  await page.getByLabel(`Select #${first.key}`).check();
  await page.getByLabel(`Select #${third.key}`).check();
  await button(page, "More").click();
  await button(page, "Cancel").click();
  await page.getByLabel("Reason").fill("Out of stock");
  await button(page, "End for good").click();
  await expect(page.getByText("2 of 2")).toBeVisible();
  await review(page, "operations-batch");
  expect(await Promise.all([first, second, third].map(read))).toMatchObject([
    { state: "cancelled", reason: "Out of stock" },
    { state: "active", version: 2 },
    { state: "cancelled", version: 2 },
  ]);
});

test("a modeller sees instances and the outbox in Russian, and can change neither", async ({ open, server }) => {
  const { start } = await setUp(server, "outbox");
  const { key } = await start(5);
  await server.addUser("onlooker", "outbox", "modeller");
  await server.call("PATCH", "/workspaces/outbox", { processKey: "missing" });
  await server.call("POST", "/workspaces/outbox/tickets", { title: "Never starts" });

  const page = await open("onlooker", "/operations/engines", { locale: "ru-RU" });
  await expect(page.getByText("Отвечает", { exact: true })).toBeVisible();
  await expect(page.getByRole("row", { name: "Запустить процесс" })).toContainText(/Повторяется|Отложено/);
  await expect(page.getByRole("link", { name: "#1 Never starts" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Повторить" })).toHaveCount(0);
  await review(page, "operations-engines");
  await page.getByRole("link", { name: "Экземпляры" }).click();
  await page.getByRole("link", { name: `#${key}` }).click();
  await expect(page.getByRole("row", { name: "amount" })).toBeVisible();
  await expect(page.getByRole("button", { name: /Приостановить|Изменить|Действия/ })).toHaveCount(0);
});
