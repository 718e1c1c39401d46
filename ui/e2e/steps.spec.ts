import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, test } from "./fixtures";

const model = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:potok="urn:potok:bpmn:1" targetNamespace="t">
  <process id="hire" isExecutable="true"><startEvent id="start"/></process></definitions>`;

test("an HTTP step with a secret is set up and tried in the browser", async ({ open, server }) => {
  const got: string[] = [];
  const hr = createServer((request, reply) => {
    got.push(`${request.url} ${request.headers.authorization}`);
    reply.end(JSON.stringify({ id: "u17", echo: request.headers.authorization }));
  }).listen(0, "127.0.0.1");
  try {
    await once(hr, "listening");
    const host = `127.0.0.1:${(hr.address() as AddressInfo).port}`;
    await server.call("POST", "/workspaces", { key: "hiring" });
    const draft = await server.call("POST", "/workspaces/hiring/drafts", { name: "hire.bpmn", content: model });
    const page = await open("admin", "/w/hiring/settings/calls");
    const dialog = page.getByRole("dialog");
    const save = () => dialog.getByRole("button", { name: "Save", exact: true }).click();
    await page.getByRole("textbox", { name: "Allowed hosts" }).fill(host);
    await page.getByRole("button", { name: "Save", exact: true }).click();
    await page.getByRole("button", { name: "New secret" }).click();
    await dialog.getByLabel("Name").fill("HR");
    await dialog.getByLabel("Value").fill("hunter2");
    await dialog.getByLabel("Send it only to").fill(host);
    await save();
    await expect(page.getByRole("table", { name: "Secrets" })).toContainText(host);

    await page.goto(`/w/hiring/models/${draft.id}`);
    await page.locator('[data-action="create.potok-http"]').click();
    await page.locator(".diagram-canvas").hover({ position: { x: 480, y: 90 } });
    await page.locator(".diagram-canvas").click({ position: { x: 500, y: 100 } });
    await dialog.getByRole("textbox", { name: "URL" }).fill(`http://${host}/accounts/`);
    await dialog.getByLabel("Insert into: URL").selectOption("ticketTitle");
    await dialog.getByLabel("Authentication").selectOption("bearer");
    await dialog.getByLabel("Insert into: Token").selectOption("{{secrets.HR}}");
    await dialog.getByLabel("Variables from the reply").fill("={account: response.body.id}");
    await dialog.getByRole("textbox", { name: "ticketTitle" }).fill("a/b");
    await dialog.getByRole("button", { name: "Try it" }).click();
    await expect(dialog.getByRole("region", { name: "The process gets" })).toContainText("u17");
    await expect(dialog.getByRole("region", { name: "Reply", exact: true })).toContainText("Bearer ***");
    expect(got).toEqual(["/accounts/a%2Fb Bearer hunter2"]);
    await save();
    await page.getByRole("button", { name: "Set up the step…" }).click();
    await expect(dialog.getByRole("textbox", { name: "Token" })).toHaveValue("{{secrets.HR}}");
  } finally {
    hr.close();
  }
});
