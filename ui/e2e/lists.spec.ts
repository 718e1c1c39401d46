import { readFile } from "node:fs/promises";
import { expect, review, type Server, test } from "./fixtures";

async function fill(server: Server, key: string) {
  const tickets = `/workspaces/${key}/tickets`;
  await server.call("POST", "/workspaces", { key });
  await server.call("PUT", `/workspaces/${key}/types/note`, { name: "Note" });
  await server.call("POST", tickets, { title: "Printer jams", priority: "urgent", due: "2020-01-01T00:00:00Z", assignee: "admin" });
  await server.call("POST", tickets, { title: "Printer is slow", type: "note" });
  for (const [title, status] of [
    ["Wi-Fi in Wrocław", "Resolved"],
    ["Printer toner", "Delivered"],
    ["A gold chair", "Rejected"],
  ]) {
    const { id } = await server.call("POST", tickets, { title });
    await server.call("PATCH", `${tickets}/${id}`, { state: "resolved", status });
  }
  const { id } = await server.call("POST", tickets, { title: "Never mind" });
  await server.call("POST", `${tickets}/${id}/cancel`);
}

test("every figure on Home equals the list that it opens", async ({ server, open }) => {
  await fill(server, "figures");
  const page = await open("admin", "/w/figures");
  for (const days of ["30 days", "90 days", "14 days"]) await page.getByRole("button", { name: days }).click();
  await review(page, "home-outcomes");
  const figures = { Open: 2, Overdue: 1, Unassigned: 1, Incidents: 0, Resolved: 2, Cancelled: 1, Refused: 1 };
  for (const [name, count] of Object.entries(figures)) {
    const link = page.getByRole("link", { name, exact: true });
    await expect(page.locator(".stats > *", { has: link })).toHaveText(`${name}${count}`);
    await link.click();
    await expect(page.getByRole("heading", { name: count ? "Tickets" : "No tickets match" }).first()).toBeVisible();
    await expect(page.locator(".ticket-row")).toHaveCount(count);
    if (name !== "Refused") await page.goBack();
  }
  await expect(page.locator(".ticket-row .status")).toHaveClass("status refused");
  await review(page, "list-refused");
  await page.getByRole("button", { name: /^Closed since/ }).click();
  await expect(page).not.toHaveURL(/closedAfter/);
  await page.goto("/w/figures");
  await page.locator(".by-status").click();
  await expect(page.locator(".ticket-row")).toHaveCount(2);
  await page.goto("/w/figures/board");
  await expect(page.locator(".board .status.refused")).toHaveText("Rejected");
});

test("a search tells of the matches that the view leaves out, and every filter narrows", async ({ server, open }) => {
  await fill(server, "sought");
  const page = await open("admin", "/w/sought/tickets");
  const listed = (...numbers: number[]) => expect(page.locator(".ticket-row > .number")).toHaveText(numbers.map((n) => `#${n}`));
  const press = (name: string) => page.getByRole("button", { name, exact: true }).first().click();
  async function choose(menu: string, item: string) {
    await page.getByRole("button", { name: new RegExp(`^${menu}`) }).click();
    await page.locator(".menu:popover-open").getByRole("button", { name: item }).click();
  }

  await page.getByLabel("Search tickets").fill("wifi wroclaw");
  await expect(page.getByText("1 closed ticket matches.")).toBeVisible();
  await expect(page.getByRole("heading", { name: "No open tickets match" })).toBeVisible();
  await page.getByRole("link", { name: "Show all matches" }).click();
  await listed(3);
  await press("Open");
  await page.getByLabel("Search tickets").fill("print");
  await listed(2, 1);
  await expect(page.getByText("1 closed ticket matches.")).toBeVisible();
  await review(page, "list-hidden-matches");

  await press("All");
  await choose("Sort", "Highest priority");
  await listed(1, 4, 2);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Export as CSV" }).click();
  expect((await readFile(await (await download).path(), "utf8")).match(/^\d+/gm)).toEqual(["1", "4", "2"]);
  await choose("Sort", "Oldest first");
  await press("Clear");

  for (const [menu, item, ...numbers] of [
    ["Status", "Delivered", 4],
    ["Outcome", "Refused", 5],
    ["Priority", "Urgent", 1],
    ["Assignee", "Unassigned", 2],
    ["Type", "Note", 2],
    ["More", "Overdue", 1],
    ["More", "Opened by me", 1, 2],
    ["More", "With an incident"],
  ] as const) {
    await press("Open");
    await listed(1, 2);
    await choose(menu, item);
    await expect(page.locator(".filter.chosen")).toContainText(item);
    await listed(...numbers);
    await press("Clear");
  }
  await press("Closed");
  await listed(3, 4, 5, 6);
});
