apiVersion: v2
name: cainjector
description: Keeps the CA bundles of webhooks, APIServices and CRDs up to date with their CA
type: application
version: 0.2.0
appVersion: v0.2.0
keywords: [cert-manager, ca, webhook, tls]
