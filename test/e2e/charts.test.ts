import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { toChart } from "../../provider/chart/chart.js";
import { readChartFiles } from "../../provider/chart/files.js";
import { renderChart } from "../../provider/chart/render.js";
import { cachePath } from "../../provider/common/cache.js";
import { Secrets } from "../../provider/k8s/secrets.js";
import { extensionReport } from "../../provider/review/extension.js";
import { workloadFieldLines } from "../../provider/review/workloads.js";
import { serveAt } from "../../sandbox/node/serving.js";
import { Charted, decoded, DEPLOYMENT, generatedValues } from "../support/charts.js";
import { contentsOf, podsIn, program } from "../support/installed.js";
import { useSandbox } from "../support/sandbox.js";
import { configMap } from "../support/scenario.js";
import { Stack } from "../support/stack.js";

const sandbox = useSandbox({ kubernetesPlugin: false });

test("under Pulumi a chart keeps its secrets, shows no second diff, and leaves nothing", async () => {
  const app = new Charted(sandbox, "whole");
  const ran = app.watchHooks();
  const before = await contentsOf(sandbox);
  const chart = app.chart("1.0.0", {
    "crds/widgets.yaml": app.crd(),
    "templates/generated.yaml": generatedValues(),
    "templates/token.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: token }\ndata:\n  encoded: {{ .Values.auth.token | b64enc }}\n  all: {{ toYaml .Values.auth | quote }}\n  mixed: {{ randAlphaNum 9 }} {{ upper .Values.auth.token }}\n`,
    ...app.hook("goodbye", "pre-delete"),
  });
  const stack = await Stack.create(
    sandbox,
    program(`new olm.Extension("whole", { bundle: { chart: ${JSON.stringify(chart)} }, stableSeconds: 0,
      config: { auth: { token: pulumi.secret("hunter2-hunter2") }, replicas: pulumi.output(2) } });`),
    { env: { PULUMI_OLM_REPORT: "report" } },
  );
  const output = (await stack.ok.preview("--diff")) + (await stack.ok.up("--diff"));
  assert.match(output, /whole-goodbye/);
  assert.doesNotMatch(output, /all namespaces/);
  assert.equal(decoded((await sandbox.get(app.ref("ConfigMap", "token"))).data.encoded), "hunter2-hunter2");
  const { password } = await app.generated();
  const cache = sandbox.env.PULUMI_OLM_CACHE!;
  const onDisk = [cache, stack.folder].flatMap((folder) =>
    readdirSync(folder, { recursive: folder === cache, encoding: "utf8" })
      .map((file) => join(folder, file))
      .flatMap((file) => (statSync(file).isFile() && !file.endsWith("index.js") ? readFileSync(file, "utf8") : [])),
  );
  const seen = [output, JSON.stringify(await stack.state()), ...onDisk].join();
  for (const value of ["hunter2-hunter2", "HUNTER2-HUNTER2", password])
    for (const form of [value, btoa(value)]) assert.ok(!seen.includes(form), form);
  assert.ok(!(await stack.pulumi("stack", "export", "--show-secrets")).includes(password));

  await stack.ok.preview("--expect-no-changes", "--refresh");
  await stack.write("");
  await stack.ok.destroy();
  assert.deepEqual(ran(), ["goodbye"]);
  assert.deepEqual(await contentsOf(sandbox), before);
});

test("a chart is rendered for its own cluster", async () => {
  const app = new Charted(sandbox, "asking");
  await sandbox.apply(configMap("asked", { colour: "green" }, "default"));
  app.chart("1.0.0", {
    "crds/widgets.yaml": app.crd(),
    "templates/facts.yaml": `apiVersion: v1
kind: ConfigMap
metadata: { name: facts }
data:
  colour: {{ (lookup "v1" "ConfigMap" "default" "asked").data.colour }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  apis: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }} {{ .Capabilities.APIVersions.Has "asking.example.com/v1" }} {{ has "batch/v1beta1" .Capabilities.APIVersions }}"
  upgrade: "{{ .Release.IsUpgrade }}"
---
{{ $own := lookup "v1" "Secret" .Release.Namespace "kept" }}
apiVersion: v1
kind: Secret
metadata: { name: kept }
data: { password: {{ if $own }}{{ $own.data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }} }
`,
  });
  await app.apply();
  const { gitVersion } = await sandbox.api.request<any>("GET", "/version");
  const facts = { colour: "green", kubernetes: gitVersion, apis: "false true false", upgrade: "false" };
  assert.deepEqual((await sandbox.get(app.ref("ConfigMap", "facts"))).data, facts);
  assert.equal((await app.plan()).work, undefined);
  const renders = () => readdirSync(cachePath("bundles-v1", "render")).length;
  const cached = renders();
  await sandbox.api.apply(configMap("asked", { colour: "green" }, "default"), "a-second-manager");
  assert.equal((await app.plan()).work, undefined);
  assert.equal(renders(), cached, "A write that changes only an object's version costs no render.");
  await sandbox.apply(configMap("asked", { colour: "red" }, "default"));
  assert.match(JSON.stringify((await app.plan()).view), /"red"/);
});

describe("a chart", { concurrency: 3 }, () => {
  test("keeps what it generates, and renews a certificate with its CA bundle", async () => {
    const app = new Charted(sandbox, "random");
    app.chart("1.0.0", { "templates/generated.yaml": generatedValues() });
    await app.apply();
    const first = await app.generated();
    assert.equal((await app.plan()).work, undefined);

    app.chart("2.0.0", { "templates/generated.yaml": generatedValues() });
    await app.apply();
    assert.deepEqual(await app.generated(), first);
    assert.equal((await sandbox.get(app.ref("ConfigMap"))).data.version, "2.0.0");
    assert.deepEqual(await app.driver.drift(), {});

    app.chart("3.0.0", { "templates/generated.yaml": generatedValues("other") });
    await assert.rejects(app.apply({ config: { image: "example.com/random:invalid" } }), /rolled back/i);
    assert.deepEqual(await app.generated(), first);
    await app.apply();
    const renewed = await app.generated();
    assert.deepEqual([renewed.password, renewed.cert === first.cert], [first.password, false]);
  });

  test("hashes a password again when that changes, and follows the fixed text beside a generated value", async () => {
    const app = new Charted(sandbox, "hashed");
    app.chart("1.0.0", {
      "templates/secret.yaml": `{{ $own := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: { name: hashed }
stringData:
  given: {{ htpasswd "admin" .Values.password | quote }}
  own: {{ $own }}
  ofOwn: {{ $own | bcrypt | quote }}
  address: {{ $own }}@{{ .Values.host }}
`,
    });
    const applied = async (password: string, host: string) => {
      await app.apply({ config: { password, host } });
      return (await sandbox.get(app.ref("Secret"))).data;
    };
    const first = await applied("one", "a.example.com");
    const moved = await applied("one", "b.example.com");
    assert.deepEqual(moved, { ...first, address: btoa(`${decoded(first.own)}@b.example.com`) });
    const rotated = await applied("two", "b.example.com");
    assert.notEqual(rotated.given, first.given);
    assert.deepEqual({ ...rotated, given: first.given }, moved);
    assert.equal((await app.plan({ config: { password: "two", host: "b.example.com" } })).work, undefined);
  });

  test("holds the keys that config makes, and leaves those that it only ships to whoever edits them", async () => {
    const app = new Charted(sandbox, "edited");
    app.chart("1.0.0", {
      "values.yaml": { level: "debug", auth: true },
      "templates/keys.yaml": `{{ $own := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: { name: edited }
stringData: { token: {{ required "a token" .Values.token }}, tls.crt: placeholder, own: {{ $own }}, address: "{{ $own }}@db" }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: edited }
data: { level: {{ .Values.level }}, auth: "{{ .Values.auth }}", theme: light }
`,
    });
    const edit = (kind: string, patch: object) => sandbox.api.patch(app.ref(kind), patch);
    const config = { token: "one", level: "debug", auth: true };
    await app.apply({ config });
    await edit("Secret", { stringData: { "tls.crt": "filled" } });
    await edit("ConfigMap", { data: { theme: "dark" } });
    assert.deepEqual(await app.driver.drift(), {});

    await edit("Secret", { stringData: { token: "tampered" } });
    await edit("ConfigMap", { data: { level: "tampered", auth: "false" } });
    const said = await app.said({ config });
    assert.match(said, /Secret edited\/edited \(data\.token\)/);
    assert.match(said, /ConfigMap edited\/edited \(data\.level, data\.auth\)/);
    assert.doesNotMatch(said, /generated value/);
    await edit("Secret", { stringData: { own: "chosen" } });
    assert.match(await app.said({ config }), /\(data\.token\).*Only an edit to a generated value stays/);

    assert.match(await app.said({ config: { ...config, token: "two" } }), /object-edited: .*Secret edited\/edited\b/);
    await app.apply({ config: { ...config, token: "two" } });
    const { data, metadata } = await sandbox.get(app.ref("Secret"));
    assert.deepEqual(
      ["token", "tls.crt", "own", "address"].map((key) => decoded(data[key])),
      ["two", "filled", "chosen", "chosen@db"],
    );
    assert.deepEqual(Object.keys(JSON.parse(metadata.annotations["pulumi-olm.dev/shipped-keys"])), ["tls.crt"]);
    assert.deepEqual((await sandbox.get(app.ref("ConfigMap"))).data, { level: "debug", auth: "true", theme: "dark" });
  });

  test("knows what is made of a secret that has no letter or digit, and refuses a secret as a name or a key", async () => {
    const rendered = async (text: string) => {
      const folder = new Charted(sandbox, "odd").chart("1.0.0", {
        "templates/main.yaml": `apiVersion: v1\nkind: ConfigMap\n${text}`,
      });
      const request = { releaseName: "odd", namespace: "odd", isUpgrade: false, isPreview: true };
      const config = { signs: "!@#%", word: "hunter2" };
      return renderChart(toChart(await readChartFiles(folder)), {
        ...request,
        config,
        secrets: new Secrets(Object.values(config)),
      });
    };
    const { secretLeaves } = await rendered("metadata: { name: a }\ndata: { hunter2: x{{ urlquery .Values.signs }} }");
    assert.deepEqual(secretLeaves, ["x%21%40%23%25"]);
    for (const text of [
      "metadata: { name: a-{{ .Values.word }} }",
      "metadata: { name: a }\ndata: { {{ .Values.word }}: b }",
    ])
      assert.match(
        (await rendered(text)).findings[0].message,
        /puts a secret of config in the name or a key of a ConfigMap/,
      );
  });

  test("has a report that shows a changed variable, and never a generated one", async () => {
    const app = new Charted(sandbox, "reported");
    const withEnv = (...variables: string[]) => ({
      "templates/main.yaml": `${DEPLOYMENT}          env: [${variables.join(", ")}]\n`,
    });
    const generated = (name: string) => `{ name: ${name}, value: "{{ randAlphaNum 20 }}" }`;
    app.chart("1.0.0", withEnv(generated("KEPT"), generated("GONE")));
    await app.apply();
    app.chart("2.0.0", withEnv(generated("KEPT"), "{ name: LEVEL, value: debug }"));
    const plan = await app.plan();
    const previewed = {
      package: app.name,
      plan,
      record: plan.record,
      findings: [],
      secrets: new Secrets(),
      tentative: false,
    };
    const { workloads } = extensionReport(app.name, previewed, { objects: [], unreadable: [] });
    assert.deepEqual(
      workloads.flatMap(({ fields }) => fields.flatMap(workloadFieldLines)),
      ["- containers[main].env[GONE]: (not shown)", "+ containers[main].env[LEVEL]: debug"],
    );
  });

  test("renews a certificate that is due, and restarts the pods that read it", async () => {
    const app = new Charted(sandbox, "due");
    app.chart("1.0.0", { "templates/generated.yaml": generatedValues("service", 0) });
    await app.apply();
    const [first, pods] = [await app.generated(), await podsIn(sandbox, "due")];
    await sleep(1000);
    assert.match((await app.plan()).work ?? "", /certificate/);
    await app.apply();
    assert.notEqual((await app.generated()).cert, first.cert);
    assert.notDeepEqual(await podsIn(sandbox, "due"), pods);
  });

  test("keeps what it generates only once a lookup finds something, beside what it always generates", async () => {
    const app = new Charted(sandbox, "sighted");
    app.chart("1.0.0", {
      "templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: { name: sighted }
stringData:
  always: {{ randAlpha 12 }}
  {{ if lookup "v1" "Namespace" "" "default" }}found: {{ randAlpha 12 }}{{ end }}
`,
    });
    const applied = async (replicas: number) => {
      await app.apply({ config: { replicas } });
      return (await sandbox.get(app.ref("Secret"))).data;
    };
    const first = await applied(1);
    assert.match(decoded(first.found), /^[a-z]{12}$/i);
    assert.deepEqual(await applied(2), first);
  });

  test("runs its hooks in Helm's order, and fails with a hook's log", async () => {
    const app = new Charted(sandbox, "hooked");
    const ran = app.watchHooks();
    const hooks = {
      "templates/generated.yaml": generatedValues(),
      ...app.hook("a", "pre-install,pre-upgrade", { weight: "5" }),
      ...app.hook("b", "pre-install", { weight: "-1", "delete-policy": "hook-succeeded" }),
      ...app.hook("c", "post-install,post-upgrade"),
      ...app.hook("d", "post-delete"),
      ...app.hook("test", "test"),
    };
    app.chart("1.0.0", hooks);
    assert.match(
      await app.said(),
      /hooks-run: Its pre-install hooks will run: Job hooked\/hooked-b, Job hooked\/hooked-a/,
    );
    await app.apply();
    assert.deepEqual(ran(), ["b", "a", "c"]);
    const jobs = await sandbox.list({ apiVersion: "batch/v1", kind: "Job", namespace: "hooked" });
    assert.deepEqual(
      jobs.map(({ metadata }) => metadata.name),
      ["hooked-a", "hooked-c"],
    );
    assert.equal((await app.plan()).work, undefined);

    app.chart("2.0.0", { ...hooks, ...app.hook("fails", "post-upgrade") });
    await assert.rejects(app.apply(), /post-upgrade hook failed[^]*the schema is locked/);
    assert.match(await app.image(), /v1\.0\.0/);
    ran();
    app.chart("2.0.0", hooks);
    await app.apply();
    await app.driver.destroy();
    assert.deepEqual(ran(), ["a", "c", "d"]);
    assert.equal(await sandbox.get({ apiVersion: "v1", kind: "Namespace", name: "hooked" }), undefined);
  });

  test("has its CRDs upgraded after the checks, and kept with their objects and no delete hook", async () => {
    const app = new Charted(sandbox, "storing");
    const ran = app.watchHooks();
    const kept = configMap("kept");
    const rest = {
      ...app.hook("wipe", "pre-delete"),
      "templates/generated.yaml": generatedValues(),
      "templates/kept.yaml": {
        ...kept,
        metadata: { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } },
      },
    };
    const crdWith = (size: object) => {
      const crd = app.crd();
      crd.spec.versions[0].schema = { openAPIV3Schema: { type: "object", properties: { size } } };
      return crd;
    };
    app.chart("1.0.0", { ...rest, "crds/widgets.yaml": crdWith({ type: "integer" }) });
    await app.apply();
    await sandbox.apply(app.widget("mine", { size: 7 }));
    app.chart("2.0.0", { ...rest, "crds/widgets.yaml": crdWith({ type: "integer", maximum: 5 }) });
    await assert.rejects(app.apply(), /mine/);
    app.chart("2.0.0", { ...rest, "templates/widgets.yaml": crdWith({ type: "integer", description: "new" }) });
    await app.apply();
    assert.match(JSON.stringify(await sandbox.get(app.crd())), /"description":"new"/);

    const { password } = await app.generated();
    await app.driver.destroy();
    assert.deepEqual(ran(), []);
    assert.equal((await sandbox.get(app.widget("mine"))).size, 7);
    assert.ok(await sandbox.get(app.ref("ConfigMap", "kept")));
    assert.equal(await sandbox.get(app.deployment), undefined);
    await app.apply();
    assert.equal((await app.generated()).password, password);
  });

  test("takes its Helm release over, with no pod restarted", async () => {
    const app = new Charted(sandbox, "moving");
    const ran = app.watchHooks();
    const files = {
      "crds/widgets.yaml": app.crd(),
      "values.yaml": { replicas: 1 },
      "templates/generated.yaml": generatedValues(),
      ...app.hook("setup", "pre-install,pre-upgrade"),
    };
    const chart = app.chart("1.0.0", files);
    const helm = async (...args: string[]) => {
      const { code, output } = await sandbox.run("helm", [...args, "--namespace=elsewhere"]);
      assert.equal(code, 0, output);
    };
    await helm("install", "old", chart, "--create-namespace", "--wait", "--set=replicas=2,auth.password=hunter2");
    const state = async () => [await podsIn(sandbox, "elsewhere"), await app.generated("old", "elsewhere")];
    const before = await state();
    assert.deepEqual(ran(), ["setup"]);

    const { stdout } = await sandbox.run("pulumi-olm", ["import"]);
    assert.match(
      stdout,
      /new olm\.Extension\("moving", \{[^]*releaseName: "old"[^]*password: config\.requireSecret\("moving-auth-password"\)/,
    );
    assert.doesNotMatch(stdout, /hunter2/);

    app.options = { bundle: { chart }, adopt: true };
    const said = await app.said({ config: { replicas: 2 } });
    assert.match(said, /^helm-values-differ: .*elsewhere\/old.*: config\.auth\.password\. /);
    const config = { replicas: 2, auth: { password: "hunter2" } };
    assert.doesNotMatch(await app.said({ config }), /helm-values-differ/);
    await app.apply({ config });
    await helm("uninstall", "old");
    assert.deepEqual([await state(), ran()], [before, []]);
    assert.equal((await app.plan({ config })).work, undefined);

    app.chart("2.0.0", files);
    await app.apply({ config });
    assert.deepEqual([(await state())[1], ran()], [before[1], ["setup"]]);
  });

  test("replaces what a release's values wrote when it takes that over, and keeps what others wrote", async () => {
    const app = new Charted(sandbox, "revalued");
    const keys = `{ level: {{ .Values.level }}, ca: placeholder }`;
    const chart = app.chart("1.0.0", {
      "values.yaml": { level: "info" },
      "templates/secret.yaml": `apiVersion: v1\nkind: Secret\nmetadata: { name: revalued }\nstringData: ${keys}`,
      "templates/map.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: revalued }\ndata: ${keys}`,
    });
    const args = ["install", "revalued", chart, "--namespace=revalued", "--create-namespace", "--set=level=debug"];
    assert.equal((await sandbox.run("helm", args)).code, 0);
    await sandbox.patch(app.ref("Secret"), { stringData: { ca: "filled" } });
    await app.apply({ adopt: true });
    assert.deepEqual((await sandbox.get(app.ref("Secret"))).data, { level: btoa("info"), ca: btoa("filled") });
    assert.deepEqual((await sandbox.get(app.ref("ConfigMap"))).data, { level: "info", ca: "placeholder" });
  });

  test("keeps a generated password while a volume stays, and gives it back", async () => {
    const app = new Charted(sandbox, "stored");
    app.chart("1.0.0", {
      "templates/db.yaml": `{{ if not .Values.off }}
apiVersion: v1
kind: Secret
metadata: { name: db }
stringData: { password: {{ randAlphaNum 20 }} }
{{ end }}`,
    });
    const password = async () => (await sandbox.get(app.ref("Secret", "db")))?.data.password;
    await app.apply();
    await app.apply({ config: { off: true } });
    assert.equal(await password(), undefined);

    await app.apply();
    const first = await password();
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const metadata = { name: "data-db-0", namespace: "stored" };
    await sandbox.apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec });
    assert.match(await app.said({ config: { off: true } }), /keeps Secret stored\/db, .* stored\/data-db-0 may need/);
    await app.apply({ config: { off: true } });
    await app.apply();
    await app.driver.destroy();
    assert.ok(first);
    assert.equal(await password(), first);
  });

  test("that is faulty gets one error, and reaches out to nothing", async (t) => {
    const app = new Charted(sandbox, "faulty");
    let requests = 0;
    const server = await serveAt(
      createServer((_request, response) => response.end(`${++requests}`)),
      80,
    );
    t.after(server.stop);
    const schema = {
      properties: { replicas: { type: "integer" }, far: { $ref: `http://127.0.0.1:${server.ports[80]}/x.json` } },
    };
    const cases: [object, unknown, RegExp][] = [
      [{ "values.schema.json": schema }, { replicas: 1, far: 1 }, /^$/],
      [{ "values.schema.json": schema }, { replicas: "two" }, /^render-invalid: .*config\.replicas/],
      [
        { "templates/x.yaml": '{{ required "give a licence" .Values.licence }}' },
        {},
        /^render-invalid: .*templates\/x\.yaml.*give a licence$/,
      ],
      [
        { "Chart.yaml": { apiVersion: "v2", name: "faulty", version: "1.0.0", kubeVersion: "<1.20.0" } },
        {},
        /^render-invalid: .*kubeVersion: <1\.20\.0/,
      ],
    ];
    for (const [files, config, expected] of cases) {
      app.chart("1.0.0", files);
      assert.match(await app.said({ config }), expected);
    }
    assert.equal(requests, 0);
  });
});
