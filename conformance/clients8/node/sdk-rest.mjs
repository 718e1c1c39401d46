// @camunda8/sdk over REST.
import assert from 'node:assert/strict'
import { Camunda8 } from '@camunda8/sdk'
import { files, sdkSettings, tenants, until } from './shared.mjs'

const rest = new Camunda8(sdkSettings).getCamundaRestClient()
const worker = { worker: 'sdk', maxJobsToActivate: 5, timeout: 60_000, tenantIds: tenants, pollIntervalMs: 20 }
rest.createJobWorker({
  ...worker,
  type: 'charge',
  jobHandler: (job) =>
    job.variables.card === 'expired'
      ? job.fail({ errorMessage: 'the card has expired', retries: 0 })
      : job.complete({ receipt: `paid ${job.variables.orderId}` }),
})
rest.createJobWorker({ ...worker, type: 'ship', jobHandler: (job) => job.error({ errorCode: 'no-stock', errorMessage: 'sold out' }) })

await assert.rejects(rest.deployResourcesFromFiles(files, { tenantId: 'elsewhere' }), /403/)
for (const tenantId of tenants) {
  const deployed = await rest.deployResourcesFromFiles(files, { tenantId })
  assert.deepEqual([deployed.processes.length, deployed.decisions.length, deployed.forms.length], [4, 1, 1])
  await rest.publishMessage({ name: 'paid', correlationKey: '7', timeToLive: 600_000, variables: { amount: 12 }, tenantId })
  const { processInstanceKey } = await rest.createProcessInstance({
    processDefinitionId: 'order',
    variables: { orderId: '7', card: 'expired', review: true },
    tenantId,
  })
  const filter = { processInstanceKey }

  const { incidentKey, jobKey } = await until(() => rest.searchIncidents({ filter }))
  await rest.updateElementInstanceVariables({ elementInstanceKey: processInstanceKey, variables: { card: 'new' }, local: false })
  await rest.updateJob({ jobKey, retries: 1 })
  await rest.resolveIncident(incidentKey)

  const { userTaskKey } = await until(() => rest.searchUserTasks({ filter }))
  await rest.assignUserTask({ userTaskKey, assignee: 'clerk' })
  await rest.updateUserTask({ userTaskKey, changeset: { priority: 80 } })
  const task = await rest.getUserTask(userTaskKey)
  assert.deepEqual([task.assignee, task.priority], ['clerk', 80])
  await rest.completeUserTask({ userTaskKey, variables: { approved: true } })

  const quote = await rest.createProcessInstanceWithResult({ processDefinitionId: 'quote', variables: { total: 500 }, tenantId })
  assert.equal(quote.variables.percent, 5)
}
process.exit(0)
