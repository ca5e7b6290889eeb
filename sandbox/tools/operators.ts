import { goModules } from "./go.js";
import type { Tool } from "./provisioner.js";

/** An operator of the corpus whose program Go can build as a module. Its go.mod must name the same version. */
export interface RealOperator {
  readonly package: string;
  readonly version: string;
  /** The repository of the image that the bundle runs. */
  readonly image: string;
  readonly tool: Tool;
}

function tool(module: string, version: string, main: string, variables?: Record<string, string>): Tool {
  // With its version in its name, no other program on PATH is taken for it.
  const name = `${module}-${version}`;
  return { name, entry: name, sources: [goModules({ module, programs: { [name]: main }, variables })] };
}

export const kubeGreen: RealOperator = {
  package: "kube-green",
  version: "0.7.1",
  image: "docker.io/kubegreen/kube-green",
  tool: tool("kube-green", "0.7.1", "github.com/kube-green/kube-green/cmd"),
};

const JAEGER = { module: "github.com/jaegertracing/jaeger-operator", version: "1.65.0" };

export const jaeger: RealOperator = {
  package: "jaeger",
  version: JAEGER.version,
  image: "quay.io/jaegertracing/jaeger-operator",
  tool: tool("jaeger-operator", JAEGER.version, JAEGER.module, {
    [`${JAEGER.module}/pkg/version.version`]: JAEGER.version,
    [`${JAEGER.module}/pkg/version.defaultJaeger`]: JAEGER.version,
  }),
};
