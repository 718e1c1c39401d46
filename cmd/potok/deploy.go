package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"mime/multipart"
	"os"
	"path/filepath"
	"time"
)

type deployCmd struct {
	remote
	Tenant string   `placeholder:"ID" help:"The tenant, which an administrator's deployment creates."`
	Name   string   `placeholder:"TEXT" help:"A name for the deployment."`
	Strict bool     `help:"Refuse a model that has soundness findings."`
	Files  []string `arg:"" name:"file" help:".bpmn, .dmn and .form files, or folders of them."`
}

func (c *deployCmd) Run(ctx context.Context, con *console) error {
	var buf bytes.Buffer // writes to it do not fail
	form := multipart.NewWriter(&buf)
	for name, v := range given(object{"tenant": c.Tenant, "name": c.Name, "strict": c.Strict}) {
		_ = form.WriteField(name, fmt.Sprint(v))
	}
	files, err := expandFolders(c.Files)
	if err != nil {
		return err
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		part, _ := form.CreateFormFile("resources", filepath.Base(file))
		_, _ = part.Write(data)
	}
	_ = form.Close()
	deployment, err := c.send(ctx, "POST /deployments", form.FormDataContentType(), buf.Bytes())
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(con, deployment)
	}
	for _, w := range deployment.objects("warnings") {
		fmt.Fprintf(con.err, "%s:%s: warning: %s\n", w.text("file"), w.text("line"), w.text("message"))
	}
	if deployment["unchanged"] == true {
		fmt.Fprintln(con.err, "Nothing has changed since these versions.")
	}
	return printTable(con.out, deployment.objects("definitions"), definitionColumns)
}

type startCmd struct {
	remote
	inputFlags
	Tenant         string        `placeholder:"ID" help:"The process's tenant."`
	ProcessVersion int           `placeholder:"N" help:"The version to start, instead of the latest."`
	BusinessKey    string        `placeholder:"TEXT" help:"Your own name for the instance."`
	Wait           time.Duration `placeholder:"TIME" help:"Wait up to this long for the end, and print the variables."`
	Process        string        `arg:"" help:"The process's id."`
}

func (c *startCmd) Run(ctx context.Context, con *console) error {
	vars, err := c.variables()
	if err != nil {
		return err
	}
	instance, err := c.call(ctx, "POST /instances",
		given(object{"process": c.Process, "version": c.ProcessVersion, "tenant": c.Tenant,
			"businessKey": c.BusinessKey, "variables": vars, "waitSeconds": int(math.Ceil(c.Wait.Seconds()))}))
	if err != nil {
		return err
	}
	return c.show(con, instance)
}
