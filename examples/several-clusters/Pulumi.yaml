name: several-clusters
description: An operator in staging, and the same bundle in production
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
