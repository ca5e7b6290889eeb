name: operands
description: An operator with prerequisites, and one of its custom resources
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
