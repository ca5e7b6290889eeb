import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pushChart } from "../support/chart-repository.js";
import { deployment } from "../support/charts.js";
import { program } from "../support/installed.js";
import { useEnv } from "../support/network.js";
import { startRegistry } from "../support/registry.js";
import { useSandbox } from "../support/sandbox.js";
import { Stack } from "../support/stack.js";
import { folder, terminalWith } from "../unit/cli/terminal.js";

const sandbox = useSandbox();
const json = JSON.stringify;

test("the weekly update pins the images that each chart's values add, and the lock keeps no value", async (t) => {
  const registry = await startRegistry();
  t.after(registry.stop);
  useEnv(t, { PATH: sandbox.env.PATH });
  const workload = (name: string) =>
    json(deployment(name, `${registry.host}/${name}:{{ .Chart.Version }}`), undefined, 1);
  const digests: Record<string, string> = {};
  const tags: string[] = [];
  registry.intercept = ({ url = "" }, response) => url.includes("/tags/list") && response.end(json({ tags }));
  const publish = async (version: string) => {
    tags.push(version);
    for (const name of ["shop", "exporter", "needy"])
      digests[`${name}:${version}`] = (
        await registry.push(`${name}:${version}`, { layers: [{ name, version }] })
      ).digest;
    const exporter = `{{ if .Values.exporter }}\n${workload("exporter")}\n{{ end }}`;
    const needy = `# {{ required "Set token" .Values.token }}\n${workload("needy")}`;
    await pushChart(registry, {
      name: "shop",
      version,
      files: { "templates/a.yaml": workload("shop"), "templates/b.yaml": exporter },
    });
    await pushChart(registry, { name: "needy", version, files: { "templates/a.yaml": needy } });
  };
  const [file, values] = [join(folder, "weekly.json"), join(folder, "values.yaml")];
  writeFileSync(values, "exporter: true");
  const configs = ["--config", `shop=@${values}`, "--config", 'needy={"token":"hunter2"}'];
  const run = (...args: string[]) => terminalWith(`oci://${registry.host}/charts`)(...args, "--lock", file);
  const ok = async (...args: string[]) => {
    const result = await run(...args);
    assert.equal(result.status, 0, result.stderr);
    return result;
  };
  const refusal = async (...args: string[]) => {
    const { status, stderr } = await run(...args);
    assert.equal(status, 1, stderr);
    return stderr;
  };
  const pinsOf = (name: string) =>
    JSON.parse(readFileSync(file, "utf8")).packages[name].bundles.map(({ images }) => images);
  const pins = (...tags: string[]) => Object.fromEntries(tags.map((tag) => [`${registry.host}/${tag}`, digests[tag]]));

  await publish("1.0.0");
  assert.match(await refusal("update", "shop", "needy", "--pin-images"), /--config needy=@values\.yaml/);
  assert.equal(existsSync(file), false);
  await ok("update", "shop");
  const copied = async (...args: string[]) =>
    (await ok("mirror", "--to-dir", join(folder, "weekly"), "--json", ...args))
      .json()
      .images.map(({ digest }) => digest);
  assert.ok((await copied("--config", `@${values}`)).includes(digests["exporter:1.0.0"]));
  await ok("update", "--pin-images");
  assert.deepEqual(pinsOf("shop"), [pins("shop:1.0.0")]);
  await ok("update", "needy", ...configs);
  assert.deepEqual(pinsOf("shop"), [pins("shop:1.0.0", "exporter:1.0.0")]);
  const listed = (await ok("images")).stdout.match(/sha256:\w+/g);
  assert.deepEqual([listed?.length, listed?.sort()], [5, (await copied()).sort()]);

  await publish("2.0.0");
  assert.match(
    await refusal("update", "shop"),
    /pins \S+exporter:1\.0\.0 for shop\.v1\.0\.0.*--config shop=@values\.yaml/,
  );
  await ok("update", ...configs);
  assert.deepEqual(pinsOf("shop"), [pins("shop:1.0.0", "exporter:1.0.0"), pins("shop:2.0.0", "exporter:2.0.0")]);
  assert.deepEqual(pinsOf("needy"), [pins("needy:1.0.0"), pins("needy:2.0.0")]);
  assert.equal((await ok("update", ...configs)).stdout, "");
  const lock = readFileSync(file, "utf8");
  assert.doesNotMatch(lock, /hunter2/);
  const stack = await Stack.create(sandbox);
  const extensions = { shop: { config: { exporter: true } }, needy: { config: { token: "another" } } };
  await stack.write(program(`new olm.ExtensionSet("all", ${json({ lock, extensions })});`));
  assert.ok((await stack.ok.preview("--diff")).includes(`exporter@${digests["exporter:2.0.0"]}`));
});
