import { dig, objectsAt } from "../../common/json.js";
import { groupKindOf, isCrd, refOf, type KubeObject } from "../../k8s/objects.js";
import { containersOf } from "../../k8s/pods.js";
import type { CertificateRequest } from "../../model/certificates.js";
import { blocker, warning } from "../../model/findings.js";
import { mountPathOf } from "../../model/repeated-keys.js";
import { annotationOf, scalarAt } from "../csv.js";
import { suffixed } from "../names.js";
import { onOpenShift, titleOf, type Context, type Generator } from "./context.js";
import { requestedSecret, serversOf, type Server } from "./servers.js";
import type { PodSpec } from "kubernetes-types/core/v1.js";

const INJECT_FROM_CERT_MANAGER = "cert-manager.io/inject-ca-from";
const INJECT_FROM_OPENSHIFT = "service.beta.openshift.io/inject-cabundle";
const INJECT_FROM_OLD_OPENSHIFT = "service.alpha.openshift.io/inject-cabundle";

/** Where controller-runtime looks, and where operators built for early OLM do. */
const LAYOUTS = [
  { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs", stem: "tls" },
  { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates", stem: "apiserver" },
];

function dnsNames(service: string, namespace: string): string[] {
  return ["", ".svc", ".svc.cluster.local"].map((suffix) => `${service}.${namespace}${suffix}`);
}

/** Asks the chosen provider for the CA. A request that the bundle shipped is dropped, as it would overwrite that CA. */
export function trustAnnotations(
  { options, namespace }: Context,
  server: Server,
  shipped: Record<string, string> = {},
): Record<string, string> {
  const injectors = [
    INJECT_FROM_CERT_MANAGER,
    `${INJECT_FROM_CERT_MANAGER}-secret`,
    INJECT_FROM_OPENSHIFT,
    INJECT_FROM_OLD_OPENSHIFT,
  ];
  const annotations = Object.fromEntries(Object.entries(shipped).filter(([key]) => !injectors.includes(key)));
  if (options.certificates === "cert-manager") annotations[INJECT_FROM_CERT_MANAGER] = `${namespace}/${server.secret}`;
  if (options.certificates === "openshift") annotations[INJECT_FROM_OPENSHIFT] = "true";
  return annotations;
}

/** Mounts the server's certificate in both layouts, in place of whatever the pod had there. Changes `pod`. */
export function mountCertificate({ options, shipped }: Context, server: Server, pod: PodSpec): void {
  const displaced = new Set<string>();
  for (const container of pod.containers) {
    const mounts = container.volumeMounts ?? [];
    const inTheWay = mounts.filter((mount) => LAYOUTS.some(({ mountPath }) => mountPath === mountPathOf(mount)));
    for (const { name } of inTheWay) displaced.add(name);
    container.volumeMounts = [
      ...mounts.filter((mount) => !inTheWay.includes(mount)),
      ...LAYOUTS.map(({ name, mountPath }) => ({ name, mountPath })),
    ];
  }
  const mounted = new Set(containersOf(pod).flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name)));
  const supplied = shipped.map((object) => (object.kind === "Secret" ? object.metadata.name : requestedSecret(object)));
  const kept = (pod.volumes ?? [])
    .filter(
      ({ name }) => !LAYOUTS.some((layout) => layout.name === name) && (mounted.has(name) || !displaced.has(name)),
    )
    // A displaced volume that is also mounted elsewhere stood for this certificate, and nothing else will make its Secret.
    .map((volume) =>
      displaced.has(volume.name) && volume.secret && !supplied.includes(volume.secret.secretName ?? "")
        ? { name: volume.name, secret: { secretName: server.secret } }
        : volume,
    );
  // Some pods mount the Secret by OLM v0's name for it, which unlike ours is never cut short.
  const uncut = `${server.name.replaceAll(".", "-")}-service-cert`;
  for (const { secret } of kept) if (secret?.secretName === uncut) secret.secretName = server.secret;
  const authority = options.certificates === "openshift" ? [] : [{ key: "ca.crt", path: "ca.crt" }];
  const ours = LAYOUTS.map(({ name, stem }) => {
    const items = [{ key: "tls.crt", path: `${stem}.crt` }, { key: "tls.key", path: `${stem}.key` }, ...authority];
    return { name, secret: { secretName: server.secret, items } };
  });
  pod.volumes = [...kept, ...ours];
}

export const certManagerObjects: Generator = (context) => {
  const { namespace, options } = context;
  if (options.certificates !== "cert-manager") return [];
  return serversOf(context).flatMap(({ service, secret }) => {
    const apiVersion = "cert-manager.io/v1";
    const issuer = suffixed(secret, "selfsigned-issuer");
    const spec = {
      secretName: secret,
      issuerRef: { name: issuer },
      // X.509 limits a common name to 64 characters, and clients go by the DNS names.
      commonName: `${service}.${namespace}`.slice(0, 64),
      dnsNames: dnsNames(service, namespace),
      usages: ["server auth"],
      duration: "17520h0m0s",
      renewBefore: "24h0m0s",
    };
    return [
      { apiVersion, kind: "Issuer", metadata: { name: issuer, namespace }, spec: { selfSigned: {} } },
      { apiVersion, kind: "Certificate", metadata: { name: secret, namespace }, spec },
    ];
  });
};

export function checkCertificateProvider(context: Context): void {
  const { bundle, options, report } = context;
  if (options.serves === undefined || serversOf(context).length === 0) return;
  const needs = `${titleOf(bundle)} needs a serving certificate and certificates is "${options.certificates}"`;
  if (
    options.certificates === "cert-manager" &&
    !options.serves({ group: "cert-manager.io", version: "v1", kind: "Certificate" })
  )
    report({
      ...blocker(
        "cert-manager-missing",
        `${needs}, but the cluster doesn't serve cert-manager.io/v1. Install cert-manager and name it in dependsOn, or use "self-signed".`,
      ),
      curable: true,
    });
  if (options.certificates === "openshift" && !onOpenShift(options))
    report(
      warning(
        "openshift-service-ca-missing",
        `${needs}, but the cluster doesn't look like OpenShift. Unless it runs the service CA, the pods won't start: use "self-signed".`,
      ),
    );
}

function calledServices(object: KubeObject): unknown[] {
  if (isCrd(object)) return [dig(object, "spec", "conversion", "webhook", "clientConfig", "service")];
  if (groupKindOf(object) === "APIService.apiregistration.k8s.io") return [dig(object, "spec", "service")];
  return objectsAt(object, "webhooks").map((webhook) => dig(webhook, "clientConfig", "service"));
}

function wantsServiceCa(object: KubeObject): boolean {
  return [INJECT_FROM_OPENSHIFT, INJECT_FROM_OLD_OPENSHIFT].some(
    (key) => annotationOf(object, key)?.toLowerCase() === "true",
  );
}

/** The certificates that we issue at apply: the servers' own, and those that OpenShift's service CA would have. */
export function certificateRequests(context: Context, objects: readonly KubeObject[]): CertificateRequest[] {
  const { namespace, options } = context;
  const choice = options.certificates ?? "self-signed";
  const servers = serversOf(context);
  const callersOf = (service: string): KubeObject[] =>
    objects.filter((object) =>
      calledServices(object).some(
        (called) => scalarAt(called, "name") === service && scalarAt(called, "namespace") === namespace,
      ),
    );
  const wanted = (choice === "self-signed" ? servers : []).map(({ service, secret }) => ({
    service,
    secret,
    trusting: callersOf(service),
  }));
  const asking = objects.filter((object) => groupKindOf(object) === "Service" && requestedSecret(object) !== undefined);
  if (asking.length > 0 && choice !== "openshift" && !onOpenShift(options)) {
    const configMaps = objects.filter((object) => groupKindOf(object) === "ConfigMap" && wantsServiceCa(object));
    for (const object of asking) {
      const [service, secret] = [object.metadata.name, requestedSecret(object) ?? ""];
      if (choice === "cert-manager" && servers.some((server) => server.secret === secret)) continue;
      wanted.push({ service, secret, trusting: [...callersOf(service).filter(wantsServiceCa), ...configMaps] });
    }
  }
  return [...Map.groupBy(wanted, ({ secret }) => secret)].map(([secretName, sharing]) => ({
    secretName,
    namespace,
    dnsNames: [...new Set(sharing.flatMap(({ service }) => dnsNames(service, namespace)))],
    trustedBy: [...new Set(sharing.flatMap(({ trusting }) => trusting))].map(refOf),
  }));
}

/** A shipped Secret with a requested name is a placeholder that would overwrite the certificate. */
export function withoutPlaceholders(
  objects: readonly KubeObject[],
  requests: readonly CertificateRequest[],
): KubeObject[] {
  return objects.filter(
    (object) =>
      groupKindOf(object) !== "Secret" || !requests.some(({ secretName }) => secretName === object.metadata.name),
  );
}
