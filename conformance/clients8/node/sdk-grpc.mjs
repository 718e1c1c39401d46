// @camunda8/sdk over gRPC. It needs REST for what gRPC lacks: searches and user tasks.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { Camunda8 } from '@camunda8/sdk'
import { files, sdkSettings, tenants, until } from './shared.mjs'

const camunda = new Camunda8(sdkSettings)
const zeebe = camunda.getZeebeGrpcApiClient()
const rest = camunda.getCamundaRestClient()
assert.match((await zeebe.topology()).gatewayVersion, /^8\./)

zeebe.createWorker({
  taskType: 'charge',
  tenantIds: tenants,
  taskHandler: (job) =>
    job.variables.card === 'expired'
      ? job.fail({ errorMessage: 'the card has expired', retries: 0 })
      : job.complete({ receipt: `paid ${job.variables.orderId}` }),
})
// The poll that goes with a stream uses the tenant of its client, whatever the call says.
for (const tenant of tenants) {
  await new Camunda8({ ...sdkSettings, CAMUNDA_TENANT_ID: tenant }).getZeebeGrpcApiClient().streamJobs({
    type: 'ship',
    worker: 'stream',
    timeout: 60_000,
    taskHandler: (job) => job.error({ errorCode: 'no-stock', errorMessage: 'sold out', variables: {} }),
  })
}

const kinds = { bpmn: 'process', dmn: 'decision', form: 'form' }
const resources = files.map((file) => ({ name: basename(file), [kinds[file.split('.').pop()]]: readFileSync(file) }))
await assert.rejects(zeebe.deployResources(resources, 'elsewhere'), /7 PERMISSION_DENIED/)

for (const tenantId of tenants) {
  assert.equal((await zeebe.deployResources(resources, tenantId)).deployments.length, 7)
  await zeebe.publishMessage({ name: 'paid', correlationKey: '7', timeToLive: 600_000, variables: { amount: 12 }, tenantId })
  const { processInstanceKey } = await zeebe.createProcessInstance({
    bpmnProcessId: 'order',
    variables: { orderId: '7', card: 'expired', review: true },
    tenantId,
  })
  const filter = { processInstanceKey }

  const { incidentKey, jobKey, errorMessage } = await until(() => rest.searchIncidents({ filter }))
  assert.equal(errorMessage, 'the card has expired')
  await zeebe.setVariables({ elementInstanceKey: processInstanceKey, variables: { card: 'new' }, local: false })
  await zeebe.updateJobRetries({ jobKey, retries: 1 })
  await zeebe.resolveIncident({ incidentKey })

  const { userTaskKey } = await until(() => rest.searchUserTasks({ filter }))
  await rest.completeUserTask({ userTaskKey, variables: { approved: true } })

  // Its workers pass over a job that has gone only if the error says this much.
  await assert.rejects(zeebe.completeJob({ jobKey, variables: {} }), new RegExp(`5 NOT_FOUND.*COMPLETE.*${jobKey}`))

  const quote = await zeebe.createProcessInstanceWithResult({ bpmnProcessId: 'quote', variables: { total: 500 }, tenantId })
  assert.equal(quote.variables.percent, 5)
  const decision = await zeebe.evaluateDecision({ decisionId: 'discount', variables: { total: 500 }, tenantId })
  assert.equal(decision.decisionOutput, '5')
}
process.exit(0)
