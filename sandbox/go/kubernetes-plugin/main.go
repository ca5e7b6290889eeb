// Command pulumi-resource-kubernetes serves Pulumi's Kubernetes provider where its release can't be downloaded.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() {
	// Only `pulumi import` and `.get` read the schema and the mapping.
	provider.Serve("kubernetes", "4.25.0", []byte("{}"), []byte("{}"))
}
