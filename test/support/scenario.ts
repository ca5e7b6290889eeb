import assert from "node:assert/strict";
import { Driver, type DriverOptions } from "../../sandbox/driver.js";
import { crd, writePackages, type BundleOptions, type CrdOptions } from "./bundles.js";
import type { TestCluster } from "./memory-cluster.js";
import type { TestSandbox } from "./sandbox.js";

/** A version whose pods can never start. */
export const BROKEN = { image: "example.com/operator:invalid" };

export const deploymentOf = (csv) => csv.spec.install.spec.deployments[0].spec;
export const configMap = (name, data = {}, namespace?: string) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
  data,
});

/** One package on a shared cluster. Its namespace, Deployment and API group are named after it. */
export class Scenario<On extends TestCluster = TestSandbox> {
  readonly driver: Driver;
  readonly group: string;
  /** What every run gets. */
  options: DriverOptions;

  constructor(
    protected readonly sandbox: On,
    readonly name: string,
    kubeconfig: TestCluster["kubeconfig"] = sandbox.kubeconfig,
  ) {
    this.driver = new Driver(kubeconfig, name);
    this.group = `${name}.example.com`;
    this.options = { namespace: name };
  }

  /** Publishes 1.0.0, 2.0.0 and so on, each replacing the one before. */
  publish(...bundles: BundleOptions[]) {
    const packagesDirectory = writePackages(this.sandbox.tempFolder(this.name), chainOf(this.name, bundles));
    this.options = { ...this.options, catalog: { packagesDirectory } };
    return this;
  }

  up(version: string, options: DriverOptions = {}) {
    return this.driver.up({ ...this.options, version, ...options });
  }

  /** The message of an update that must fail. */
  async fails(version: string, options: DriverOptions = {}): Promise<string> {
    const error = await this.up(version, options).then(
      () => undefined,
      (thrown) => thrown,
    );
    assert.ok(error, `The update of ${this.name} to ${version} should have failed.`);
    return error.message;
  }

  async preview(version: string, options: DriverOptions = {}) {
    const { findings } = await this.driver.preview({ ...this.options, version, ...options });
    const text = (wanted) =>
      findings.flatMap(({ severity, message }) => (severity === wanted ? message : [])).join("\n");
    return { errors: text("error"), warnings: text("warning"), notes: text("info") };
  }

  /** Of the last update or removal. */
  get warnings() {
    return this.driver.warnings.join("\n");
  }

  crd(options: CrdOptions = {}) {
    return crd({ group: this.group, ...options });
  }

  widget(name: string, rest: object = {}, version = "v1", namespace = "default") {
    return { apiVersion: `${this.group}/${version}`, kind: "Widget", metadata: { name, namespace }, ...rest };
  }

  ref(kind: string, name = this.name, apiVersion = "v1") {
    return { apiVersion, kind, name, namespace: this.name };
  }

  get deployment() {
    return this.ref("Deployment", this.name, "apps/v1");
  }

  async image() {
    return (await this.sandbox.get(this.deployment)).spec.template.spec.containers[0].image;
  }

  async pods() {
    const pods = await this.sandbox.list({ apiVersion: "v1", kind: "Pod", namespace: this.name });
    return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  /** What each recorded object is now, to tell that a run wrote to none. */
  async fingerprints() {
    const { inventory = [] } = (await this.driver.record()) ?? {};
    const objects = await Promise.all(inventory.map((entry) => this.sandbox.get(entry)));
    return objects.map(({ kind, metadata }) => [kind, metadata.uid, metadata.annotations?.["pulumi-olm.dev/digest"]]);
  }
}

export function chainOf(name: string, bundles: BundleOptions[]): BundleOptions[] {
  return bundles.map((bundle, index) => ({
    package: name,
    version: `${index + 1}.0.0`,
    replaces: index > 0 ? `${index}.0.0` : undefined,
    ...bundle,
  }));
}
