name: set
description: An operator with the operators that it depends on
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
