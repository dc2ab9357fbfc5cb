# The webhook converts none of the stored objects.
bases: [server, conversion]
servers:
  webhook:
    reply: {when: Widget, merge: {response: {result: {status: Failure, message: no such version}}}}
expect:
  request: fails
  error: conversion webhook
  exitStatus: 1
  findings: [ConversionFailed]
