# The webhook converts every object but one.
bases: [server, conversion]
servers:
  webhook:
    reply: {when: enormous, merge: {response: {result: {status: Failure, message: bad size}}}}
expect:
  request: fails
  error: conversion webhook
  exitStatus: 1
  findings: [ConversionFailed/ObjectUnconvertible]
