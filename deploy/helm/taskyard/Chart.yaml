apiVersion: v2
name: taskyard
description: Taskyard's servers and workers, on a Postgres that you provide
type: application
version: 0.1.0
appVersion: 0.1.0
