// @camunda8/orchestration-cluster-api. It checks each reply against the schema
// that it ships: a wrong type, a missing property or an unknown one fails the run.
import assert from 'node:assert/strict'
import { createCamundaClient } from '@camunda8/orchestration-cluster-api'
import { AUTH, CLIENT, REST, SECRET, files, tenants, until } from './shared.mjs'

const settings = {
  config: {
    CAMUNDA_REST_ADDRESS: REST,
    CAMUNDA_AUTH_STRATEGY: AUTH,
    CAMUNDA_OAUTH_URL: `${REST}/oauth/token`,
    CAMUNDA_CLIENT_ID: CLIENT,
    CAMUNDA_CLIENT_SECRET: SECRET,
    CAMUNDA_BASIC_AUTH_USERNAME: CLIENT,
    CAMUNDA_BASIC_AUTH_PASSWORD: SECRET,
    CAMUNDA_SDK_VALIDATION: 'res:fanatical',
  },
}
const client = createCamundaClient(settings)
// Searches are current at once, so none is given time to catch up.
const now = { consistency: { waitUpToMs: 0 } }
const some = async (search, request = {}) => {
  const { items } = await client[search](request, now)
  assert.ok(items.length > 0, `${search} found nothing`)
  return items
}
const take = async (type, tenantId) => {
  const { jobs } = await client.activateJobs({ type, timeout: 60_000, maxJobsToActivate: 1, requestTimeout: 60_000, tenantIds: [tenantId] })
  return jobs[0]
}

// The check is on: a reply with one property too many, or too few, is refused.
const topology = await client.getTopology()
for (const change of [{ colour: 'red' }, { gatewayVersion: undefined }]) {
  const altered = createCamundaClient({
    config: { ...settings.config, CAMUNDA_AUTH_STRATEGY: 'NONE' },
    fetch: async () => Response.json({ ...topology, ...change }),
  })
  await assert.rejects(altered.getTopology(), /Unknown properties|validation failed/)
}
await client.getStatus()
assert.equal((await client.getAuthentication()).username, CLIENT)

async function order(tenantId) {
  await client.publishMessage({ name: 'paid', correlationKey: '7', timeToLive: 600_000, variables: { amount: 12 }, tenantId })
  const { processInstanceKey } = await client.createProcessInstance({
    processDefinitionId: 'order',
    variables: { orderId: '7', review: true },
    tags: ['web'],
    businessId: 'order-7',
    tenantId,
  })
  const filter = { processInstanceKey }
  const { jobKey, tags } = await take('charge', tenantId)
  assert.deepEqual(tags, ['web'])
  await client.failJob({ jobKey, retries: 0, errorMessage: 'the card has expired' })
  await some('searchJobs', { filter })
  await some('searchProcessInstanceIncidents', filter)
  const [{ incidentKey }] = await some('searchIncidents', { filter })
  assert.equal((await client.getIncident({ incidentKey }, now)).errorType, 'JOB_NO_RETRIES')
  await client.updateJob({ jobKey, changeset: { retries: 1 } })
  await client.resolveIncident({ incidentKey })
  await take('charge', tenantId)
  await client.completeJob({ jobKey, variables: { receipt: 'paid 7' } })
  await client.throwJobError({ jobKey: (await take('ship', tenantId)).jobKey, errorCode: 'no-stock' })

  const { userTaskKey } = await until(() => client.searchUserTasks({ filter }, now))
  await client.assignUserTask({ userTaskKey, assignee: 'clerk' })
  await client.updateUserTask({ userTaskKey, changeset: { dueDate: '2030-01-01T00:00:00Z' } })
  await client.unassignUserTask({ userTaskKey })
  assert.equal((await client.getUserTask({ userTaskKey }, now)).dueDate, '2030-01-01T00:00:00.000Z')
  assert.equal(JSON.parse((await client.getUserTaskForm({ userTaskKey }, now)).schema).id, 'approval')
  await some('searchUserTaskVariables', { userTaskKey })
  await some('searchUserTaskEffectiveVariables', { userTaskKey })
  await client.completeUserTask({ userTaskKey, variables: { approved: true } })

  assert.equal((await client.getProcessInstance(filter, now)).state, 'COMPLETED')
  await some('searchProcessInstances', { filter: { businessId: 'order-7', tags: ['web'] } })
  await some('searchCorrelatedMessageSubscriptions', { filter })
  await some('getProcessInstanceSequenceFlows', filter)
  await some('getProcessInstanceStatistics', filter)
  await some('searchVariables')
  const [{ variableKey }] = await some('searchVariables', { filter })
  await client.getVariable({ variableKey }, now)
  const [{ elementInstanceKey }] = await some('searchElementInstances', { filter })
  await client.getElementInstance({ elementInstanceKey }, now)
}

async function catalog(tenantId) {
  const [{ processDefinitionKey }] = await some('searchProcessDefinitions', { filter: { tenantId, processDefinitionId: 'quote' } })
  await client.getProcessDefinition({ processDefinitionKey }, now)
  assert.match(await client.getProcessDefinitionXml({ processDefinitionKey }, now), /<process id="quote"/)
  assert.equal((await client.getStartProcessForm({ processDefinitionKey }, now)).formId, 'approval')
  const [{ decisionDefinitionKey, decisionRequirementsKey }] = await some('searchDecisionDefinitions', { filter: { tenantId } })
  await client.getDecisionDefinition({ decisionDefinitionKey }, now)
  await client.getDecisionDefinitionXml({ decisionDefinitionKey }, now)
  await some('searchDecisionRequirements')
  await client.getDecisionRequirements({ decisionRequirementsKey }, now)
  await client.getDecisionRequirementsXml({ decisionRequirementsKey }, now)

  const variables = { total: 5000 }
  assert.equal((await client.evaluateDecision({ decisionDefinitionKey, variables, tenantId })).output, '5')
  assert.ok((await client.evaluateDecision({ decisionDefinitionKey, variables: { total: 100 }, tenantId })).failureMessage)
  assert.equal((await client.createProcessInstance({ processDefinitionKey, variables, awaitCompletion: true, tenantId })).variables.percent, 5)
  await client.correlateMessage({ name: 'asked', variables, tenantId })
  await client.broadcastSignal({ signalName: 'sale', variables, tenantId })
  assert.equal((await client.evaluateConditionals({ variables, tenantId })).processInstances.length, 1)
  const [{ decisionEvaluationInstanceKey }] = await some('searchDecisionInstances', { filter: { tenantId } })
  await client.getDecisionInstance({ decisionEvaluationInstanceKey }, now)
  await client.deleteResource({ resourceKey: processDefinitionKey })
}

async function operate(tenantId) {
  const { processInstanceKey, processDefinitionKey } = await client.createProcessInstance({ processDefinitionId: 'batch', variables: { ids: ['8'] }, tenantId })
  await client.migrateProcessInstance({
    processInstanceKey,
    targetProcessDefinitionKey: processDefinitionKey,
    mappingInstructions: ['line', 'pick'].map((id) => ({ sourceElementId: id, targetElementId: id })),
  })
  await client.completeJob({ jobKey: (await take('pick', tenantId)).jobKey })
  const [called] = await some('searchProcessInstances', { filter: { parentProcessInstanceKey: processInstanceKey } })
  const child = { processInstanceKey: called.processInstanceKey }
  assert.equal((await client.getProcessInstanceCallHierarchy(child, now)).length, 2)
  await client.modifyProcessInstance({ ...child, activateInstructions: [{ elementId: 'payment' }], terminateInstructions: [{ elementId: 'charge' }] })
  await some('searchMessageSubscriptions', { filter: child })
  await client.createElementInstanceVariables({ elementInstanceKey: processInstanceKey, variables: { late: true } })
  await client.cancelProcessInstance({ processInstanceKey })

  const audit = await client.createProcessInstance({ processDefinitionId: 'audit', tenantId })
  await client.completeJob({ jobKey: (await take('entering', tenantId)).jobKey })
  const [{ userTaskKey }] = await some('searchUserTasks', { filter: { processInstanceKey: audit.processInstanceKey } })
  const completion = client.completeUserTask({ userTaskKey })
  const { jobKey, userTask } = await take('vet', tenantId)
  assert.equal(userTask.userTaskKey, userTaskKey)
  await client.completeJob({ jobKey })
  await completion
}

async function surroundings(tenantId) {
  const file = new File(['abc'], 'a.txt', { type: 'text/plain' })
  const reference = await client.createDocument({ file, metadata: { expiresAt: '2099-01-01T00:00:00Z', customProperties: { pages: 2 } } })
  const { documentId, contentHash } = reference
  assert.equal(reference.metadata.customProperties.pages, 2)
  assert.equal(await new Response(await client.getDocument({ documentId, contentHash })).text(), 'abc')
  const { url } = await client.createDocumentLink({ documentId, contentHash, timeToLive: 600_000 })
  assert.equal(await (await fetch(url)).text(), 'abc')
  const { createdDocuments } = await client.createDocuments({ files: [file, file], metadataList: [{ fileName: 'b.txt' }, {}] })
  assert.deepEqual(createdDocuments.map((d) => d.metadata.fileName), ['b.txt', 'a.txt'])
  await client.deleteDocument({ documentId: createdDocuments[0].documentId })
  assert.equal((await client.evaluateExpression({ expression: '=[x, lost][1]', variables: { x: 1 }, tenantId })).result, 1)

  const { processInstanceKey, processDefinitionKey } = await client.createProcessInstance({
    processDefinitionId: 'order',
    variables: { orderId: '10', reference },
    startInstructions: [{ elementId: 'payment' }],
    tenantId,
  })
  const filter = { processInstanceKey }
  await some('getProcessDefinitionMessageSubscriptionStatistics', { filter })
  const migrationPlan = { targetProcessDefinitionKey: processDefinitionKey, mappingInstructions: [{ sourceElementId: 'approve', targetElementId: 'approve' }] }
  for (const [verb, more] of [
    ['modifyProcessInstancesBatchOperation', { moveInstructions: [{ sourceElementId: 'payment', targetElementId: 'approve' }] }],
    ['migrateProcessInstancesBatchOperation', { migrationPlan }],
    ['cancelProcessInstancesBatchOperation'],
    ['deleteProcessInstancesBatchOperation'],
  ]) {
    const { batchOperationKey } = await client[verb]({ filter, ...more })
    await until(() => client.searchBatchOperations({ filter: { batchOperationKey, state: 'COMPLETED' } }, now))
    assert.equal((await client.getBatchOperation({ batchOperationKey }, now)).operationsTotalCount, 1)
    assert.equal((await some('searchBatchOperationItems', { filter: { batchOperationKey } }))[0].state, 'COMPLETED')
  }
  await client.resolveIncidentsBatchOperation({ filter })
  await assert.rejects(client.getDocument({ documentId, contentHash }))
}

for (const tenantId of tenants) {
  await client.deployResourcesFromFiles(files, { tenantId })
  await order(tenantId)
  await catalog(tenantId)
  await operate(tenantId)
  await surroundings(tenantId)
}

// Its own worker serves the tenant that its client is set to.
const tenantId = tenants[0]
client.configure({ config: { CAMUNDA_DEFAULT_TENANT_ID: tenantId } })
client.createJobWorker({ jobType: 'pick', jobTimeoutMs: 60_000, maxParallelJobs: 2, tenantIds: [tenantId], jobHandler: (job) => job.complete() })
const { processInstanceKey } = await client.createProcessInstance({ processDefinitionId: 'batch', variables: { ids: ['9'] }, tenantId })
await until(() => client.searchProcessInstances({ filter: { parentProcessInstanceKey: processInstanceKey } }, now))
process.exit(0)
