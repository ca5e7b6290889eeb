import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { defaultConfig, defaultNamespace } from "../../provider/bundle/config/schema.js";
import { readBundleDirectory } from "../../provider/bundle/load.js";
import { renderBundle } from "../../provider/bundle/render/render.js";
import { undeclaredInputs } from "../../provider/checks/pod-inputs.js";
import { OlmError } from "../../provider/common/errors.js";
import { objectsAt, textAt, textsAt, type JsonObject } from "../../provider/common/json.js";
import { isCrd, keyOf, type Gvk, type KubeObject } from "../../provider/k8s/objects.js";
import { blockersOf } from "../../provider/model/findings.js";
import { describeRequirements } from "../../provider/resolve/index.js";
import { newestBundles } from "../conformance/packages.js";
import { writeNextVersion } from "./next-version.js";

interface Version {
  readonly package: string;
  readonly directory: string;
  readonly config?: JsonObject;
  /** As rendered, with a placeholder for each certificate, which the peers can't issue. */
  readonly objects: readonly KubeObject[];
}

export interface Operator extends Version {
  /** One hop on. */
  readonly next: Version;
}

function sizeOf(directory: string): number {
  const manifests = join(directory, "manifests");
  return readdirSync(manifests).reduce((sum, name) => sum + statSync(join(manifests, name)).size, 0);
}

/** Nobody answers the peers' webhooks, so one that guards other APIs would stop it. */
function guardsOthers(objects: readonly KubeObject[]): boolean {
  const own = objects.filter(isCrd).map((crd) => textAt(crd, "spec", "group"));
  const rules = objects
    .flatMap((object) => objectsAt(object, "webhooks"))
    .flatMap((webhook) => objectsAt(webhook, "rules"));
  return rules.some((rule) => textsAt(rule, "apiGroups").some((group) => !own.includes(group)));
}

/** `undefined` for one that can't be installed unaided. */
async function operatorAt(directory: string, serves: (api: Gvk) => boolean): Promise<Version | undefined> {
  const bundle = await readBundleDirectory(directory);
  const namespace = defaultNamespace(bundle);
  const config = defaultConfig(bundle, namespace);
  const rendered = renderBundle(bundle, { namespace, config, serves });
  const certificates = rendered.certificates.map(({ secretName: name, namespace }) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace },
    stringData: { "tls.crt": "", "tls.key": "", "ca.crt": "" },
  }));
  const objects = [...rendered.objects, ...certificates];
  const obstacles = [
    ...blockersOf(rendered.findings),
    ...describeRequirements(bundle.properties),
    ...undeclaredInputs(objects),
    ...bundle.nativeApis.filter((api) => !serves(api)),
  ];
  return obstacles.length > 0 || guardsOthers(objects)
    ? undefined
    : { package: bundle.package, directory, config, objects };
}

/**
 * The largest bundle, and others spread evenly over the ranking by size, all of which can stand side by side. Their next
 * versions are written to `scratch`.
 */
export async function chooseOperators(
  root: string,
  count: number,
  serves: (api: Gvk) => boolean,
  scratch: string,
): Promise<Operator[]> {
  const ranked = (await newestBundles(root))
    .map(({ directory }) => ({ directory, size: sizeOf(directory) }))
    .sort((a, b) => b.size - a.size);
  const chosen: Operator[] = [];
  const taken = new Set<string>();
  for (let rank = 0; rank < ranked.length && chosen.length < count; rank++) {
    if (rank < (chosen.length * ranked.length) / (count + 2)) continue;
    const operator = await operatorAt(ranked[rank]?.directory ?? "", serves);
    if (!operator || operator.objects.some((object) => taken.has(keyOf(object)))) continue;
    const directory = join(scratch, operator.package, "next");
    writeNextVersion(operator.directory, operator.package, directory);
    const next = await operatorAt(directory, serves);
    if (!next) throw new OlmError(`The next version of ${operator.package} can't be installed.`);
    for (const object of operator.objects) taken.add(keyOf(object));
    chosen.push({ ...operator, next });
  }
  if (chosen.length < count)
    throw new OlmError(`${root} has only ${chosen.length} operators that can stand side by side, not ${count}.`);
  return chosen;
}
