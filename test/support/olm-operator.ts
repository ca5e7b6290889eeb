import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { writeBundle, type BundleOptions } from "./bundles.js";
import { catalogSourceOf, installedByOlm, subscribe, type SubscribeOptions } from "./olm.js";
import { waitFor, type TestSandbox } from "./sandbox.js";
import { chainOf, configMap, Scenario } from "./scenario.js";
import { serveAsOperator } from "./serving.js";

const schemaWith = (field: string) => ({
  type: "object",
  properties: { spec: { type: "object", properties: { [field]: { type: "integer" }, colour: { type: "string" } } } },
});

/** An operator that the real OLM runs, with admission webhooks, and a field that only its conversion carries over. */
export class OlmOperator extends Scenario {
  readonly bundle: BundleOptions;
  folder = "";

  constructor(
    private readonly box: TestSandbox,
    name: string,
    kubeconfig?: string,
    { converts = true, ...bundle }: BundleOptions & { converts?: boolean } = {},
  ) {
    super(box, name, kubeconfig);
    const versions = [
      { name: "v1", schema: schemaWith("size"), storage: true },
      { name: "v2", schema: schemaWith("count") },
    ];
    const rules = [
      { apiGroups: [this.group], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: ["widgets"] },
    ];
    this.bundle = {
      crds: [this.crd({ versions: converts ? versions : versions.slice(0, 1) })],
      // OLM allows conversion only to an operator that can't be limited to a namespace.
      installModes: converts ? ["AllNamespaces"] : undefined,
      webhooks: [
        ...["validating", "mutating"].map((type) => ({ type, rules, generateName: `${type}.${this.group}` })),
        ...(converts ? [{ type: "conversion" }] : []),
      ],
      clusterPermissions: [{ apiGroups: [this.group], resources: ["widgets"], verbs: ["*"] }],
      objects: [configMap(`${name}-settings`, { level: "info" })],
      ...bundle,
    };
    this.options = { adopt: { olm: true } };
    this.publish(this.bundle, this.bundle);
    box.node.attach({
      image: `example.com/${name}`,
      start: (_pod, { files }) => serveAsOperator(files, undefined, 3000),
    });
  }

  get crdRef() {
    return { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: `widgets.${this.group}` };
  }

  get csv() {
    return this.ref("ClusterServiceVersion", `${this.name}.v1.0.0`, "operators.coreos.com/v1alpha1");
  }

  /** OLM's catalog has only 1.0.0, and ours 2.0.0 as well. */
  async installWithOlm(options?: SubscribeOptions) {
    this.folder = writeBundle(this.box.tempFolder(), chainOf(this.name, [this.bundle])[0]);
    const { name: source } = await catalogSourceOf(this.box, [this.folder]);
    await installedByOlm(this.box, await subscribe(this.box, source, this.name, options));
    // OLM may run a finished InstallPlan again, which turns conversion off until it notices.
    await waitFor("OLM to rest", async () => {
      const versions = async () =>
        (await Promise.all([this.crdRef, this.csv].map((ref) => this.box.get(ref))))
          .map(({ metadata }) => metadata.resourceVersion)
          .join();
      const before = await versions();
      await sleep(3000);
      return before === (await versions());
    });
    const widget = this.widget("first", { spec: { size: 1 } }, "v1", options?.targetNamespaces?.[0]);
    await waitFor("its webhooks", async () => (await this.box.apply(widget).catch(() => undefined))?.spec.colour);
    return this;
  }

  /** Of what a takeover must never replace. */
  async uids() {
    const refs = [
      this.deployment,
      this.crdRef,
      this.ref("ServiceAccount"),
      this.ref("Service", `${this.name}-service`),
    ];
    const widgets = await this.box.list({ apiVersion: `${this.group}/v1`, kind: "Widget" });
    const objects = [...(await Promise.all(refs.map((ref) => this.box.get(ref)))), ...widgets];
    return objects.map((object) => object?.metadata.uid);
  }

  /** The objects of this operator that are OLM's, or that have a mark of OLM's or of a takeover. */
  async remainsOfOlm() {
    const keys = Object.keys(await this.box.snapshot()).filter((key) => key.includes(this.name));
    const own = keys.filter((key) => /^(ClusterServiceVersion|Subscription|InstallPlan|Operator)\b/.test(key));
    const kinds = "deploy,svc,secret,cm,sa,role,rolebinding,clusterrole,clusterrolebinding,crd,apiservice";
    const more = "validatingwebhookconfiguration,mutatingwebhookconfiguration,operatorcondition";
    const { items } = JSON.parse(await this.box.kubectl("get", `${kinds},${more}`, "-A", "-o", "json"));
    const marked = items.filter(({ metadata: { name, labels = {}, annotations = {}, ownerReferences = [] } }) => {
      const owners = ownerReferences.map(({ kind }) => kind);
      // OLM makes roles for every OperatorGroup, and for every OperatorCondition, ours included.
      if (!name.includes(this.name) || name.startsWith("olm.og.") || owners.includes("OperatorCondition")) return false;
      const marks = [...Object.keys({ ...labels, ...annotations }), ...owners];
      return marks.some((mark) =>
        /^(olm|operators\.coreos\.com|operatorframework|ClusterServiceV)|from-olm/.test(mark),
      );
    });
    return [...own, ...marked.map(({ kind, metadata }) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`)];
  }

  /** Writes and reads through both versions and both admission webhooks, until the returned function is called. */
  startClient() {
    let [running, rounds] = [true, 0];
    const problems: string[] = [];
    const round = async (count: number) => {
      const written = await this.box.patch(this.widget("first", {}, "v2"), { spec: { count, colour: null } });
      assert.deepEqual(written.spec, { count, colour: "blue" });
      assert.deepEqual((await this.box.get(this.widget("first"))).spec, { size: count, colour: "blue" });
      await assert.rejects(this.box.patch(this.widget("first"), { spec: { size: 0 } }), /too small/);
    };
    const done = (async () => {
      while (running) {
        await round(++rounds).catch((error) => problems.push(`round ${rounds}: ${error.message.replace(/\s+/g, " ")}`));
        await sleep(30);
      }
    })();
    return async () => {
      running = false;
      await done;
      return { rounds, problems };
    };
  }
}
