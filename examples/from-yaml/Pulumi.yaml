name: from-yaml
description: Existing OLM and ODLM manifests, with neither controller
runtime: nodejs
# Without this, Pulumi would run the entry point of the nearest package.json.
main: index.ts
