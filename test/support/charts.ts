import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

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
data: { caBundle: {{ $ca.Cert | b64enc }}, version: {{ .Chart.Version | quote }} }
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
