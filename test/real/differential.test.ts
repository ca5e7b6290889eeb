import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { readBundleDirectory } from "../../provider/bundle/load.js";
import { renderBundle } from "../../provider/bundle/render/render.js";
import { groupKindOf, keyOf } from "../../provider/k8s/objects.js";
import { blockersOf } from "../../provider/model/findings.js";
import { checkout } from "../../sandbox/checkout.js";
import { everythingIn } from "../../sandbox/cluster/snapshot.js";
import { obligingOperator } from "../../sandbox/obliging-operator.js";
import { corpusFolder, corpusSkip } from "../support/corpus.js";
import { catalogSourceOf, installedByOlm, OLM_V1, subscribe } from "../support/olm.js";
import { useSandbox, waitFor } from "../support/sandbox.js";
import { differencesOf, factsOf } from "./facts.js";

/** The namespaces that each bundle watches: all, its own, another one, or two others. */
const BUNDLES: Record<string, "all" | "own" | "single" | "multi"> = {
  "airflow-helm-operator/0.0.1": "all",
  "apicurito/1.0.3": "single",
  "application-services-metering-operator/0.6.1": "multi",
  "authorino-operator/0.13.1": "all",
  "aws-efs-operator/0.0.8": "all",
  "cockroachdb/6.0.0": "own",
  "codeflare-operator/1.16.0": "all",
  "deployment-validation-operator/0.7.12": "single",
  "dynatrace-operator/0.8.0": "all",
  "gingersnap/0.0.1": "all",
  "gitlab-runner-operator/1.52.0": "own",
  "gitops-primer/0.0.11": "all",
  "istio-workspace-operator/0.5.3": "multi",
  "jaeger/1.65.0": "all",
  "k8gb/0.11.4": "all",
  "korrel8r/0.1.8": "all",
  "kube-green/0.7.1": "all",
  "microcks/1.10.0": "own",
  "rsct-operator/0.0.1-alpha4": "single",
  "skupper-operator/1.9.6": "own",
  "snapscheduler/3.5.0": "all",
  "sosreport-operator/0.0.2": "all",
  "tagger/2.1.17": "all",
  "wandb-operator/1.22.0": "all",
};

/** The bundles that get a Subscription's `config`, with every field of it. */
const CONFIGURED = ["dynatrace-operator", "jaeger", "skupper-operator"];
const CONFIG = {
  env: [
    { name: "POD_NAME", value: "replaced" },
    { name: "LEVEL", value: "debug" },
  ],
  envFrom: [{ configMapRef: { name: "settings", optional: true } }],
  volumes: [{ name: "scratch", emptyDir: {} }],
  volumeMounts: [{ name: "scratch", mountPath: "/scratch" }],
  tolerations: [{ key: "dedicated", operator: "Exists" }],
  resources: { limits: { memory: "1Gi" } },
  nodeSelector: { pool: "operators" },
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: "zone" }] } },
  annotations: { team: "platform" },
};

/** What Kubernetes derives from the objects that an installer makes, and OLM's account of its own work. */
const NOT_INSTALLED =
  /^(Pod|ReplicaSet\.apps|(Subscription|InstallPlan|ClusterServiceVersion|Operator|OperatorGroup|CatalogSource)\.operators\.coreos\.com)$/;

/** The rows of "Differences from OLM v0" in docs/rendering.md. */
const DOCUMENTED: Record<string, RegExp[]> = {
  "OLM's own labels and annotations are absent": [
    /^only OLM's: \S+ \S+ labels (olm\.(managed|owner|opgroup|deployment-spec-hash|webhook-desc)|operators\.coreos\.com\/)/,
    /^only OLM's: .* annotations (olmcahash|olm\.operatorGroup|operatorframework\.io\/(properties|installed-alongside-))/,
  ],
  "An OperatorGroup's ClusterRoles are absent": [/^only OLM's: ClusterRole\S* \/olm\.og\./],
  "Certificates are added during the update": [/^only OLM's: (Secret \S+-service-cert\b|.* clientConfig caBundle)/],
  "`ca.crt` is mounted too": [/^only ours: Deployment.* volumes (webhook|apiservice)-cert secret items 2 /],
  "A volume that the certificate displaces is dropped": [
    /^only OLM's: Deployment.* (volumes (cert|certs-dir) |volumeMounts \/tmp\/k8s-webhook-server\/serving-certs\/ )/,
  ],
  "A converted CRD loses its CA injection annotation": [
    /^only OLM's: CustomResourceDefinition.* annotations cert-manager\.io\/inject-ca-from /,
  ],
  "Webhooks select the watched namespaces by name": [
    /^only OLM's: .* namespaceSelector matchLabels olm\.operatorgroup\.uid\//,
    /^only ours: .* namespaceSelector matchExpressions 0 \D+( 0)? = "(kubernetes\.io\/metadata\.name|In|watched-a)"$/,
  ],
  "The OperatorCondition lists no deployments": [/^only OLM's: OperatorCondition.* spec deployments \d/],
  "Every pod's account may use the OperatorCondition": [
    /^only ours: (OperatorCondition.* serviceAccounts default$|ServiceAccount \S+\/default may \w+ operatorconditions\.)/,
  ],
  "A shipped ServiceAccount keeps its fields": [/^only ours: ServiceAccount \S+ automountServiceAccountToken/],
};

const sandbox = useSandbox({ olm: true, kubernetesPlugin: false });

async function caseOf([id, mode]: [string, (typeof BUNDLES)[string]]) {
  const folder = join(corpusFolder("bundles"), "operators", id);
  const bundle = await readBundleDirectory(folder);
  const namespace = bundle.package;
  const watched = { all: undefined, own: [namespace], single: ["watched-a"], multi: ["watched-a", "watched-b"] }[mode];
  const deploymentConfig = CONFIGURED.includes(bundle.package) ? CONFIG : undefined;
  const watch = watched && (mode === "multi" ? { watchNamespaces: watched } : { watchNamespace: watched[0] });
  const { objects, findings } = renderBundle(bundle, { namespace, config: { ...watch, deploymentConfig } });
  assert.deepEqual(blockersOf(findings), [], id);
  return { folder, namespace, watched, deploymentConfig, objects };
}

/** The object with the API server's defaults, as OLM's have them. A dry run of a replacement keeps nothing of theirs. */
async function withDefaults(object) {
  const path = await sandbox.api.pathOf(object);
  return waitFor(`OLM to leave ${path} alone for a dry run`, async () => {
    const live = await sandbox.get(object);
    if (!live) return sandbox.api.request("POST", `${path.replace(/\/[^/]*$/, "")}?dryRun=All`, object);
    const metadata = { ...object.metadata, resourceVersion: live.metadata.resourceVersion };
    return sandbox.api.request("PUT", `${path}?dryRun=All`, { ...object, metadata }).catch((error) => {
      if (error.status !== 409) throw error;
    });
  });
}

describe("beside what the real OLM installs", { skip: corpusSkip }, () => {
  let differences: string[];

  before(async () => {
    await sandbox.start();
    sandbox.node.attach(obligingOperator(sandbox.api));
    // OLM would spend most of its time copying each CSV into every namespace.
    await sandbox.patch(
      { apiVersion: OLM_V1, kind: "OLMConfig", name: "cluster" },
      { spec: { features: { disableCopiedCSVs: true } } },
    );
    const cases = await Promise.all(Object.entries(BUNDLES).map(caseOf));
    const source = await catalogSourceOf(
      sandbox,
      cases.map(({ folder }) => folder),
    );
    for (const { namespace, watched = [] } of cases) {
      for (const name of [namespace, ...watched]) await sandbox.createNamespace(name);
    }
    const existing = await sandbox.snapshot();
    const subscriptions: any[] = [];
    for (const { namespace, watched, deploymentConfig: config } of cases) {
      subscriptions.push(
        await subscribe(sandbox, source.name, namespace, { targetNamespaces: watched, spec: { config } }),
      );
    }
    for (const subscription of subscriptions) await installedByOlm(sandbox, subscription, 900);

    const isInstalled = (object) => !(keyOf(object) in existing) && !NOT_INSTALLED.test(groupKindOf(object));
    const rendered = cases.flatMap(({ objects }) => objects).filter(isInstalled);
    const installed = (await everythingIn(sandbox.api)).filter(isInstalled);
    differences = differencesOf(factsOf(await Promise.all(rendered.map(withDefaults))), factsOf(installed));
  });

  test("our rendering differs only as documented", () => {
    const patterns = Object.values(DOCUMENTED).flat();
    assert.deepEqual(
      differences.filter((line) => !patterns.some((pattern) => pattern.test(line))),
      [],
    );
  });

  test("each documented difference occurs, and is in the manual", () => {
    const manual = readFileSync(join(checkout, "docs/rendering.md"), "utf8");
    for (const [row, patterns] of Object.entries(DOCUMENTED)) {
      assert.ok(manual.includes(`| ${row} `), row);
      for (const pattern of patterns)
        assert.ok(
          differences.some((line) => pattern.test(line)),
          String(pattern),
        );
    }
  });
});
