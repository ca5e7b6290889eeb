import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { request as send } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../sandbox/checkout.js";
import { serve } from "../support/registry.js";
import { TestSandbox, useSandbox, writeKubeconfig } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";

// The demo's test runs the quickstart.
const sandbox = useSandbox();

async function pushSampleCatalog() {
  const { code, output, stdout } = await sandbox.run("push-sample-catalog", []);
  assert.equal(code, 0, output);
  return stdout.trim();
}

async function example(name: string, env: NodeJS.ProcessEnv = {}) {
  const read = (file: string) => readFileSync(join(checkout, "examples", name, file), "utf8");
  const stack = await Stack.create(sandbox, read("index.ts"), {
    project: name,
    language: "typescript",
    env: { PULUMI_NODEJS_TRANSPILE_ONLY: "true", ...env },
  });
  await stack.writeFile("Pulumi.yaml", read("Pulumi.yaml"));
  return stack;
}

const config = (values: Record<string, string>) =>
  Object.entries(values).map(([key, value]) => `--config=${key}=${value}`);
const deployments = (cluster: TestSandbox) => cluster.list({ apiVersion: "apps/v1", kind: "Deployment" });

test("the set example adds a dependency", async (t) => {
  const stack = await example("set");
  t.after(() => stack.ok.destroy());
  await stack.ok.up(...config({ catalog: await pushSampleCatalog(), package: "postcards" }));

  assert.deepEqual((await stack.outputs()).versions, { greeter: "1.1.0", postcards: "0.3.0" });
  assert.deepEqual(
    (await deployments(sandbox)).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
    ["operators/greeter", "operators/postcards"],
  );
});

test("the private registry example pulls through a mirror with a password", async (t) => {
  const password = "canary-mirror-password";
  const served: string[] = [];
  const mirror = await serve((request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`robot:${password}`)}`)
      return void response.writeHead(401, { "www-authenticate": 'Basic realm="mirror"' }).end();
    const { url = "", method, headers } = request;
    served.push(url);
    send(`http://${sandbox.registry}${url.replace("/v2/copies/", "/v2/")}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    ).end();
  });
  t.after(mirror.stop);
  const stack = await example("private-registry", { PULUMI_OLM_CACHE: sandbox.tempFolder("cache") });
  t.after(() => stack.ok.destroy());
  await stack.setSecret("password", password);
  const output = await stack.ok.up(
    ...config({
      catalog: await pushSampleCatalog(),
      package: "greeter",
      mirror: `${mirror.host}/copies`,
      upstreams: JSON.stringify([sandbox.registry, "example.com"]),
      username: "robot",
    }),
  );

  for (const repository of ["sample-catalog", "bundles/greeter"])
    assert.ok(
      served.some((url) => url.startsWith(`/v2/copies/${repository}/blobs/`)),
      `${repository} bypassed it`,
    );
  const pod = (await deployments(sandbox))[0].spec.template.spec;
  assert.equal(pod.containers[0].image, `${mirror.host}/copies/demo/greeter:v1.1.0`);
  assert.deepEqual(pod.imagePullSecrets, [{ name: "mirror" }]);
  const secret = await sandbox.get({ apiVersion: "v1", kind: "Secret", name: "mirror", namespace: "greeter" });
  assert.deepEqual(JSON.parse(atob(secret.data[".dockerconfigjson"])), {
    auths: { [mirror.host]: { username: "robot", password } },
  });
  assert.ok(!(output + JSON.stringify(await stack.state())).includes(password));
});

test("the several clusters example gives production what staging runs", async (t) => {
  const production = await new TestSandbox().start();
  t.after(() => production.stop());
  const kubeconfig = join(sandbox.tempFolder(), "kubeconfig");
  writeKubeconfig(kubeconfig, { test: sandbox, live: production });
  const stack = await example("several-clusters", { KUBECONFIG: kubeconfig });
  const settings = { package: "greeter", version: "1.0.0", stagingContext: "test", productionContext: "live" };

  // With a preview first, as there the lock comes from an extension that doesn't exist yet.
  await stack.pulumi("up", "--yes", ...config({ catalog: await pushSampleCatalog(), ...settings }));
  assert.deepEqual((await stack.outputs()).versions, { staging: "1.0.0", production: "1.0.0" });
  for (const cluster of [sandbox, production]) {
    const images = (await deployments(cluster)).map(({ spec }) => spec.template.spec.containers[0].image);
    assert.deepEqual(images, ["example.com/demo/greeter:v1.0.0"]);
  }

  await stack.ok.destroy();
  for (const cluster of [sandbox, production]) assert.deepEqual(await deployments(cluster), []);
});
