// Works two parcels with camunda-external-task-client-js: refuses one, and fails the other once.
import assert from "node:assert/strict";
import { BasicAuthInterceptor, Client, File, Variables } from "camunda-external-task-client-js";

const { ENGINE, USER_NAME, PASSWORD } = process.env;
const client = new Client({
  baseUrl: ENGINE,
  asyncResponseTimeout: 500,
  interval: 10,
  usePriority: true,
  interceptors: new BasicAuthInterceptor({ username: USER_NAME, password: PASSWORD }),
});
client.on("poll:error", (error) => assert.fail(error));

let left = 2;
async function weigh({ task, taskService }) {
  const v = task.variables;
  assert.equal(task.extensionProperties.unit, "kg");
  assert.equal(v.get("to"), "Zoë");
  assert.deepEqual(v.get("size"), { cm: [10, 20] });
  assert.deepEqual(v.get("due"), new Date("2030-03-01T09:30:00Z"));
  assert.equal((await v.get("note").load()).content.toString(), "fragile");
  if (task.businessKey === "heavy") {
    await taskService.handleBpmnError(task, "heavy", "too heavy");
  } else if (task.retries === null) {
    await assert.rejects(taskService.complete({ id: "1" }), (error) => error.httpStatusCode === 404);
    return taskService.handleFailure(task, { errorMessage: "no scale", errorDetails: "it is off", retries: 2, retryTimeout: 0 });
  } else {
    assert.deepEqual([task.retries, task.errorMessage, task.errorDetails], [2, "no scale", "it is off"]);
    await taskService.extendLock(task, 60_000);
    await taskService.lock(task, 60_000);
    const label = new File({ typedValue: { valueInfo: { filename: "label.txt" } } });
    label.content = Buffer.from("to Zoë");
    await taskService.complete(task, new Variables().setAll({ weight: 1.5, box: { open: false }, sent: v.get("due"), label }));
  }
  if (--left === 0) client.stop();
}

client.subscribe("weigh", { includeExtensionProperties: true, processDefinitionKey: "parcel" }, (job) =>
  weigh(job).catch((error) => {
    console.error(error);
    process.exit(1);
  }),
);
