import { didYouMean } from "../common/suggest.js";
import type { Manifest } from "./documents.js";
import type { Field } from "./field.js";
import { defined, type CatalogDeclaration, type GivenCatalogs } from "./model.js";

const NAME_LABEL = "olm.operatorframework.io/metadata.name";
const NO_POLLING = "the catalog is read on each preview and update.";

interface Entry {
  /** The name of the declaration or the given catalog. */
  readonly id: string;
  /** The name that manifests know it by. */
  readonly name: string;
  readonly namespace?: string;
  readonly labels: Readonly<Record<string, string>>;
}

type Options = CatalogDeclaration["options"];

function readCatalogSource({ spec, name }: Manifest): Options | undefined {
  spec.only(
    ...["sourceType", "image", "address", "configMap", "priority", "secrets", "updateStrategy", "grpcPodConfig"],
    ...["displayName", "description", "publisher", "icon"],
  );
  const type = spec.get("sourceType").choice("grpc", "configmap", "internal");
  if (type === "configmap" || type === "internal") {
    return spec.get("sourceType").fail(`${type} is not supported. Pass a Catalog named "${name}" in \`catalogs\`.`);
  }
  spec.get("configMap").ignore("the source's type is grpc.");
  spec
    .get("secrets")
    .ignore(
      `the image is pulled with Docker's credentials on this machine. For others, pass a Catalog named "${name}" with \`registry\` in \`catalogs\`.`,
    );
  spec.get("updateStrategy").ignore(NO_POLLING);
  spec.get("grpcPodConfig").ignore("no catalog pod runs.");
  const priority = spec.get("priority").integer() || undefined;
  const [image, grpc] = [spec.get("image").text(), spec.get("address").text()];
  if (image !== undefined) {
    spec.get("address").ignore("the image is used.");
    return defined({ image, priority });
  }
  if (grpc === undefined) return spec.fail("needs an image or an address.");
  if (/\.svc[.:]/.test(grpc)) {
    spec
      .get("address")
      .report(
        "warning",
        "catalog-address-dialled",
        `is dialled from where Pulumi runs. From outside the cluster, pass a Catalog named "${name}" with \`catalogSource\` in \`catalogs\`.`,
      );
  }
  return defined({ grpc, priority });
}

function readClusterCatalog({ spec }: Manifest): Options | undefined {
  spec.only("source", "priority", "availabilityMode");
  const source = spec.get("source").only("type", "image");
  source.get("type").choice("Image");
  source.get("image").only("ref", "pollIntervalMinutes").get("pollIntervalMinutes").ignore(NO_POLLING);
  const image = source.get("image").get("ref").required().text();
  const priority = spec.get("priority").integer() || undefined;
  return image === undefined ? undefined : defined({ image, priority });
}

function selectorOf(selector: Field): (labels: Entry["labels"]) => boolean {
  selector.only("matchLabels", "matchExpressions");
  const wanted = Object.entries(selector.get("matchLabels").textMap());
  const expressions = selector
    .get("matchExpressions")
    .items()
    .map((item) => ({
      key: item.only("key", "operator", "values").get("key").required().text() ?? "",
      operator: item.get("operator").required().choice("In", "NotIn", "Exists", "DoesNotExist"),
      values: item.get("values").texts(),
    }));
  return (labels) =>
    wanted.every(([key, value]) => labels[key] === value) &&
    expressions.every(({ key, operator, values }) => {
      const has = Object.hasOwn(labels, key);
      const among = values.some((value) => value === labels[key]);
      return operator === undefined || { In: among, NotIn: !among, Exists: has, DoesNotExist: !has }[operator];
    });
}

/** The catalogs of the files and of the program, and which of them a reference means. */
export class CatalogIndex {
  readonly declarations: CatalogDeclaration[] = [];
  private readonly entries: Entry[] = [];

  constructor(
    manifests: readonly Manifest[],
    private readonly given: GivenCatalogs,
  ) {
    const sources = manifests.filter(({ kind, spec }) => {
      if (kind !== "ClusterCatalog") return kind === "CatalogSource";
      return spec.get("availabilityMode").choice("Available", "Unavailable") !== "Unavailable";
    });
    for (const source of sources) {
      const { kind, name, namespace, root } = source;
      const replaced = given.names.includes(name);
      const hasNamesake = sources.some((other) => other !== source && other.name === name);
      const id = hasNamesake && !replaced && kind === "CatalogSource" ? `${namespace ?? "default"}.${name}` : name;
      this.entries.push({
        id,
        name,
        namespace,
        labels: { ...root.get("metadata").get("labels").textMap(), [NAME_LABEL]: name },
      });
      const options = replaced
        ? undefined
        : kind === "CatalogSource"
          ? readCatalogSource(source)
          : readClusterCatalog(source);
      if (options) this.declarations.push({ name: id, options });
    }
    for (const name of given.names) {
      if (!this.entries.some(({ id }) => id === name))
        this.entries.push({ id: name, name, labels: { [NAME_LABEL]: name } });
    }
  }

  /** The catalog of a Subscription's `source`, or every catalog where none is named. */
  named(source: Field, sourceNamespace: Field): string[] {
    const [name, namespace] = [source.text(), sourceNamespace.text()];
    if (name === undefined) return this.any(source, this.entries, "is not set, and there is no catalog.");
    const namesakes = this.entries.filter((entry) => entry.name === name);
    const exact = namesakes.filter((entry) => entry.namespace === namespace);
    const suggestion = didYouMean(
      name,
      this.entries.map((entry) => entry.name),
    );
    return this.any(
      source,
      exact.length > 0 ? exact : namesakes,
      `names the CatalogSource "${name}", which is not in the files.${suggestion}`,
      name,
    );
  }

  /** The catalogs that a ClusterExtension's label selector picks. */
  selected(selector: Field): string[] {
    const matches = selectorOf(selector);
    const fault = selector.isSet ? "matches no available catalog." : "is not set, and there is no catalog.";
    return this.any(
      selector,
      this.entries.filter(({ labels }) => matches(labels)),
      fault,
    );
  }

  /** Every catalog, for a package that `field` names. */
  all(field: Field): string[] {
    return this.any(field, this.entries, "names a package, but there is no catalog.");
  }

  private any(field: Field, found: readonly Entry[], fault: string, name = "name"): string[] {
    if (found.length > 0) return [...new Set(found.map(({ id }) => id))];
    if (this.given.standIn && this.given.names.length > 0) return [...this.given.names];
    field.fail(`${fault} Add its manifest, or pass catalogs: { "${name}": new Catalog(…) }.`);
    return [];
  }
}
