import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import type { OpenedCatalog } from "../../../provider/catalog/source.js";
import { Discovery } from "../../../provider/kube/discovery.js";
import { advanced } from "../../../provider/model/history.js";
import type { Property } from "../../../provider/model/properties.js";
import type { ExtensionRecord } from "../../../provider/model/record.js";
import { formerAfter } from "../../../provider/model/runs.js";
import type { ClusterFacts } from "../../../provider/plan/facts.js";
import { setLocks } from "../../../provider/plan/lock.js";
import type { ExtensionOptions } from "../../../provider/plan/options.js";
import { select } from "../../../provider/plan/select.js";
import type { Selection } from "../../../provider/plan/selection.js";
import type { SelectionContext } from "../../../provider/plan/selection-context.js";
import { selectSet, type SetRequest } from "../../../provider/plan/set.js";
import { bundleOf, writeBundle, type BundleOptions } from "../../support/bundles.js";
import { catalogPackage, memoryIndex } from "../../support/catalogs.js";

const root = mkdtempSync(join(tmpdir(), "olm-select-"));
after(() => rmSync(root, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(root, "files-"));
export const emptyCache = () => void (process.env.PULUMI_OLM_CACHE = newFolder());
emptyCache();

/** `listed` are properties that only the catalog has. */
export type Sketch = BundleOptions & { package: string; listed?: Property[]; deprecation?: string };

export const needs = (packageName: string, version = ">=0.0.0") => ({
  dependencies: [{ type: "olm.package", value: { packageName, version } }],
});

/** Each version replaces the one before it, and the catalog states no `minKubeVersion`. */
export function catalogOf(sketches: Sketch[], name = "hub", priority = 0) {
  const folder = newFolder();
  const packages = [...Map.groupBy(sketches, (sketch) => sketch.package)].map(([packageName, versions]) =>
    catalogPackage(
      packageName,
      versions.map(({ version = "1.0.0", listed = [], deprecation, ...rest }) => ({
        version,
        deprecation,
        source: { directory: writeBundle(join(folder, packageName, version), { ...rest, version }) },
        properties: [
          ...bundleOf({ ...rest, version }).properties.filter(({ type }) => type !== "olm.package"),
          ...listed,
        ],
      })),
    ),
  );
  const spec = { name, location: { directory: folder } };
  return { spec, priority, state: "Ready" as const, index: memoryIndex(packages), folder };
}

export function down({ spec, priority }: OpenedCatalog, state: "Unavailable" | "Skipped" = "Unavailable") {
  return { spec, priority, state, reason: "It refused the connection." };
}

/** Records as updates would leave them, with no API server. */
export class FakeCluster {
  readonly records = new Map<string, ExtensionRecord>();
  private runs = 0;

  constructor(private readonly more: Partial<ClusterFacts> = {}) {}

  get facts() {
    const cluster: any = { list: () => Promise.resolve([]) };
    const basics = { cluster, kubeVersion: "v1.30.2-eks-1", discovery: new Discovery([], []), olm: [] };
    return { ...basics, records: [...this.records.values()], ...this.more };
  }

  get locks() {
    return setLocks(Object.fromEntries(this.records));
  }

  async one(name: string, catalogs: OpenedCatalog[], options: ExtensionOptions = {}, more: SelectionContext = {}) {
    const [selection] = await select([{ package: name, options, catalogs }], { facts: this.facts, ...more });
    assert.ok(selection);
    return selection;
  }

  set(
    members: Record<string, ExtensionOptions>,
    catalogs: OpenedCatalog[],
    defaults: ExtensionOptions = {},
    more: Partial<SetRequest> = {},
  ) {
    const requests = Object.entries(members).map(([name, own]) => ({
      package: name,
      options: { ...defaults, ...own },
      catalogs,
    }));
    const set = { name: "set", owner: "here", declaredElsewhere: [], otherSets: [], ...more };
    return selectSet({ ...set, members: requests, dependency: { options: defaults, catalogs } }, { facts: this.facts });
  }

  /** With the name of a set, also removes what that set no longer has. */
  async install(selecting: Promise<Selection | Selection[]>, set?: string) {
    const selections = [await selecting].flat();
    const now = new Date(++this.runs * 1000).toISOString();
    for (const [name, record] of this.records)
      if (set && record.set === set && !selections.some(({ request }) => request.package === name))
        this.records.delete(name);
    for (const { request, steps } of selections) {
      const history = steps.reduce(
        (so, step) => ({ ...so, ...advanced(so, step, now), former: formerAfter(so, step.release.digest) }),
        this.records.get(request.package) ?? ({} as ExtensionRecord),
      );
      const record = { ...history, package: request.package, set, provided: request.options.provided };
      const rest = { format: 1, owner: "here", claim: "token", phase: "Installed", inventory: [], conditions: [] };
      this.records.set(request.package, JSON.parse(JSON.stringify({ ...record, ...rest })));
    }
    return selections;
  }
}

export const hops = ({ steps }: Selection) => steps.map(({ release }) => release.version);
export const outline = (all: Selection[]) => all.map((each) => `${each.request.package} ${hops(each).join(">")}`);
export const said = (selection?: Selection) => selection?.findings.map(({ message }) => message).join("\n") ?? "";
export const conditions = (selection: Selection) => selection.conditions.map(({ type, reason }) => `${type}/${reason}`);
