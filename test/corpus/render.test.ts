import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { defaultConfig, defaultNamespace } from "../../provider/bundle/config/schema.js";
import { readBundleDirectory, readBundleSummary } from "../../provider/bundle/load.js";
import { renderBundle } from "../../provider/bundle/render/render.js";
import { isCrd, keyOf } from "../../provider/k8s/objects.js";
import { blockersOf } from "../../provider/model/findings.js";
import { useScratch } from "../support/catalog-servers-suite.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";

useScratch();

describe("real bundles", { skip: corpusSkip }, () => {
  const all: any[] = [];
  const one = (id) => all.findLast((entry) => `${entry.id}/`.startsWith(`${id}/`));
  const ofKind = (id, kind) => one(id).objects.filter((object) => object.kind === kind);
  const messages = (id) =>
    one(id)
      .findings.map(({ message }) => message)
      .join("\n");

  before(async () => {
    const root = join(corpusFolder("bundles"), "operators");
    const ids = readdirSync(root).flatMap((name) =>
      readdirSync(join(root, name)).map((version) => `${name}/${version}`),
    );
    for (const id of ids.filter((candidate) => existsSync(join(root, candidate, "manifests")))) {
      const bundle = await readBundleDirectory(join(root, id));
      const namespace = defaultNamespace(bundle);
      const rendered = renderBundle(bundle, { namespace, config: defaultConfig(bundle, namespace) });
      all.push({ id, bundle, summary: await readBundleSummary(join(root, id)), ...rendered });
    }
  });

  test("each renders, unless it ships an API that Kubernetes removed", () => {
    assert.ok(all.length > 300);
    for (const { id, bundle, findings } of all) {
      const removed = bundle.objects.some(({ apiVersion }) =>
        /^(apiextensions|rbac.authorization).k8s.io\/v1beta1$/.test(apiVersion),
      );
      assert.equal(blockersOf(findings).length > 0, removed, id);
      for (const message of blockersOf(findings)) assert.match(message, /v1beta1.*removed in 1\.22/, id);
    }
  });

  test("each object comes once, with no status and no null", () => {
    for (const { id, objects } of all) {
      assert.equal(new Set(objects.map(keyOf)).size, objects.length, id);
      for (const object of objects) {
        assert.equal(object.status ?? object.metadata.creationTimestamp, undefined, id);
        if (!isCrd(object))
          JSON.stringify(object, (key, value) => value ?? assert.fail(`${id}: ${keyOf(object)} ${key}`));
      }
    }
  });

  test("a summary says what the whole bundle says", () => {
    for (const { id, bundle, summary } of all) {
      const { objects, digest, ...facts } = bundle;
      const { replaces, skips, skipRange, ...summarized } = summary;
      assert.deepEqual(summarized, facts, id);
    }
  });

  test("no two packages want different cluster-wide objects of one name, CRDs aside", () => {
    const seen = new Map();
    for (const { bundle, objects } of all)
      for (const object of objects.filter((o) => !o.metadata.namespace && o.kind !== "Namespace" && !isCrd(o))) {
        const other = seen.get(keyOf(object));
        if (other && other.package !== bundle.package) assert.deepEqual(object, other.object);
        seen.set(keyOf(object), { package: bundle.package, object });
      }
  });

  test("a CRD that two packages ship renders alike", () => {
    const endpoints = (id) =>
      ofKind(id, "CustomResourceDefinition").find(({ metadata }) => /^dnsendpoints/.test(metadata.name));
    assert.ok(endpoints("k8gb"));
    assert.deepEqual(endpoints("k8gb"), endpoints("global-load-balancer-operator"));
  });

  test("quirks read as they should", () => {
    assert.match(messages("gitlab-operator-kubernetes/2.2.3"), /has no deployments/);
    assert.match(messages("registry-operator"), /conversion webhook that its CSV doesn't declare/);
    assert.match(messages("ack-iam-controller"), /Role example \(iam.services.k8s.aws\/v1alpha1\).*leaves it out/);
    assert.ok(
      ofKind("cert-utils-operator", "RoleBinding").some(
        ({ subjects }) => subjects[0].namespace === "openshift-monitoring",
      ),
    );
    assert.ok(ofKind("sosreport-operator", "ServiceAccount").every(({ metadata }) => metadata.name !== "default"));
    const ports = (id) =>
      ofKind(id, "Service").flatMap(({ spec }) => spec.ports.map((port) => `${port.port}:${port.targetPort}`));
    assert.ok(ports("dynatrace-operator/0.8.0").includes("443:server-port"));
    assert.ok(ports("azure-service-operator/1.0.24492").includes("443:443"));
    assert.equal(one("aws-efs-operator").bundle.minKubeVersion, undefined);
    const types = (id) => one(id).bundle.properties.map(({ type }) => type);
    assert.ok(types("ndmspc-operator").includes("olm.package.required"));
    assert.ok(types("dbaas-operator").includes("olm.constraint"));
  });
});
