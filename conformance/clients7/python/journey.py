"""Takes a parcel from its deployment to its end with pycamunda."""

import os

import requests
from pycamunda import NotFound, deployment, externaltask, incident, message, migration, processdef, processinst, task, variable, version

URL = os.environ["ENGINE"]
AUTH = requests.auth.HTTPBasicAuth(os.environ["USER_NAME"], os.environ["PASSWORD"])


def send(request):
    request.auth = AUTH
    return request()


def deploy():
    create = deployment.Create(URL, name="parcel")
    with open("testdata/parcel.bpmn", "rb") as file:
        create.add_resource(file)
        return send(create)


def fetch():
    request = externaltask.FetchAndLock(URL, worker_id="python", max_tasks=5, async_response_timeout=5000)
    request.add_topic("weigh", lock_duration=60000)
    (job,) = send(request)
    return job


assert send(version.Get(URL)).startswith("7.")
deployed = deploy()
assert [r.name for r in send(deployment.GetResources(URL, deployed.id_))] == ["parcel.bpmn"]
(definition,) = send(processdef.GetList(URL, key="parcel", latest_version=True))
assert "<process" in send(processdef.GetXML(URL, id_=definition.id_))

start = processdef.StartInstance(URL, key="parcel", business_key="light")
start.add_variable("to", "Zoë")
instance = send(start)
assert [i.id_ for i in send(processinst.GetList(URL, business_key="light"))] == [instance.id_]
assert [(s.id_, s.instances) for s in send(processdef.GetActivityInstanceStats(URL, id_=definition.id_))] == [("weigh", 1)]

job = fetch()
assert job.variables["to"].value == "Zoë"
send(externaltask.HandleFailure(URL, job.id_, "python", "no scale", "it is off", retries=0, retry_timeout=0))
(trouble,) = send(incident.GetList(URL, process_instance_id=instance.id_))
assert trouble.incident_message == "no scale"
# pycamunda would ask for the details without its credentials.
assert send(externaltask.Get(URL, job.id_, request_error_details=False)).retries == 0
send(externaltask.SetRetries(URL, job.id_, 1))
send(externaltask.SetPriority(URL, job.id_, 4))
send(externaltask.ExtendLock(URL, fetch().id_, 60000, "python"))
complete = externaltask.Complete(URL, job.id_, "python")
complete.add_variable("weight", 1.5, "Double")
send(complete)

(check,) = send(task.GetList(URL, candidate_group="depot"))
send(task.Claim(URL, check.id_, "clerk"))
assert send(task.Get(URL, check.id_)).assignee == "clerk"
assert len(send(task.IdentityLinksGetList(URL, check.id_))) == 2
send(task.CommentCreate(URL, check.id_, "Looks fine."))
assert [c.message for c in send(task.CommentGetList(URL, check.id_))] == ["Looks fine."]

(newer,) = deploy().deployed_process_definitions.values()
plan = send(migration.Generate(URL, definition.id_, newer.id_))
send(migration.Execute.from_migration_plan(URL, plan, process_instance_ids=[instance.id_]))
assert send(processinst.Get(URL, instance.id_)).definition_id == newer.id_

send(processinst.Suspend(URL, instance.id_))
send(processinst.Activate(URL, instance.id_))
send(task.Complete(URL, check.id_))
assert [a.activity_id for a in send(processinst.GetActivityInstance(URL, instance.id_)).child_activity_instances] == ["wait"]
assert send(processinst.VariablesGet(URL, instance.id_, "weight")).value == 1.5
assert {v.name for v in send(variable.GetList(URL, process_instance_id_in=[instance.id_]))} == {"to", "weight"}
(result,) = send(message.CorrelateSingle(URL, "collected", business_key="light", result_enabled=True))
assert result.execution.process_instance_id == instance.id_
try:
    send(processinst.Get(URL, instance.id_))
    raise AssertionError("the instance has not ended")
except NotFound:
    pass
