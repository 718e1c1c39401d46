import { readdirSync } from 'node:fs'
import { join } from 'node:path'

export const { REST, GRPC, CLIENT, SECRET, AUTH = 'NONE', MODELS } = process.env
export const tenants = process.env.TENANTS.split(',')
export const files = readdirSync(MODELS).map((name) => join(MODELS, name))

// until repeats a search that has to wait for a worker, and returns its first item.
export async function until(search) {
  for (;;) {
    const { items } = await search()
    if (items.length > 0) return items[0]
    await new Promise((resolve) => setTimeout(resolve, 20))
  }
}

export const sdkSettings = {
  ZEEBE_REST_ADDRESS: REST,
  ZEEBE_GRPC_ADDRESS: `grpc://${GRPC}`,
  CAMUNDA_AUTH_STRATEGY: AUTH,
  CAMUNDA_OAUTH_URL: `${REST}/oauth/token`,
  CAMUNDA_TOKEN_DISK_CACHE_DISABLE: true,
  ZEEBE_CLIENT_ID: CLIENT,
  ZEEBE_CLIENT_SECRET: SECRET,
  CAMUNDA_BASIC_AUTH_USERNAME: CLIENT,
  CAMUNDA_BASIC_AUTH_PASSWORD: SECRET,
}
