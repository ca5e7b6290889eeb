import assert from "node:assert/strict";
import { crd, writePackages, type BundleOptions } from "./bundles.js";
import { program } from "./installed.js";
import type { TestSandbox } from "./sandbox.js";
import { chainOf } from "./scenario.js";

/** JavaScript that goes into a program as it is, in place of a value. */
export const code = (text: string) => ({ $code: text });

function source(value: unknown): string {
  return JSON.stringify(value).replace(/\{"\$code":("(?:[^"\\]|\\.)*")\}/g, (_whole, text) => JSON.parse(text));
}

/** The resource that an earlier statement of the program made under this name. */
export const made = (name: string) => code(`made[${JSON.stringify(name)}]`);

function statement(name: string, constructor: string, args: object, opts: object) {
  return `${made(name).$code} = ${constructor}(${JSON.stringify(name)}, ${source(args)}, ${source(opts)});`;
}

/** Declares an Extension. It runs in `default` unless told otherwise, as deleting a namespace is slow. So is a health watch. */
export function extension(name: string, args: object = {}, opts: object = {}) {
  const defaults = {
    catalogs: [code("hub")],
    version: "1.0.0",
    namespace: "default",
    timeoutSeconds: 60,
    stableSeconds: 0,
  };
  return statement(name, "new olm.Extension", { ...defaults, ...args }, opts);
}

/** Declares a handle to another stack's extension. */
export function reference(name: string) {
  return statement(name, "olm.Extension.get", {}, {});
}

/** Declares an Operand: by default a Widget of the same name. */
export function operand(name: string, extensionName: string, args: object = {}, opts: object = {}) {
  const defaults = { extension: made(extensionName), object: { kind: "Widget", metadata: { name } } };
  return statement(name, "new olm.Operand", { ...defaults, timeoutSeconds: 60, ...args }, opts);
}

/** Publishes each package's bundles as 1.0.0, 2.0.0 and so on. Gives a function from statements to a program. */
export function publish(sandbox: TestSandbox, packages: Record<string, BundleOptions[]>) {
  const bundles = Object.entries(packages).flatMap(([name, versions]) => chainOf(name, versions));
  const packagesDirectory = writePackages(sandbox.tempFolder("packages"), bundles);
  const catalog = `const made = {}, hub = new olm.Catalog("hub", ${source({ packagesDirectory })});`;
  return (...statements: string[]) => program([catalog, ...statements].join("\n"));
}

/** A bundle's options for a Widget CRD in the group `<package>.test`. */
export const withWidgets = (name: string) => ({ crds: [crd({ group: `${name}.test` })] });

export const needs = (...names: string[]) => ({
  dependencies: names.map((packageName) => ({ type: "olm.package", value: { packageName, version: ">=1.0.0" } })),
});

export const crdOf = (name: string) => crd({ group: `${name}.test` });

export const widgetOf = (packageName: string, name: string, namespace = "default") => ({
  apiVersion: `${packageName}.test/v1`,
  kind: "Widget",
  metadata: { name, namespace },
});

export const operatorOf = (name: string, namespace = "default") => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace },
});

export const coreObject = (kind: string, name: string, namespace?: string) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
});

const titleOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;

/** Reads objects that must exist, for `assertKept`. */
export function readAll(sandbox: TestSandbox, ...objects: any[]): Promise<any[]> {
  return Promise.all(
    objects.map(async (object) => (await sandbox.get(object)) ?? assert.fail(`${titleOf(object)} doesn't exist.`)),
  );
}

/** Each is still the object that was read, and isn't being deleted. */
export async function assertKept(sandbox: TestSandbox, objects: any[]) {
  const fates = objects.map(async (before) => {
    const live = await sandbox.get(before);
    if (!live) return `${titleOf(before)} is gone`;
    if (live.metadata.uid !== before.metadata.uid) return `${titleOf(before)} was recreated`;
    return live.metadata.deletionTimestamp ? `${titleOf(before)} is being deleted` : [];
  });
  assert.deepEqual((await Promise.all(fates)).flat(), []);
}

export async function assertGone(sandbox: TestSandbox, objects: any[]) {
  const left = objects.map(async (object) => ((await sandbox.get(object)) ? `${titleOf(object)} is left` : []));
  assert.deepEqual((await Promise.all(left)).flat(), []);
}

export function assertNames(output: string, ...names: string[]) {
  for (const name of names) assert.ok(output.includes(name), `${name} isn't named in:\n${output}`);
}
