import { compareText } from "../provider/common/json.js";
import { storageVersion, versionsOf, type CrdVersion } from "../provider/crd/crd.js";
import { OBJECT_META } from "../provider/crd/metadata.js";
import type { KubeObject } from "../provider/k8s/objects.js";
import { kindDefinedBy } from "../provider/k8s/types.js";
import { descriptionOf, docComment, fieldsType, typeOf } from "./schema-type.js";
import { jsonText } from "./text.js";

/** No exported name starts in lower case, so none can clash with this one. */
const METADATA = "objectMeta";

export interface ExportedType {
  readonly name: string;
  readonly kind: string;
  readonly apiVersions: readonly string[];
}

export interface TypesModule {
  readonly types: readonly ExportedType[];
  readonly source: string;
}

interface Declaration extends ExportedType {
  readonly source: string;
}

interface Served {
  readonly kind: string;
  readonly group: string;
  readonly version: CrdVersion;
  /** Of its CRD's versions, the one that an operand without `apiVersion` gets. */
  readonly isDefault: boolean;
}

/** A kind may hold hyphens, or be a keyword such as `class`. */
function identifierOf(text: string): string {
  const words = text.match(/[a-z0-9]+/gi) ?? [];
  const name = words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
  return /^[A-Z]/.test(name) ? name : `_${name}`;
}

function servedBy(crd: KubeObject): Served[] {
  const versions = versionsOf(crd).filter(({ served }) => served);
  const preferred = versions.find(({ name }) => name === storageVersion(crd)) ?? versions[0];
  return versions.map((version) => ({
    kind: kindDefinedBy(crd).kind,
    group: kindDefinedBy(crd).group,
    version,
    isDefault: version === preferred,
  }));
}

function interfaceOf(name: string, { kind, group, version }: Served, needsApiVersion: boolean): Declaration {
  const { schema, prunes } = version;
  const apiVersion = `${group}/${version.name}`;
  // The operator writes the status.
  const required = Array.isArray(schema.required) ? schema.required.filter((field) => field !== "status") : [];
  const body = fieldsType({ ...schema, required }, { metadata: METADATA, keepsUnknown: !prunes }, [
    { name: "apiVersion", type: jsonText(apiVersion), required: needsApiVersion },
    { name: "kind", type: jsonText(kind), required: true },
    { name: "metadata", type: METADATA },
  ]);
  const source = [...docComment(descriptionOf(schema)), `export interface ${name} ${body}`].join("\n");
  return { name, kind, apiVersions: [apiVersion], source };
}

function aliasOf(name: string, kind: string, members: readonly Declaration[]): Declaration {
  const source = `export type ${name} = ${members.map((member) => member.name).join(" | ")};`;
  return { name, kind, apiVersions: members.flatMap(({ apiVersions }) => apiVersions), source };
}

/** One interface for each served version, and the kind's own name for the default one of each group that has the kind. */
function declarationsOf(name: string, served: readonly Served[], unique: (name: string) => string): Declaration[] {
  const isShared = served.filter(({ isDefault }) => isDefault).length > 1;
  const versions = served.map((each) => {
    const own = unique(identifierOf(`${each.kind} ${isShared ? each.group : ""} ${each.version.name}`));
    return interfaceOf(own, each, isShared || !each.isDefault);
  });
  const defaults = versions.filter((_, index) => served[index]?.isDefault);
  return [aliasOf(name, served[0]?.kind ?? "", defaults), ...versions];
}

/** A module that imports nothing, and that TypeScript 3.8, which Pulumi brings along, can read. */
export function typesModule(crds: readonly KubeObject[], heading: string): TypesModule {
  const taken = new Set<string>();
  const unique = (wanted: string): string => {
    let name = wanted;
    while (taken.has(name)) name += "_";
    taken.add(name);
    return name;
  };
  const served = crds.toSorted((a, b) => compareText(a.metadata.name, b.metadata.name)).flatMap(servedBy);
  // Kinds choose their names first.
  const kinds = [...Map.groupBy(served, ({ kind }) => kind)].map(([kind, all]) => ({
    name: unique(identifierOf(kind)),
    all,
  }));
  const declarations = kinds.flatMap(({ name, all }) => declarationsOf(name, all, unique));
  const metadata = `interface ${METADATA} ${typeOf(OBJECT_META, { metadata: METADATA, keepsUnknown: false })}`;
  const parts = declarations.length > 0 ? [...declarations.map(({ source }) => source), metadata] : ["export {};"];
  return {
    types: declarations.map(({ name, kind, apiVersions }) => ({ name, kind, apiVersions })),
    source: `${[docComment(heading).join("\n"), ...parts].join("\n\n")}\n`,
  };
}
