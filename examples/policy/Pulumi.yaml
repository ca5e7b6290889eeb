name: policy
description: An operator that is hardened and judged before it is installed
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
