import type { Page } from "@playwright/test";
import { setUpDesk } from "./desk-models";
import { expect, onPhone, review, test } from "./fixtures";

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).last().click();
const file = (name: string, size = 2) => ({ name, mimeType: "text/plain", buffer: Buffer.alloc(size, "x") });

async function choose(page: Page, ...files: ReturnType<typeof file>[]) {
  const chooser = page.waitForEvent("filechooser");
  await press(page, "Attach files");
  await (await chooser).setFiles(files);
}

/** Lets the next POST to an address reach the server, and loses its reply. */
async function loseReply(page: Page, url: string) {
  let lost = false;
  await page.route(url, async (route) => {
    if (lost || route.request().method() !== "POST") return route.fallback();
    lost = true;
    await route.fetch();
    await route.abort();
  });
}

test("a double tap or a lost reply makes one ticket and one comment, and text typed meanwhile stays", async ({ server, open }) => {
  await setUpDesk(server, "taps");
  const page = await open("taps-agent", "/w/taps/tickets/new");
  await page.getByLabel("Title").fill("Only once");
  await loseReply(page, "**/taps/tickets");
  await press(page, "Open the ticket");
  await expect(page.getByRole("alert")).toContainText("The server does not answer");
  await press(page, "Open the ticket");
  await expect(page).toHaveURL(/tickets\/1$/);
  expect((await server.call("GET", "/workspaces/taps/tickets")).items).toHaveLength(1);

  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/comments", (route) => released.then(() => route.fallback()));
  const box = page.getByLabel("Write a comment");
  await box.fill("First.");
  await page.getByRole("button", { name: "Comment" }).evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await box.pressSequentially(" Second.");
  release();
  await expect(box).toHaveValue("Second.");
  await page.getByLabel("Hide from the requester").check();
  await expect(page.getByRole("button", { name: "Comment" })).toBeEnabled();
  await loseReply(page, "**/comments");
  await press(page, "Comment");
  await expect(page.locator(".toast.danger")).toBeVisible();
  await press(page, "Comment");
  await expect(box).toHaveValue("");
  await expect(page.locator(".comment p")).toHaveText(["First.", "Second."]);
});

test("chosen files outlive a change of kind, a large neighbour and a failed upload", async ({ server, open }) => {
  await setUpDesk(server, "files");
  const fields = [{ name: "amount", label: "Amount", type: "number" }];
  await server.call("PUT", "/workspaces/files/types/claim", { name: "Claim", formId: "claim", fields });
  await server.call("PUT", "/workspaces/files/types/question", { name: "Question" });
  const page = await open("files-agent", "/w/files/tickets/new?type=claim");
  await page.getByLabel("Title").fill("With files");
  await page.locator("input[type=file]").setInputFiles(file("receipt.txt"));
  await choose(page, file("film.txt", 25 * 2 ** 20 + 1), file("a.txt"), file("b.txt"), file("wrong.txt"));
  await expect(page.getByRole("alert")).toHaveText("“film.txt” is over 25 MiB, so it cannot be attached.");
  await press(page, "Remove: wrong.txt");
  await page.getByRole("link", { name: "Change" }).click();
  await page.getByRole("link", { name: "Question" }).click();
  await expect(page.getByText("receipt.txt")).toBeVisible();

  await page.route("**/attachments", (route) => route.abort(), { times: 1 });
  await press(page, "Open the ticket");
  await expect(page.locator(".attachment a")).toHaveText(["b.txt", "receipt.txt"]);
  await expect(page.getByText("“a.txt” was not attached.")).toBeVisible();
  await review(page, "ticket-unsent");
  await press(page, "Try again");
  await expect(page.locator(".attachment a")).toHaveText(["b.txt", "receipt.txt", "a.txt"]);
  await expect(page.getByText("was not attached")).toHaveCount(0);

  await page.route("**/attachments", (route) => route.abort(), { times: 1 });
  await choose(page, file("c.txt"));
  await page.locator(".notice").getByRole("button", { name: "Close" }).click();
  await press(page, "Delete: b.txt");
  await press(page, "Delete");
  await expect(page.locator(".attachment a")).toHaveText(["receipt.txt", "a.txt"]);
});

test("a task's file is attached once, although the first completion is refused", async ({ server, open }) => {
  const create = await setUpDesk(server, "twice", "refund");
  const components = [{ type: "filepicker", key: "proof", label: "Proof" }];
  await server.deploy("twice", { "review.form": JSON.stringify({ id: "review", type: "default", schemaVersion: 19, components }) });
  await create({ title: "Proof wanted" });
  const page = await open("twice-agent", "/w/twice/tickets/1");
  await page.locator("input[type=file]").setInputFiles(file("proof.txt"));
  await page.route("**/complete", (route) => route.fulfill({ status: 400, json: { detail: "Not yet" } }), { times: 1 });
  await press(page, "Complete");
  await expect(page.getByText("Not yet")).toBeVisible();
  await press(page, "Complete");
  await expect(page.locator(".status-pill")).toHaveText("Pay out");
  await expect(page.locator(".attachment a")).toHaveText(["proof.txt"]);
});

test("an edit keeps a colleague's changes, shows a conflict, and is not lost to Escape", async ({ server, open }) => {
  await (await setUpDesk(server, "both"))({ title: "Old", description: "First words", due: "P9D" });
  const address = "/workspaces/both/tickets/1";
  const page = await open("admin", "/w/both/tickets/1");
  const dialog = page.getByRole("dialog");
  async function act(name: string) {
    await press(page, "Actions");
    await press(page, name);
  }
  await act("Edit the title and description");
  await page.keyboard.press("Escape");
  await expect(dialog).toHaveCount(0);

  await act("Edit the title and description");
  await dialog.getByLabel("Title").fill("New");
  for (const _ of [1, 2]) {
    await page.keyboard.press("Escape");
    await expect(page.getByText("Discard what you entered?")).toBeVisible();
    await page.keyboard.press("Escape");
    await expect(dialog).toHaveCount(1);
  }
  await server.call("PATCH", address, { description: "A colleague's words" });
  await press(page, "Save");
  await expect(dialog).toHaveCount(0);
  expect(await server.call("GET", address)).toMatchObject({ title: "New", description: "A colleague's words" });

  await expect(page.getByText("A colleague's words")).toBeVisible();
  await act("Edit the title and description");
  await dialog.getByLabel("Description").fill("Mine");
  await server.call("PATCH", address, { description: "Theirs" });
  await press(page, "Save");
  await expect(dialog).toContainText("Description: Theirs");
  await review(page, "ticket-conflict");
  await press(page, "Replace with mine");
  await expect(dialog).toHaveCount(0);
  expect(await server.call("GET", address)).toMatchObject({ description: "Mine" });

  await act("Set the status");
  await dialog.getByLabel("Status").fill("Dropped");
  await dialog.getByRole("button", { name: "Close" }).click();
  await press(page, "Discard");
  await act("Set the status");
  await press(page, "Cancel");
  await act("Set the status");
  await dialog.getByLabel("Status").fill("Waiting");
  await press(page, "Save");
  await expect(page.locator(".status-pill")).toHaveText("Waiting");

  await page.getByRole("button", { name: /Normal/ }).click();
  await page.getByRole("button", { name: /Urgent/ }).click();
  await page.locator(".property").last().click();
  await press(page, "Clear");
  await press(page, "Save");
  await expect(page.getByRole("complementary")).toContainText(/Urgent.*No due time/);
  await press(page, "Resolve");
  await press(page, "Reopen");
  await expect(page.locator(".status-pill")).toHaveText("In progress");
  await act("Delete the ticket");
  await press(page, "Back");
  await act("Delete the ticket");
  await press(page, "Delete the ticket");
  await expect(page.getByText("No tickets here")).toBeVisible();
});

for (const place of ["ticket page", "inbox"]) {
  test(`a live update takes neither focus nor input in the ${place}`, async ({ server, open }) => {
    const key = place.slice(0, 5);
    const create = await setUpDesk(server, key, "refund");
    await create({ title: "A kettle", fields: { amount: 10 } });
    const address = `/workspaces/${key}/tickets/1`;
    const page = await open(`${key}-agent`, place === "inbox" ? "/inbox" : `/w/${key}/tickets/1`);
    if (place === "inbox") await page.locator(".task-row").click();
    const reason = page.getByLabel("Reason");
    await reason.pressSequentially("Be");
    await server.call("PATCH", address, { fields: { amount: 900 } });
    await expect(page.getByText("Amount: 10 → 900")).toBeVisible();
    await expect(page.getByLabel("Amount")).toHaveValue("900");
    await page.keyboard.type("c");

    const [task] = (await server.call("GET", `${address}/tasks`)).items;
    await server.call("POST", `/inbox/${task.id}/claim`);
    await expect(page.getByRole("button", { name: "Complete" })).toHaveCount(0);
    await page.keyboard.type("au");
    await server.call("POST", `/inbox/${task.id}/complete`, { variables: { reason: "Done by another" } });
    await expect(page.getByText("What you entered was not sent")).toBeVisible();
    await page.keyboard.type("se");
    await expect(reason).toHaveValue("Because");
    await review(page, `task-gone-${key}`);
    await press(page, "Discard");
    await expect(reason).toHaveCount(0);
  });
}

test("keys meant for a box that has gone are no shortcuts", async ({ server, open }) => {
  await (await setUpDesk(server, "stray"))({ title: "Soon gone" });
  const page = await open("stray-agent", "/w/stray/tickets/1");
  const box = page.getByLabel("Write a comment");
  await box.focus();
  // In one turn, so that a busy machine cannot make a pause of it.
  const taken = await box.evaluate((element) => {
    const type = (into: Element, key: string) =>
      !into.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
    type(element, "a");
    element.remove();
    return type(document.body, "c");
  });
  expect(taken).toBe(false);
  await page.keyboard.press("Escape");
  await page.keyboard.press("c");
  await expect(page).toHaveURL(/tickets\/new$/);
});

test("a suspended ticket says so and offers no task, and tasks pass between people", async ({ server, open }) => {
  await (await setUpDesk(server, "pause", "refund"))({ title: "On hold" });
  const page = await open("pause-agent", "/w/pause/tickets/1");
  await press(page, "Claim");
  await press(page, "Release");
  await expect(page.getByRole("complementary")).toContainText("Unassigned");
  await press(page, "Assign to someone");
  await page.getByRole("button", { name: /pause-agent \(me\)/ }).click();
  await expect(page.locator(".happening").last()).toContainText("pause-agent claimed the task");
  await press(page, "Actions");
  await press(page, "Send a message to the process");
  await page.getByLabel("Message name").fill("hurry");
  await press(page, "Send");
  await expect(page.locator(".timeline")).toContainText("sent the message hurry");

  const { processInstanceId } = await server.call("GET", "/workspaces/pause/tickets/1");
  await server.call("POST", `/instances/${processInstanceId}/suspend`);
  await expect(page.getByText("The process is suspended.")).toBeVisible();
  await expect(page.getByRole("button", { name: /Complete|Release/ })).toHaveCount(0);
  await review(page, "ticket-suspended");
  await server.call("POST", `/instances/${processInstanceId}/resume`);
  await expect(page.getByRole("button", { name: "Complete" })).toBeVisible();
});

test("the inbox fits a phone in Russian, with deadlines, comments and assigned tickets", async ({ server, open }) => {
  const create = await setUpDesk(server, "phone", "refund");
  await server.call("PUT", "/workspaces/phone/types/question", { name: "Вопрос" });
  await create({ title: "Вернуть деньги за чайник", fields: { amount: 10 } });
  await create({ title: "Где мой заказ?", type: "question", assignee: "phone-agent" });
  const address = "/workspaces/phone/tickets/1";
  await server.call("PATCH", address, { due: new Date(2040, 4, 6, 22).toISOString() });
  await server.call("POST", `${address}/comments`, { text: "Чек выглядит поддельным", internal: true });
  const page = await open("phone-agent", "/inbox", { locale: "ru-RU" });
  await page.clock.setFixedTime(new Date(2040, 4, 5, 9));
  await page.reload();
  await onPhone(page, async () => {
    await expect(page.locator(".task-row")).toHaveText([/Назначена вам.*Где мой заказ/, /завтра в 22:00/]);
    await review(page, "inbox-rows-ru");
    await press(page, "Свободные");
    await expect(page.locator(".task-row")).toHaveCount(1);
    await page.locator(".task-row").click();
    await expect(page.getByText("Чек выглядит поддельным")).toBeVisible();
    await page.getByLabel("Reason").fill("Брак");
    await server.call("PATCH", address, { fields: { amount: 900 } });
    await expect(page.getByText("Изменилось, пока задача была открыта")).toBeVisible();
    await review(page, "inbox-pane-ru");
    await page.locator(".notice").getByRole("button", { name: "Закрыть" }).click();
    await expect(page.locator(".notice")).toHaveCount(0);
    await page.getByRole("link", { name: "Назад" }).click();
    await page.locator(".task-row").click();
    await page.getByRole("link", { name: "Заявка #1" }).click();
    await press(page, "Выполнить");
    await expect(page.locator(".answers")).toContainText("Reason: Брак");
    await page.locator(".answers").scrollIntoViewIfNeeded();
    await review(page, "ticket-answers-ru");
  });
});
