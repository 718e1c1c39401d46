apiVersion: v2
name: potok
description: A BPMN 2.0 process engine with a ticket desk, on your PostgreSQL
type: application
# A release sets both when it packages the chart.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.25.0-0"
