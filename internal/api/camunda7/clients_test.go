package camunda7_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/potok/potok/internal/server"
)

func TestAFileNameInRFC2047IsDeployed(t *testing.T) {
	_, p := startServer(t, server.Config{NoAuth: true})
	model, err := os.ReadFile("testdata/files/plain.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	body := fmt.Sprintf(
		"--b\r\nContent-Disposition: form-data; name=data; filename=\"=?utf-8?B?%s?=\"\r\n\r\n%s\r\n--b--\r\n",
		base64.StdEncoding.EncodeToString([]byte("Prüfung.bpmn")), model)
	response, err := http.Post(p.base+"/deployment/create", "multipart/form-data; boundary=b", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	p.want("GET /process-definition/key/plain", 200, `"resource":"Prüfung.bpmn"`)
}

func TestAFailureWithNoRetriesFollowsADelegatesCycle(t *testing.T) {
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@cycle.bpmn", 200)
	p.want("POST /process-definition/key/delegate/start {}", 200)
	fetch := `POST /external-task/fetchAndLock {"workerId":"w","maxTasks":1,"topics":[{"topicName":"Pay","lockDuration":60000}]}`
	p.want(fetch+" => job=0.id", 200, "Pay")
	p.want(`POST /external-task/$job/failure {"workerId":"w","errorMessage":"the bank is down"}`, 204)
	p.want("GET /external-task/$job", 200, `"retries":4`)
	p.want("GET /incident/count", 200, `"count":0`)
	p.want(fetch, 200, "[]")
}

func TestAnApplicationsOwnClassIsNamedWhereItCannotBeRead(t *testing.T) {
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@people.bpmn", 200)
	p.want(
		`POST /process-definition/key/people/start {"variables":{"teams":{"type":"Object","value":"rO0ABXNyABFqYXZhLnV0aWwuQ29sbFNlcleOq7Y6G6gRAwABSQADdGFneHAAAAABdwQAAAABc3IADFJlY29yZCRPcmRlcgAAAAAAAAAAAgABSQAFcHJpY2V4cAAAAAV4",`+
			`"valueInfo":{"objectTypeName":"com.example.Teams","serializationDataFormat":"application/x-java-serialized-object"}}}}`,
		500,
		"com.example.Teams",
	)
}

func TestAListInJavasSerialisationIsAList(t *testing.T) {
	// sales, and one more
	const teams = "rO0ABXNyABNqYXZhLnV0aWwuQXJyYXlMaXN0eIHSHZnHYZ0DAAFJAARzaXpleHAAAAACdwQAAAACdAAFc2FsZXN0AA7QutCw0LTRgNGLIOKCrHg="
	_, p := startServer(t, server.Config{NoAuth: true})
	p.want("POST /deployment/create a=@people.bpmn", 200)
	p.want(`POST /process-definition/key/people/start {"variables":{"teams":{"type":"Object","value":"`+teams+
		`","valueInfo":`+
		`{"objectTypeName":"java.util.ArrayList","serializationDataFormat":"application/x-java-serialized-object"}}}} => pi=id`, 200)
	p.want("GET /process-instance/$pi/variables/teams", 200, `"value":["sales",`)
	p.want("GET /task?candidateGroup=sales => task=0.id", 200, `"name":"2 teams"`)
	p.want("POST /task/$task/complete {}", 204)
	p.want("GET /task/count", 200, `"count":2`)
	p.want("GET /task/count?candidateGroup=sales", 200, `"count":1`)
	p.want("GET /process-instance/$pi/variables/copy?deserializeValue=false", 200, teams, "x-java-serialized-object")
}
