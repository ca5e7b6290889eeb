name: air-gap
description: A locked, signed operator in a network that reaches only its own mirror
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
