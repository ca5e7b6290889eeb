import { dig, isObject, objectsAt, textsAt, type JsonObject } from "../common/json.js";
import { groupKindOf, isBuiltIn, type KubeObject } from "../k8s/objects.js";
import { forEach, when, type Ability } from "./abilities.js";

function isSet(value: unknown): boolean {
  return Object.values(isObject(value) ? value : {}).some((part) => Object.keys(part ?? {}).length > 0);
}

/** One ability for each operation and resource, so that a rule which is only reworded is no change. */
function ofRule(rule: JsonObject, mutates: boolean): Ability[] {
  const versions = textsAt(rule, "apiVersions").toSorted();
  const limits = [...(versions.includes("*") ? [] : versions), ...((rule.scope ?? "*") === "*" ? [] : [rule.scope])];
  return textsAt(rule, "apiGroups").flatMap((group) =>
    textsAt(rule, "resources").flatMap((resource) => {
      const isKubernetes = group === "*" || isBuiltIn({ apiVersion: `${group}/v1`, kind: "", metadata: { name: "" } });
      const seesSecrets = ["", "*"].includes(group) && /^(secrets|\*)/.test(resource);
      return forEach(
        textsAt(rule, "operations").map((operation) => [
          operation,
          group ? `${group}/${resource}` : resource,
          ...limits,
        ]),
        {
          risk: seesSecrets || (mutates && isKubernetes) ? "high" : "medium",
          does: mutates ? "may change or refuse requests" : "may refuse requests",
        },
      );
    }),
  );
}

function ofClient(client: unknown): Ability[] {
  const service = dig(client, "service");
  const address = isObject(service) ? [service.namespace, service.name] : undefined;
  return [
    ...forEach([dig(client, "url")], { risk: "high", does: "sends requests to the URL" }),
    ...forEach([address], { risk: "medium", does: "sends requests to the Service", byDefault: true }),
  ];
}

/** An admission policy has the same settings as a webhook, with those that match requests in a field of their own. */
function ofAdmission(settings: unknown, match: unknown, mutates: boolean): Ability[] {
  const scope = (field: string, things: string): Ability =>
    isSet(dig(match, field))
      ? { risk: "medium", does: `covers the ${things} that match`, value: dig(match, field), byDefault: true }
      : { risk: "medium", does: `covers all ${things}`, byDefault: true };
  const conditions = objectsAt(settings, "matchConditions").map(({ expression }) => expression);
  const whileDown = dig(settings, "failurePolicy") === "Ignore" ? "lets requests through" : "blocks requests";
  return [
    ...[...objectsAt(match, "rules"), ...objectsAt(match, "resourceRules")].flatMap((rule) => ofRule(rule, mutates)),
    ...ofClient(dig(settings, "clientConfig")),
    scope("namespaceSelector", "namespaces"),
    scope("objectSelector", "objects"),
    conditions.length > 0
      ? { risk: "medium", does: "is asked only if", value: conditions, byDefault: true }
      : { risk: "medium", does: "is asked with no further condition", byDefault: true },
    { risk: "medium", does: `${whileDown} when it fails`, byDefault: true },
    ...when(dig(match, "matchPolicy") !== "Exact", { risk: "low", does: "covers equivalent API versions" }),
    ...when(dig(settings, "reinvocationPolicy") === "IfNeeded", { risk: "low", does: "is asked again after others" }),
    ...when(dig(settings, "sideEffects") === "NoneOnDryRun", { risk: "low", does: "has side effects" }),
  ];
}

function ofWebhooks(object: KubeObject, mutates: boolean): Ability[] {
  return objectsAt(object, "webhooks").flatMap((webhook) =>
    ofAdmission(webhook, webhook, mutates).map((ability) => ({ ...ability, part: String(webhook.name) })),
  );
}

function ofPolicy({ spec }: KubeObject, mutates: boolean): Ability[] {
  return ofAdmission(spec, dig(spec, "matchConstraints"), mutates);
}

function ofApiService({ spec }: KubeObject): Ability[] {
  return [
    { risk: "high", does: "answers every request to the API", value: [dig(spec, "group"), dig(spec, "version")] },
    ...ofClient(spec),
    ...when(dig(spec, "insecureSkipTLSVerify"), { risk: "high", does: "skips the check of its server's certificate" }),
  ];
}

function ofConversion({ spec }: KubeObject): Ability[] {
  if (dig(spec, "conversion", "strategy") !== "Webhook") return [];
  return [
    { risk: "medium", does: "has its objects converted by a webhook" },
    ...ofClient(dig(spec, "conversion", "webhook", "clientConfig")),
  ];
}

const BY_KIND: Readonly<Record<string, (object: KubeObject) => Ability[]>> = {
  "MutatingWebhookConfiguration.admissionregistration.k8s.io": (object) => ofWebhooks(object, true),
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io": (object) => ofWebhooks(object, false),
  "MutatingAdmissionPolicy.admissionregistration.k8s.io": (object) => ofPolicy(object, true),
  "ValidatingAdmissionPolicy.admissionregistration.k8s.io": (object) => ofPolicy(object, false),
  "APIService.apiregistration.k8s.io": ofApiService,
  "CustomResourceDefinition.apiextensions.k8s.io": ofConversion,
};

/** What an object can do to the API server's requests. Unset fields count as the API server defaults them. */
export function webhookAbilities(object: KubeObject): Ability[] {
  return BY_KIND[groupKindOf(object)]?.(object) ?? [];
}
