name: private-registry
description: An operator from a mirror that needs a password
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
