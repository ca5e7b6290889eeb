import type { ServiceReference } from "kubernetes-types/admissionregistration/v1.js";
import { dig, type JsonObject } from "../../common/json.js";
import type { KubeObject } from "../../k8s/objects.js";
import { annotationOf, installSpec, ownedApiServices, scalarAt, webhookDefinitions } from "../csv.js";
import { goHash, suffixed } from "../names.js";
import type { Context } from "./context.js";

export const SERVING_SECRET_ANNOTATION = "service.beta.openshift.io/serving-cert-secret-name";

/** A deployment that the API server calls: it gets a Service and a certificate. */
export interface Server {
  readonly name: string;
  /** The deployment as the CSV describes it. */
  readonly deployment: JsonObject;
  readonly service: string;
  readonly secret: string;
  /** The Service's ports, each with the container's port behind it. */
  readonly ports: ReadonlyMap<number, number | string>;
  /** The Service port of each of its webhook and APIService definitions. */
  readonly portOf: ReadonlyMap<JsonObject, number>;
}

/** The Secret that a Service asks OpenShift's service CA for. */
export function requestedSecret(service: KubeObject): string | undefined {
  return (
    annotationOf(service, SERVING_SECRET_ANNOTATION) ??
    annotationOf(service, SERVING_SECRET_ANNOTATION.replace("beta", "alpha"))
  );
}

export function shippedService({ shipped }: Context, name: string): KubeObject | undefined {
  return shipped.find(({ kind, metadata }) => kind === "Service" && metadata.name === name);
}

function assignPorts(definitions: readonly JsonObject[]): Pick<Server, "ports" | "portOf"> {
  const ports = new Map<number, number | string>();
  const portOf = new Map<JsonObject, number>();
  for (const definition of definitions) {
    let port = Number(dig(definition, "containerPort")) || 443;
    const written = scalarAt(definition, "targetPort");
    const target = /^\d*$/.test(written) ? Number(written) || port : written;
    // Two definitions may want one port for different targets.
    while (ports.has(port) && ports.get(port) !== target) port++;
    ports.set(port, target);
    portOf.set(definition, port);
  }
  return { ports, portOf };
}

export function serversOf(context: Context): Server[] {
  const { csv } = context.bundle;
  const servers: Server[] = [];
  for (const deployment of installSpec(csv, "deployments")) {
    const name = scalarAt(deployment, "name");
    const definitions = [...webhookDefinitions(csv), ...ownedApiServices(csv)].filter(
      (one) => scalarAt(one, "deploymentName") === name,
    );
    if (definitions.length === 0) continue;
    const base = name.replaceAll(".", "-").replace(/^(?=\d)/, "x");
    // Cutting long names can make two of them equal.
    const unique = (stem: string, suffix: string, field: "service" | "secret"): string =>
      servers.some((other) => other[field] === suffixed(stem, suffix))
        ? suffixed(stem, `${goHash(name).slice(-6)}-${suffix}`)
        : suffixed(stem, suffix);
    const service = unique(base, "service", "service");
    // OpenShift issues one Secret per Service, and the bundle's pods may count on the name that it asked for.
    const shipped = context.options.certificates === "openshift" ? shippedService(context, service) : undefined;
    const secret = (shipped && requestedSecret(shipped)) ?? unique(service, "cert", "secret");
    servers.push({ name, deployment, service, secret, ...assignPorts(definitions) });
  }
  return servers;
}

/** Every webhook and APIService definition among `definitions`, with the server that answers it. */
export function servedDefinitions(
  context: Context,
  definitions: readonly JsonObject[],
): { definition: JsonObject; server: Server; service: ServiceReference }[] {
  const servers = serversOf(context);
  return definitions.flatMap((definition) =>
    servers
      .filter((server) => server.portOf.has(definition))
      .map((server) => ({
        definition,
        server,
        service: { name: server.service, namespace: context.namespace, port: server.portOf.get(definition) },
      })),
  );
}
