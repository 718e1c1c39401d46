"""pyzeebe takes orders through, over TLS with OAuth, in two tenants."""

import asyncio
import os
from pathlib import Path

import grpc
from pyzeebe import Job, ZeebeClient, ZeebeWorker
from pyzeebe.channel.oauth_channel import create_oauth2_client_credentials_channel
from pyzeebe.errors import BusinessError, MessageAlreadyExistsError, ProcessDefinitionNotFoundError


async def raises(error: type[Exception], call) -> None:
    try:
        await call
    except error:
        return
    raise AssertionError(f"expected {error.__name__}")


async def main() -> None:
    env = os.environ
    tenants = env["TENANTS"].split(",")
    channel = create_oauth2_client_credentials_channel(
        grpc_address=env["GRPC_TLS"],
        client_id=env["CLIENT"],
        client_secret=env["SECRET"],
        authorization_server=env["REST"] + "/oauth/token",
        audience="zeebe-api",
        channel_credentials=grpc.ssl_channel_credentials(env["CERTIFICATE"].encode()),
    )
    client = ZeebeClient(channel)
    worker = ZeebeWorker(channel, tenant_ids=tenants, stream_enabled=True)

    @worker.task(task_type="charge")
    async def charge(job: Job, orderId: str) -> dict:
        assert job.custom_headers == {"currency": "EUR"}
        if job.retries == 3:
            raise ConnectionError("the bank is busy")
        return {"receipt": "paid " + orderId}

    @worker.task(task_type="ship")
    async def ship() -> dict:
        raise BusinessError("no-stock")

    working = asyncio.create_task(worker.work())
    assert (await client.topology()).gateway_version.startswith("8.")
    assert (await client.healthcheck()).status == 1
    for tenant in tenants:
        await raises(ProcessDefinitionNotFoundError, client.run_process("order", tenant_id=tenant))
        deployed = await client.deploy_resource(*sorted(Path(env["MODELS"]).iterdir()), tenant_id=tenant)
        assert deployed.tenant_id == tenant and len(deployed.deployments) == 7, deployed

        paid = dict(name="paid", correlation_key="7", message_id="m", variables={"amount": 12}, tenant_id=tenant)
        await client.publish_message(**paid)
        await raises(MessageAlreadyExistsError, client.publish_message(**paid))
        result = await client.run_process_with_result("order", {"orderId": "7"}, timeout=60_000, tenant_id=tenant)
        assert result.variables == {"orderId": "7", "receipt": "paid 7", "backordered": True, "amount": 12}, result

        decision = await client.evaluate_decision(None, "discount", {"total": 500}, tenant_id=tenant)
        assert decision.decision_output == 5, decision
        assert (await client.broadcast_signal("sale", {"total": 1}, tenant_id=tenant)).key > 0
        batch = await client.run_process("batch", {"ids": ["1"]}, tenant_id=tenant)
        await client.cancel_process_instance(batch.process_instance_key)
    await worker.stop()
    await working


asyncio.run(main())
