name: quickstart
description: One operator from a catalog
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
