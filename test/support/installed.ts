import assert from "node:assert/strict";
import { RECORD_TYPE } from "../../provider/record/crd.js";
import { SHARED_CRDS } from "../../sandbox/faults/writes.js";
import type { TestSandbox } from "./sandbox.js";

/** A CommonJS program with `pulumi` and `olm` in scope. */
export function program(body: string) {
  return `const pulumi = require("@pulumi/pulumi");\nconst olm = require("pulumi-olm");\n${body}`;
}

export async function recordOn(sandbox: TestSandbox, name: string) {
  return (await sandbox.get({ ...RECORD_TYPE, name }))?.spec;
}

export async function packagesOn(sandbox: TestSandbox) {
  return (await sandbox.list(RECORD_TYPE)).map(({ metadata }) => metadata.name).sort();
}

/** The key of every object in the cluster, but for the two CRDs that stay once any extension has been there. */
export async function contentsOf(sandbox: TestSandbox) {
  return Object.keys(await sandbox.snapshot()).filter((key) => !SHARED_CRDS.some((name) => key.endsWith(`//${name}`)));
}

/** The UIDs of a namespace's pods, which stay the same for as long as its operator runs undisturbed. */
export async function podsIn(sandbox: Pick<TestSandbox, "list">, namespace: string) {
  const pods = await sandbox.list({ apiVersion: "v1", kind: "Pod", namespace });
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.uid);
}

/** Pulumi's SDK prints this when a failure ends the run just as some component sends its outputs. */
const MONITOR_SHUT_DOWN =
  /unhandled exception:\n.*UNAVAILABLE: resource monitor shut down[^]*?message severity: error/g;

export function assertNoStackTrace(output: string) {
  assert.doesNotMatch(
    output.replace(MONITOR_SHUT_DOWN, ""),
    /^\s+at .*(:\d+:\d+\)?|<anonymous>\)?)$|unhandled exception|promise leak/im,
  );
}
