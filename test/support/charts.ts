import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Scenario } from "./scenario.js";

/** Writes a chart's folder. A file that isn't text is written as JSON, which is YAML too. */
export function writeChart(folder: string, name: string, version: string, files: Record<string, unknown>) {
  for (const [path, content] of Object.entries({ "Chart.yaml": { apiVersion: "v2", name, version }, ...files })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

/** Templates name objects after their release. */
export const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: { app.kubernetes.io/managed-by: {{ .Release.Service }} }
spec:
  replicas: {{ .Values.replicas | default 1 }}
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata: { labels: { app: {{ .Release.Name }} } }
    spec:
      containers:
        - name: main
          image: {{ .Values.image | default (printf "example.com/%s:v%s" .Chart.Name .Chart.Version) }}
          envFrom: [{ secretRef: { name: {{ .Release.Name }}, optional: true } }]
`;

export function deployment(name: string, image: string) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "main", image }] } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template },
  };
}

/** A password, and a certificate whose CA is in a second object. */
export const generatedValues = (host = "service", days = 365) => `{{ $ca := genCA "ca" ${days} }}
{{ $cert := genSignedCert "${host}" nil (list "${host}") ${days} $ca }}
apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
data:
  password: {{ randAlphaNum 20 | b64enc }}
  tls.crt: {{ $cert.Cert | b64enc }}
  tls.key: {{ $cert.Key | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  annotations: { rendered: {{ now | date "2006-01-02" | quote }} }
data: { version: {{ .Chart.Version | quote }} }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: {{ .Release.Name }} }
webhooks:
  - name: idle.example.com
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: { url: "https://127.0.0.1:1", caBundle: {{ $ca.Cert | b64enc }} }
`;

export function hookJob(
  name: string,
  events: string,
  annotations: Record<string, string> = {},
  image = `example.com/hook:${name}`,
) {
  const own = Object.entries(annotations).map(([key, value]) => [`helm.sh/hook-${key}`, value]);
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, annotations: { "helm.sh/hook": events, ...Object.fromEntries(own) } },
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers: [{ name: "main", image }] } } },
  };
}

export const decoded = (text: string) => Buffer.from(text, "base64").toString();

/** A scenario whose versions are folders. */
export class Charted extends Scenario {
  chart(version: string, files = {}) {
    const chart = writeChart(this.sandbox.tempFolder(this.name), this.name, version, {
      "templates/main.yaml": DEPLOYMENT,
      ...files,
    });
    this.options = { ...this.options, bundle: { chart } };
    return chart;
  }

  apply(options = {}) {
    return this.driver.up({ ...this.options, ...options });
  }

  plan(options = {}) {
    return this.driver.preview({ ...this.options, ...options });
  }

  async said(options = {}) {
    return (await this.plan(options)).findings.map(({ code, message }) => `${code}: ${message}`).join("\n");
  }

  async generated(name = this.name, namespace = this.name) {
    const [secret, { metadata }, { webhooks }] = await Promise.all([
      ...["Secret", "ConfigMap"].map((kind) => this.sandbox.get({ apiVersion: "v1", kind, name, namespace })),
      this.sandbox.get({ apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration", name }),
    ]);
    const [cert, ca] = [secret.data["tls.crt"], webhooks[0].clientConfig.caBundle].map(
      (each) => new X509Certificate(decoded(each)),
    );
    assert.ok(cert.verify(ca.publicKey), "The CA bundle belongs to the certificate.");
    assert.match(metadata.annotations.rendered, /^20[2-9]\d-/);
    return { password: decoded(secret.data.password), cert: cert.fingerprint };
  }

  /** The hook Jobs that have run since the last call. */
  watchHooks() {
    const ran: string[] = [];
    this.sandbox.node.attach({
      image: new RegExp(`hook:${this.name}-`),
      start: (_pod, { container }) => {
        if (container.image.endsWith("fails")) throw new Error("the schema is locked");
        ran.push(container.image.split(`:${this.name}-`)[1]);
      },
    });
    return () => ran.splice(0);
  }

  hook(name: string, events: string, annotations = {}) {
    return { [`templates/${name}.yaml`]: hookJob(`${this.name}-${name}`, events, annotations) };
  }
}
