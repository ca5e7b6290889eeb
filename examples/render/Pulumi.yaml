name: render
description: An operator as plain Kubernetes resources, with no lifecycle
runtime: nodejs
