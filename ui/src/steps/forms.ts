import { m } from "./messages";

export type Kind = keyof typeof m.kinds;

/** An input of a step. */
export interface StepField {
  name: string;
  label: string;
  /** A value takes variables and secrets, and a setting does not. Pairs are inputs below the name, such as headers.Accept. */
  kind?: "long" | "setting" | "flag" | "pairs";
  options?: Record<string, string>;
  example?: string;
  /** The type of authentication that it belongs to. */
  only?: string;
  required?: boolean;
}

const t = m.labels;
const oauth = "oauth-client-credentials-flow";
const credential = (only: string, name: string, label: string, options?: Record<string, string>): StepField => ({
  name: `authentication.${name}`,
  label,
  only,
  options,
});
const text: StepField = { name: "text", label: t.text, kind: "long", required: true };
const fields: StepField = { name: "fields", label: t.fields, kind: "pairs" };
const priority: StepField = { name: "priority", label: t.priority, example: "low, normal, high, urgent" };
const resultVariable: StepField = { name: "resultVariable", label: t.resultVariable, kind: "setting" };

export const forms: Record<Kind, StepField[]> = {
  "potok:http": [
    { name: "method", label: t.method, options: { "": t.byBody, GET: "GET", POST: "POST", PUT: "PUT", PATCH: "PATCH", DELETE: "DELETE" } },
    { name: "url", label: t.url, example: "https://hr.example.com/api/accounts", required: true },
    {
      name: "authentication.type",
      label: t.authentication,
      options: { "": t.none, bearer: t.bearer, basic: t.basic, apiKey: t.apiKey, [oauth]: t.oauth },
    },
    credential("bearer", "token", t.token),
    credential("basic", "username", t.username),
    credential("basic", "password", t.password),
    credential("apiKey", "apiKeyLocation", t.keyPlace, { "": t.header, query: t.inQuery }),
    credential("apiKey", "name", t.keyName),
    credential("apiKey", "value", t.key),
    credential(oauth, "oauthTokenEndpoint", t.tokenUrl),
    credential(oauth, "clientId", t.clientId),
    credential(oauth, "clientSecret", t.clientSecret),
    credential(oauth, "scopes", t.scopes),
    credential(oauth, "audience", t.audience),
    credential(oauth, "clientAuthentication", t.credentials, { "": t.header, credentialsBody: t.inBody }),
    { name: "body", label: t.body, kind: "pairs" },
    { name: "queryParameters", label: t.query, kind: "pairs" },
    { name: "headers", label: t.headers, kind: "pairs" },
    { name: "resultExpression", label: t.resultExpression, kind: "setting", example: "={account: response.body.id}" },
    {
      name: "errorExpression",
      label: t.errorExpression,
      kind: "setting",
      example: '=if error.code = "409" then bpmnError("TAKEN") else null',
    },
    resultVariable,
    { name: "readTimeoutInSeconds", label: t.timeout, kind: "setting", example: "20" },
    { name: "retryBackoff", label: t.backoff, kind: "setting", example: "PT30S" },
  ],
  "potok:mail": [{ name: "to", label: t.to, required: true }, { name: "cc", label: t.cc }, { name: "subject", label: t.subject }, text],
  "potok:comment": [text, { name: "internal", label: t.internal, kind: "flag" }],
  "potok:set": [fields, priority, { name: "title", label: t.title }, { name: "due", label: t.due, example: "P2D" }],
  "potok:assign": [{ name: "assignee", label: t.assignee }],
  "potok:notify": [{ name: "to", label: t.user }, { name: "group", label: t.group }, text],
  "potok:open-ticket": [
    { name: "title", label: t.title, required: true },
    { name: "type", label: t.type },
    { name: "description", label: t.description, kind: "long" },
    fields,
    priority,
    { name: "wait", label: t.wait, kind: "flag" },
    resultVariable,
  ],
};
