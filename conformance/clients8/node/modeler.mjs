// The calls that Camunda Modeler makes through @camunda8/sdk, with its settings.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Camunda8 } from '@camunda8/sdk'
import { GRPC, MODELS, REST } from './shared.mjs'

const read = (name) => readFileSync(join(MODELS, name))
const overRest = (address) => new Camunda8({ ZEEBE_REST_ADDRESS: address, CAMUNDA_OAUTH_DISABLED: true }).getCamundaRestClient()

// Given an http address, it tries REST, and then gRPC if that fails.
await assert.rejects(overRest(`http://${GRPC}`).getTopology())
const zeebe = new Camunda8({
  ZEEBE_GRPC_ADDRESS: `grpc://${GRPC}`,
  zeebeGrpcSettings: { ZEEBE_GRPC_CLIENT_RETRY: false },
  CAMUNDA_OAUTH_DISABLED: true,
}).getZeebeGrpcApiClient()
assert.match((await zeebe.topology()).gatewayVersion, /^8\.\d+\.\d+$/)
assert.equal((await zeebe.deployResource({ name: 'order.bpmn', process: read('order.bpmn') })).deployments[0].process.bpmnProcessId, 'order')
await assert.rejects(zeebe.deployResource({ name: 'broken.bpmn', process: Buffer.from('<a>') }), /3 INVALID_ARGUMENT.*broken\.bpmn/)
await zeebe.createProcessInstance({ bpmnProcessId: 'order', variables: undefined })

const rest = overRest(REST)
assert.match((await rest.getTopology()).gatewayVersion, /^8\.\d+\.\d+$/)
const { deployments } = await rest.deployResources(
  ['order.bpmn', 'approval.form', 'quote.bpmn', 'discount.dmn'].map((name) => ({ name, content: read(name) })),
)
const { processDefinitionKey } = deployments.find((d) => d.processDefinition?.processDefinitionId === 'quote').processDefinition

// Testing one task: start before it, end after it, and follow the instance.
const { processInstanceKey } = await rest.createProcessInstance({
  processDefinitionKey,
  variables: { total: 500 },
  startInstructions: [{ elementId: 'price' }],
  runtimeInstructions: [{ type: 'TERMINATE_PROCESS_INSTANCE', afterElementId: 'price' }],
})
const filter = { processInstanceKey }
assert.equal((await rest.searchProcessInstances({ filter })).items[0].state, 'TERMINATED')
const elements = (await rest.searchElementInstances({ filter })).items
assert.deepEqual(elements.map((e) => [e.elementId, e.state]), [['quote', 'TERMINATED'], ['price', 'COMPLETED']])
assert.equal((await rest.searchVariables({ filter })).items.find((v) => v.name === 'percent').value, '5')
assert.deepEqual((await rest.searchIncidents({ filter })).items, [])
process.exit(0)
