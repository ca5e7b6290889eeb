import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { keyOf, type KubeObject, type ObjectRef } from "../../provider/k8s/objects.js";
import { Api, ignoring, kubeconfigText, serviceAccountToken, type Collection } from "../../sandbox/cluster/api.js";
import { snapshotOf } from "../../sandbox/cluster/snapshot.js";
import { startSandbox, type Sandbox, type SandboxOptions } from "../../sandbox/index.js";
import { enterPrivateNetwork } from "../../sandbox/private-network.js";
import { start, type Running, type StartOptions } from "../../sandbox/processes.js";
import { waitFor } from "../../sandbox/wait.js";

export { waitFor };

export const RBAC = "rbac.authorization.k8s.io";

/** A sandbox with helpers for tests. Objects are raw JSON. */
export class TestSandbox {
  private started?: Sandbox;
  private starting?: Promise<Sandbox>;
  private readonly commands = new Set<Running>();

  constructor(private readonly options: SandboxOptions = {}) {}

  /** A file's top-level `before` hooks may overlap, so one that needs the sandbox awaits this. */
  async start() {
    this.started = await (this.starting ??= this.launch());
    return this;
  }

  /** Neither its commands nor a `Driver` in this process may use the developer's own cache. */
  private async launch() {
    const sandbox = await startSandbox({ quiet: true, ...this.options });
    sandbox.env.PULUMI_OLM_CACHE = process.env.PULUMI_OLM_CACHE = join(sandbox.folder, "olm-cache");
    // A `Driver` renders charts with the sandbox's helm.
    process.env.PATH = sandbox.env.PATH;
    return sandbox;
  }

  async stop() {
    await Promise.all([...this.commands].map((command) => command.kill()));
    await this.started?.stop();
  }

  private get sandbox() {
    assert.ok(this.started, "The sandbox isn't up yet: use it in a test, or await sandbox.start() in a hook.");
    return this.started;
  }

  get env() {
    return this.sandbox.env;
  }
  get folder() {
    return this.sandbox.folder;
  }
  get kubeconfig() {
    return this.sandbox.kubeconfig;
  }
  get registry() {
    return this.sandbox.registry;
  }
  get api() {
    return this.sandbox.api;
  }
  get node() {
    return this.sandbox.node;
  }

  log(server: Parameters<Sandbox["log"]>[0]) {
    return this.sandbox.log(server);
  }

  /** A new folder that goes with the sandbox. */
  tempFolder(name = "files") {
    return mkdtempSync(join(this.folder, `${name}-`));
  }

  /** `undefined` if there is no such object, or no such kind. */
  get(target: ObjectRef | KubeObject): Promise<any> {
    return this.api.get(target);
  }

  list(collection: Collection): Promise<any[]> {
    return this.api.list(collection);
  }

  /** Server-side apply. A CRD is served by the time this resolves. */
  async apply(object, manager = "test"): Promise<any> {
    const applied = await this.api.apply(object, manager);
    const version = object.kind === "CustomResourceDefinition" && object.spec.versions.find(({ served }) => served);
    if (version) {
      const collection = { apiVersion: `${object.spec.group}/${version.name}`, kind: object.spec.names.kind };
      await waitFor(`${collection.kind} to be served`, () => this.list(collection).catch(ignoring(404, 429)));
    }
    return applied;
  }

  /** A JSON patch if it is a list, else a merge patch. */
  patch(target: ObjectRef | KubeObject, patch: object, subresource?: string): Promise<any> {
    return this.api.patch(target, patch, subresource);
  }

  /** Waits until the object is gone, unless told not to. */
  async delete(target: ObjectRef | KubeObject, { wait = true } = {}) {
    const uid = (await this.get(target))?.metadata.uid;
    await this.api.delete(target);
    if (wait && uid)
      await waitFor(`${keyOf(target)} to go`, async () => (await this.get(target))?.metadata.uid !== uid);
  }

  async createNamespace(name: string) {
    await this.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
    for (const [kind, own] of Object.entries({ ServiceAccount: "default", ConfigMap: "kube-root-ca.crt" })) {
      await waitFor(`${kind} ${own}`, () => this.get({ apiVersion: "v1", kind, name: own, namespace: name }));
    }
  }

  /** Starts a command in the sandbox's environment, to which `env` is added. */
  spawn(command: string, args: readonly string[], options: StartOptions = {}) {
    const running = start(command, args, { ...options, env: { ...this.env, ...options.env } });
    this.commands.add(running);
    const forget = () => this.commands.delete(running);
    running.result.then(forget, forget);
    return running;
  }

  run(command: string, args: readonly string[], options?: StartOptions) {
    return this.spawn(command, args, options).result;
  }

  /** Its stdout. Fails if kubectl does. */
  async kubectl(...args: string[]) {
    const { code, output, stdout } = await this.run("kubectl", args);
    assert.equal(code, 0, `kubectl ${args.join(" ")} failed:\n${output}`);
    return stdout;
  }

  /** The UID of every object in the cluster, by `keyOf`. */
  snapshot() {
    return snapshotOf(this.api);
  }

  /**
   * The path of a kubeconfig for a ServiceAccount (`name` or `namespace/name`), created if missing. It gets `rules` in
   * the whole cluster and `namespaced` rules in those namespaces. A second call replaces the rules that it names.
   */
  async kubeconfigFor(serviceAccount: string, rules: any[] = [], namespaced: Record<string, any[]> = {}) {
    const [name = "", namespace = "default"] = serviceAccount.split("/").reverse();
    await this.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } });
    const credentials = { ...this.api.credentials, token: await serviceAccountToken(this.api, namespace, name) };
    const user = new Api(credentials);
    for (const [scope, granted] of [[undefined, rules] as const, ...Object.entries(namespaced)]) {
      const kind = scope ? "Role" : "ClusterRole";
      const metadata = { name: `test-${namespace}-${name}`, namespace: scope };
      // A rule that is new each time shows when the authorizer has caught up.
      const marker = { group: "sandbox.test", resource: `grant-${process.hrtime.bigint()}`, verb: "get" };
      const markerRule = { apiGroups: [marker.group], resources: [marker.resource], verbs: [marker.verb] };
      await this.apply({ apiVersion: `${RBAC}/v1`, kind, metadata, rules: [...granted, markerRule] });
      await this.apply({
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, kind, name: metadata.name },
        subjects: [{ kind: "ServiceAccount", name, namespace }],
      });
      const review = { spec: { resourceAttributes: { ...marker, namespace: scope } } };
      await waitFor(`the permissions of ${serviceAccount}`, async () => {
        const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        return (await user.request<any>("POST", path, review)).status.allowed;
      });
    }
    user.close();
    const path = join(this.tempFolder(name), "kubeconfig");
    writeFileSync(path, kubeconfigText(credentials), { mode: 0o600 });
    return path;
  }
}

/**
 * A sandbox for the enclosing file or suite: started before its tests, and stopped after them. With `olm`, the file
 * starts again in a private network, so call this before it declares any test or hook.
 */
export function useSandbox(options?: SandboxOptions) {
  if (options?.olm) enterPrivateNetwork(options);
  const sandbox = new TestSandbox(options);
  before(() => sandbox.start());
  after(() => sandbox.stop());
  return sandbox;
}

/** Writes a kubeconfig with a context for each sandbox. The first is the current one. */
export function writeKubeconfig(path: string, contexts: Record<string, TestSandbox>) {
  const entries = Object.entries(contexts).map(([name, { kubeconfig }]) => ({
    name,
    config: JSON.parse(readFileSync(kubeconfig, "utf8")),
  }));
  const merged = {
    apiVersion: "v1",
    kind: "Config",
    clusters: entries.map(({ name, config }) => ({ ...config.clusters[0], name })),
    users: entries.map(({ name, config }) => ({ ...config.users[0], name })),
    contexts: entries.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
    "current-context": entries[0]?.name,
  };
  writeFileSync(path, JSON.stringify(merged));
}
