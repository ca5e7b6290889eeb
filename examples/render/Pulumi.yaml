name: render
description: An operator as plain Kubernetes resources, with no lifecycle
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
