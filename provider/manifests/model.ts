import type { JsonObject } from "../common/json.js";
import type { Metadata, ObjectRef } from "../k8s/objects.js";
import type { Finding } from "../model/findings.js";
import type { ExtensionOptions, Prerequisite } from "../plan/options.js";

/** ODLM never uninstalls what has this label. */
export const KEEP_LABEL = "operator.ibm.com/opreq-do-not-uninstall";

/** Where an object that is neither OLM's nor ODLM's goes. What is left out is decided by its kind and namespace. */
export interface Placement {
  /** A prerequisite is applied before the operator's pods, and an operand once they are ready. */
  readonly as?: "prerequisite" | "operand";
  /** The package of the operator that it belongs to. */
  readonly package?: string;
}

export type Placer = (object: ObjectRef) => Placement | "skip" | undefined;

export type NamespaceMetadata = Pick<Metadata, "labels" | "annotations">;

/** The catalogs that the program supplies. Each replaces the source of its name. */
export interface GivenCatalogs {
  readonly names: readonly string[];
  /** Whether they together stand in for any source that is neither in the files nor among `names`. */
  readonly standIn: boolean;
}

export interface CatalogDeclaration {
  readonly name: string;
  readonly options: ({ readonly image: string } | { readonly grpc: string }) & { readonly priority?: number };
}

export interface ExtensionDeclaration {
  readonly package: string;
  /** Names of declared or given catalogs. */
  readonly catalogs: readonly string[];
  readonly options: ExtensionOptions;
  /** Where it is declared, if the files have no OperatorGroup for it. */
  readonly lacksGroupAt?: string;
  /** Where it is declared, if the files give it no namespace. */
  readonly lacksNamespaceAt?: string;
  /** It stays on the cluster when it leaves the files. */
  readonly isKept?: boolean;
}

export interface PrerequisiteDeclaration extends Prerequisite {
  readonly package: string;
}

export interface OperandDeclaration {
  readonly name: string;
  readonly package: string;
  /** Where the files don't say whose it is: whichever of these packages ships its CRD takes it from `package`. */
  readonly rivals?: readonly string[];
  readonly options: { readonly object: JsonObject & { readonly kind: string }; readonly fromExample?: boolean };
}

export interface ObjectDeclarations {
  readonly prerequisites: PrerequisiteDeclaration[];
  readonly operands: OperandDeclaration[];
}

/** What a set of manifests asks for. With any error among the findings, the rest is not fit to use. */
export interface Declarations {
  readonly catalogs: readonly CatalogDeclaration[];
  readonly extensions: readonly ExtensionDeclaration[];
  readonly operands: readonly OperandDeclaration[];
  /** The labels and annotations of the namespaces that extensions create. */
  readonly namespaces?: Readonly<Record<string, NamespaceMetadata>>;
  /** Each message starts with `file:line:column`. */
  readonly findings: readonly Finding[];
}

/** The same without its `undefined` fields. */
export function defined<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}

export function unlessEmpty<T extends object>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
