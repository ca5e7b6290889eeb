import { readFileSync } from "node:fs";
import { SHIPPED_KINDS } from "../../provider/k8s/kinds.js";

const OTHER_KINDS = [
  "apps.v1.Deployment",
  "core.v1.Namespace",
  "apiregistration.v1.APIService",
  "admissionregistration.v1.MutatingWebhookConfiguration",
  "admissionregistration.v1.ValidatingWebhookConfiguration",
];

/** By type, such as `apps.v1.Deployment`: each field as `name`, `name:Type`, or `name:*Type` for a map of that type. */
function declaredTypes(): Map<string, string[]> {
  const source = readFileSync(require.resolve("@pulumi/kubernetes/types/input").replace(/js$/, "d.ts"), "utf8");
  const types = new Map<string, string[]>();
  let [group, version, fields] = ["", "", [] as string[]];
  for (const line of source.split("\n")) {
    group = /^export declare namespace (\w+)/.exec(line)?.[1] ?? group;
    version = /^ {4}namespace (\w+)/.exec(line)?.[1] ?? version;
    const name = /^ {8}interface (\w+)/.exec(line)?.[1];
    if (name) types.set(`${group}.${version}.${name}`, (fields = []));
    const field = /^ {12}([\w$]+)\??:/.exec(line)?.[1];
    if (field) fields.push(field.startsWith("x_") ? field.replaceAll("_", "-") : field);
    const type = /^ +[\w$[].*<inputs\.([\w.]+)/.exec(line)?.[1];
    if (type) fields.push(`${fields.pop()}:${field ? "" : "*"}${type}`);
  }
  return types;
}

/** The text of cli/api-fields.ts, from the types of Pulumi's Kubernetes provider. */
export function apiFieldsModule(): string {
  const types = declaredTypes();
  const shipped = [...SHIPPED_KINDS].map(
    ([kind, apiVersion]) => `${apiVersion.includes("/") ? apiVersion.replace(/(\..*)?\//, ".") : "core.v1"}.${kind}`,
  );
  const reached = new Set([...shipped, ...OTHER_KINDS].filter((name) => types.has(name)));
  const lines: string[] = [];
  for (const name of reached) {
    const fields = (types.get(name) ?? []).filter((field) => !field.startsWith("status:"));
    for (const [, type] of fields.map((field) => field.split(/:\*?/))) if (type) reached.add(type);
    lines.push([name, ...fields].join(" "));
  }
  return [
    "// Written by `npm run api`.",
    "",
    "/** A line for each built-in type that a bundle renders: its name, then `field`, `field:Type` or, for a map, `field:*Type`. */",
    "export const API_FIELDS = `",
    ...lines.sort(),
    "`;",
    "",
  ].join("\n");
}
