import type { ValidatingWebhook } from "kubernetes-types/admissionregistration/v1.js";
import type { WebhookConversion } from "kubernetes-types/apiextensions/v1.js";
import type { ServicePort } from "kubernetes-types/core/v1.js";
import { dig, objectsAt, textsAt, type JsonObject } from "../../common/json.js";
import { mergePlain } from "../../k8s/merge.js";
import { isCrd, type KubeObject } from "../../k8s/objects.js";
import { objectAt, ownedApiServices, scalarAt, webhookDefinitions } from "../csv.js";
import { toDnsLabel, toDnsSubdomain } from "../names.js";
import { trustAnnotations } from "./certificates.js";
import type { Context, Generator } from "./context.js";
import { binding, grant, podAccountOf } from "./rbac.js";
import { servedDefinitions, serversOf, SERVING_SECRET_ANNOTATION, shippedService } from "./servers.js";

const COPIED = ["rules", "failurePolicy", "matchPolicy", "objectSelector", "sideEffects", "timeoutSeconds"];

export function webhookName(definition: JsonObject): string {
  return scalarAt(definition, "generateName").replace(/-$/, "");
}

/** Prefixes a cluster-wide name that other operators use too. The prefix has no dot, so no two packages collide. */
function packageScoped({ bundle }: Context, name: string): string {
  return `${toDnsLabel(bundle.package)}.${name}`;
}

function reviewVersions(definition: JsonObject): string[] {
  const versions = [...new Set(textsAt(definition, "admissionReviewVersions"))];
  return versions.length > 0 ? versions : ["v1"];
}

function pathOf(definition: JsonObject): string | undefined {
  return scalarAt(definition, "webhookPath").replace(/^(?=[^/])/, "/") || undefined;
}

function configurations(context: Context, type: "validating" | "mutating"): KubeObject[] {
  const { bundle, watched } = context;
  const copied = type === "mutating" ? [...COPIED, "reinvocationPolicy"] : COPIED;
  const inWatched = {
    matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: [...watched] }],
  };
  return servedDefinitions(context, webhookDefinitions(bundle.csv, type)).map(({ definition, server, service }) => {
    const name = webhookName(definition);
    const webhook: Omit<ValidatingWebhook, "sideEffects"> = {
      // Kubernetes wants a domain of three parts or more.
      name: name.split(".").length < 3 ? `${name}.${toDnsLabel(bundle.package)}.olm` : name,
      ...Object.fromEntries(copied.map((field) => [field, definition[field]])),
      admissionReviewVersions: reviewVersions(definition),
      clientConfig: { service: { ...service, path: pathOf(definition) } },
      namespaceSelector: watched.length > 0 ? inWatched : undefined,
    };
    return {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: type === "mutating" ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
      metadata: { name: toDnsSubdomain(packageScoped(context, name)), annotations: trustAnnotations(context, server) },
      webhooks: [webhook],
    };
  });
}

export const admissionWebhooks: Generator = (context) => [
  ...configurations(context, "validating"),
  ...configurations(context, "mutating"),
];

/** Scaffolding leaves a `caBundle` of one newline, with which newer API servers never establish the CRD. */
function withoutBlankCa(crd: KubeObject): KubeObject {
  const caBundle = dig(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle");
  if (typeof caBundle !== "string" || Buffer.from(caBundle, "base64").includes("BEGIN CERTIFICATE")) return crd;
  return mergePlain(crd, { spec: { conversion: { webhook: { clientConfig: { caBundle: null } } } } });
}

export const crds: Generator = (context) => {
  const converters = servedDefinitions(context, webhookDefinitions(context.bundle.csv, "conversion"));
  return context.shipped.filter(isCrd).map((crd) => {
    const converter = converters.find(({ definition }) =>
      textsAt(definition, "conversionCRDs").includes(crd.metadata.name),
    );
    if (converter === undefined) return withoutBlankCa(crd);
    const { definition, server, service } = converter;
    const webhook: WebhookConversion = {
      clientConfig: { service: { ...service, path: pathOf(definition) ?? "/" } },
      conversionReviewVersions: reviewVersions(definition),
    };
    return {
      ...crd,
      metadata: { ...crd.metadata, annotations: trustAnnotations(context, server, crd.metadata.annotations) },
      spec: { ...objectAt(crd, "spec"), conversion: { strategy: "Webhook", webhook } },
    };
  });
};

/** Many bundles ship a Service of the very name that is generated. Its metadata and other ports are kept. */
export const serverServices: Generator = (context) =>
  serversOf(context).map(({ deployment, service: name, secret, ports }) => {
    const shipped = shippedService(context, name);
    const ours = [...ports]
      .sort(([a], [b]) => a - b)
      .map(([port, targetPort]): ServicePort => ({ name: String(port), port, targetPort }));
    const others = objectsAt(shipped, "spec", "ports")
      .filter(({ port }) => !ports.has(Number(port)))
      .map((port) => ({ name: scalarAt(port, "port"), ...port }));
    const request: Record<string, string> =
      context.options.certificates === "openshift" ? { [SERVING_SECRET_ANNOTATION]: secret } : {};
    const selector =
      dig(deployment, "spec", "selector", "matchLabels") ?? dig(deployment, "spec", "template", "metadata", "labels");
    return {
      apiVersion: "v1",
      kind: "Service",
      metadata: {
        ...shipped?.metadata,
        name,
        namespace: context.namespace,
        annotations: { ...shipped?.metadata.annotations, ...request },
      },
      spec: { ...objectAt(shipped, "spec"), selector, ports: [...ours, ...others] },
    };
  });

export const apiServices: Generator = (context) =>
  servedDefinitions(context, ownedApiServices(context.bundle.csv)).map(({ definition, server, service }) => {
    const [group, version] = [scalarAt(definition, "group"), scalarAt(definition, "version")];
    return {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: `${version}.${group}`, annotations: trustAnnotations(context, server) },
      spec: { group, version, groupPriorityMinimum: 2000, versionPriority: 15, service },
    };
  });

/** As under OLM v0, whatever serves a webhook or an APIService may read its certificate and delegate authentication. */
export const serverRoles: Generator = (context) => {
  const { namespace } = context;
  return serversOf(context).flatMap((server) => {
    const accounts = [podAccountOf(server.deployment)];
    const prefix = packageScoped(context, server.service);
    const readSecret = { verbs: ["get"], apiGroups: [""], resources: ["secrets"], resourceNames: [server.secret] };
    return [
      ...grant({ name: server.secret, namespace }, [readSecret], accounts, namespace),
      binding(
        { name: `${prefix}-system:auth-delegator` },
        { kind: "ClusterRole", name: "system:auth-delegator" },
        accounts,
        namespace,
      ),
      binding(
        { name: `${prefix}-auth-reader`, namespace: "kube-system" },
        { kind: "Role", name: "extension-apiserver-authentication-reader" },
        accounts,
        namespace,
      ),
    ];
  });
};
