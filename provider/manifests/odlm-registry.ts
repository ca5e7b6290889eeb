import { sha256 } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import type { CatalogIndex } from "./catalogs.js";
import { ofKind, type Manifest } from "./documents.js";
import type { Field } from "./field.js";
import type { Install } from "./installs.js";
import { defined, unlessEmpty } from "./model.js";
import type { Operand } from "./odlm-config.js";
import { templatedData } from "./odlm-values.js";
import { gapsAt, subscriptionOptions, type OperatorGroups } from "./olm-v0.js";

const CLUSTER_NAMESPACE = "openshift-operators";
const OPERATOR_FIELDS = [
  ...["name", "scope", "installMode", "namespace", "sourceName", "sourceNamespace", "targetNamespaces", "packageName"],
  ...["channel", "fallbackChannels", "description", "installPlanApproval", "startingCSV", "subscriptionConfig"],
  ...["operatorConfig", "userManaged", "configName"],
];

/** An entry of an OperandRegistry, and what has been asked of it. */
export interface RegistryOperator {
  readonly name: string;
  /** The name of its service in the OperandConfig. */
  readonly configName: string;
  readonly registry: Manifest;
  readonly field: Field;
  /** Set where the operator is to be installed. */
  install?: Install;
  /** A request that brings its own custom resource doesn't ask for those of the OperandConfig. */
  wantsConfig: boolean;
}

function operatorsOf(registry: Manifest): RegistryOperator[] {
  return registry.spec
    .only("operators")
    .get("operators")
    .items()
    .flatMap((field) => {
      const name = field
        .only(...OPERATOR_FIELDS)
        .get("name")
        .required()
        .text();
      return name === undefined
        ? []
        : [{ name, configName: field.get("configName").text() ?? name, registry, field, wantsConfig: false }];
    });
}

function readOperator(
  { name, registry, field }: RegistryOperator,
  groups: OperatorGroups,
  catalogs: CatalogIndex,
): Install | undefined {
  const mode = field.get("installMode").choice("namespace", "cluster", "no-op");
  if (mode === "no-op" || field.get("userManaged").flag()) {
    const reason = field.get(mode === "no-op" ? "installMode" : "userManaged");
    return reason.report(
      "warning",
      "odlm-operator-not-installed",
      `leaves ${name} to someone else, so neither it nor its operands and resources are applied.`,
    );
  }
  field.get("fallbackChannels").ignore("an extension follows one channel.");
  field.get("operatorConfig").refuse("OperatorConfigs are not read. Use subscriptionConfig or patches.");
  const namespace = mode === "cluster" ? CLUSTER_NAMESPACE : (field.get("namespace").name() ?? registry.namespace);
  const listed = field.get("targetNamespaces").names();
  const own = namespace === undefined ? [] : [namespace];
  const group = groups.get(namespace) ?? { targets: mode === "cluster" ? [] : (unlessEmpty(listed) ?? own) };
  if (mode === "cluster") field.get("targetNamespaces").ignore("installMode is cluster.");
  else if (groups.has(namespace)) field.get("targetNamespaces").ignore("the namespace's OperatorGroup decides.");
  const options = subscriptionOptions(field, field.get("subscriptionConfig"), namespace, group);
  const sources = catalogs.named(field.get("sourceName"), field.get("sourceNamespace"));
  const at = field.get("packageName").required();
  const packageName = at.text();
  if (packageName === undefined) return undefined;
  // ODLM makes a group for the operator's own namespace, which takes knowing that namespace.
  const hasGroup = namespace !== undefined || groups.has(namespace) || listed.length > 0;
  return {
    name,
    at,
    package: packageName,
    catalogs: sources,
    options,
    ...gapsAt(field, namespace, hasGroup ? group : undefined),
  };
}

/** A custom resource that a request spells out. Without an `instanceName` it gets the name that ODLM gives it. */
function requestedOperand(request: Manifest, operand: Field, index: number, packageName: string): Operand {
  const [apiVersion = "", kind = ""] = ["apiVersion", "kind"].map((key) => operand.get(key).required().text());
  const digest = sha256(`${apiVersion}${kind}${index}`).replace("sha256:", "");
  const name = operand.get("instanceName").text() ?? `${request.name}-${digest.slice(0, 14)}`;
  const { namespace } = request;
  const spec = unlessEmpty(templatedData(operand.get("spec"), namespace));
  return {
    at: operand,
    name: [namespace, kind.toLowerCase(), name].filter(Boolean).join("-"),
    package: packageName,
    options: { object: defined({ apiVersion, kind, metadata: defined({ name, namespace }), spec }) },
  };
}

function requestedRegistry(request: Manifest, entry: Field, registries: readonly Manifest[]): Manifest | undefined {
  const name = entry.get("registry").required().text();
  if (name === undefined) return undefined;
  const namespace = entry.get("registryNamespace").text() ?? request.namespace;
  const found = registries.find(
    (registry) => registry.name === name && (!namespace || (registry.namespace ?? namespace) === namespace),
  );
  if (found) return found;
  const label = (parts: readonly (string | undefined)[]): string => parts.filter(Boolean).join("/");
  const known = registries.map((registry) => label([registry.namespace, registry.name])).join(", ") || "none";
  return entry
    .get("registry")
    .fail(`names the OperandRegistry ${label([namespace, name])}, but the files have ${known}.`);
}

/** The registries' operators, and the custom resources that requests spell out. With no request, all are wanted. */
export function readRegistries(
  manifests: readonly Manifest[],
  groups: OperatorGroups,
  catalogs: CatalogIndex,
): { operators: RegistryOperator[]; operands: Operand[] } {
  const [registries, requests] = [ofKind(manifests, "OperandRegistry"), ofKind(manifests, "OperandRequest")];
  const operators = registries.flatMap(operatorsOf);
  const operands: Operand[] = [];

  function readRequested(request: Manifest, registry: Manifest, operand: Field, index: number): void {
    operand.only("name", "bindings", "kind", "apiVersion", "instanceName", "spec");
    operand.get("bindings").ignore("nothing is copied between namespaces. Use an Operand's readSecret instead.");
    const name = operand.get("name").required().text();
    if (name === undefined) return;
    const offered = operators.filter((operator) => operator.registry === registry);
    const operator = offered.find((candidate) => candidate.name === name);
    if (!operator) {
      return operand.get("name").fail(
        `"${name}" is not in OperandRegistry ${registry.name}.${didYouMean(
          name,
          offered.map((other) => other.name),
        )}`,
      );
    }
    const isForeign = request.namespace && registry.namespace && request.namespace !== registry.namespace;
    if (operator.field.get("scope").choice("public", "private") !== "public" && isForeign) {
      operand
        .get("name")
        .fail(`"${name}" is private to ${registry.namespace}. Set its scope to public at ${operator.field.location}.`);
    }
    operator.install ??= readOperator(operator, groups, catalogs);
    if (!operand.get("kind").text()) {
      operator.wantsConfig = true;
      for (const key of ["apiVersion", "instanceName", "spec"])
        operand.get(key).ignore("it counts only beside a kind.");
    } else if (operator.install) operands.push(requestedOperand(request, operand, index, operator.install.package));
  }

  for (const request of requests) {
    for (const entry of request.spec.only("requests").get("requests").required().items()) {
      const registry = requestedRegistry(
        request,
        entry.only("operands", "registry", "registryNamespace", "description"),
        registries,
      );
      if (registry)
        entry
          .get("operands")
          .required()
          .items()
          .forEach((operand, index) => readRequested(request, registry, operand, index));
    }
  }
  if (requests.length === 0) {
    for (const { root, name } of registries)
      root.report(
        "info",
        "operand-request-missing",
        `the files have no OperandRequest, so every operator of OperandRegistry ${name} is installed.`,
      );
    for (const operator of operators) {
      operator.install = readOperator(operator, groups, catalogs);
      operator.wantsConfig = true;
    }
  }
  return { operators, operands };
}
