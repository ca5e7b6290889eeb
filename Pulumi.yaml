name: pulumi-olm
description: Runs the quickstart example
runtime: nodejs
main: examples/quickstart/index.ts
