import type { DeployedRelease } from "../provider/chart/releases.js";
import type { Connection } from "../provider/kube/kubeconfig.js";
import type { ImportPlan } from "./import-plan.js";
import { releaseParagraph } from "./import-releases.js";
import { catalogArgs, Code, literal, wrapped } from "./snippet.js";
import { oneLine } from "./text.js";

export interface ProgramSettings {
  /** The flags that chose the cluster, which the program must reach too. */
  readonly connection: Pick<Connection, "kubeconfig" | "context">;
  readonly caFile?: string;
}

/** What the reader must know, one line each. */
export function remarksOn({ moving, staying }: ImportPlan): string[] {
  return [
    ...staying.map(
      ({ package: name, namespace, reason }) =>
        `${name}${namespace ? ` in ${namespace}` : ""} stays with OLM. ${reason}`,
    ),
    ...moving.flatMap(({ package: name, notes }) => notes.map((note) => `${name}: ${note}`)),
  ].map((line) => oneLine(line));
}

/** One set, so that each operator is taken over after those that it depends on. */
export function programFor(
  plan: ImportPlan,
  releases: readonly DeployedRelease[],
  { connection, caFile }: ProgramSettings,
): string {
  const specs = [...new Set(plan.moving.map(({ catalog }) => catalog))];
  const variableOf = (index: number): string => (specs.length > 1 ? `catalog${index + 1}` : "catalog");
  const hasProvider = (connection.kubeconfig ?? connection.context) !== undefined;
  const options = hasProvider ? ", { providers: [provider] }" : "";
  const members = plan.moving.map(({ package: name, catalog, options: own }) => {
    return [name, { catalogs: [new Code(variableOf(specs.indexOf(catalog)))], ...own }] as const;
  });
  const set = { defaults: { adopt: { olm: true } }, extensions: Object.fromEntries(members) };
  const paragraphs = [
    [
      ...(caFile ? ['import * as fs from "node:fs";'] : []),
      ...(hasProvider ? ['import * as k8s from "@pulumi/kubernetes";'] : []),
      ...(releases.length > 0 ? ['import * as pulumi from "@pulumi/pulumi";'] : []),
      'import * as olm from "pulumi-olm";',
    ],
    remarksOn(plan).map((line) => `// ${line}`),
    [
      ...(hasProvider ? [`const provider = new k8s.Provider("cluster", ${literal(connection)});`] : []),
      ...(releases.length > 0 ? ["const config = new pulumi.Config();"] : []),
      ...specs.map((spec, index) => {
        const start = `const ${variableOf(index)} = new olm.Catalog(${literal(variableOf(index))}, `;
        return `${start}${wrapped(catalogArgs(spec, caFile), start.length)}${options});`;
      }),
    ],
    [
      "// Each version is the installed one. After the move, widen or remove it to allow upgrades.",
      ...(members.length > 0 ? [`new olm.ExtensionSet("operators", ${wrapped(set, Infinity)}${options});`] : []),
    ],
    ...releases.map((release) => releaseParagraph(release, options)),
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
