// Installs the package as users do. The package managers need their registry for whatever they haven't cached.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join, relative } from "node:path";
import { before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { checkout } from "../../sandbox/checkout.js";
import { pushSampleCatalog, samplePackages } from "../../sandbox/demo/catalog.js";
import { settingsFrom } from "../../sandbox/tools/provisioner.js";
import { useSandbox } from "../support/sandbox.js";

const sandbox = useSandbox({ kubernetesPlugin: false });
const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const installedSdk = createRequire(__filename)("@pulumi/pulumi/package.json").version;
const oldestSdk = manifest.peerDependencies["@pulumi/pulumi"].replace("^", "");
const quickstart = readFileSync(join(checkout, "examples/quickstart/index.ts"), "utf8");
let installing: NodeJS.ProcessEnv, tarball: string, gitUrl: string, catalog: string;

async function run(cwd: string, [command = "", ...args]: string[], env?: NodeJS.ProcessEnv) {
  const { code, output, stdout } = await sandbox.run(command, args, { cwd, env });
  assert.equal(code, 0, `${command} ${args.join(" ")} failed:\n${output}`);
  return stdout.trim();
}

before(async () => {
  await sandbox.start();
  catalog = await pushSampleCatalog(sandbox.registry);

  // A build from Git installs @pulumi/kubernetes, which would have the real `pulumi` download its plugin.
  const bin = sandbox.tempFolder("bin");
  writeFileSync(join(bin, "pulumi"), "#!/bin/sh\n", { mode: 0o755 });
  installing = {
    PATH: [bin, sandbox.env.PATH].join(delimiter),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };

  const source = sandbox.tempFolder("source");
  const filter = (path: string) => !["node_modules", "dist", ".git"].includes(relative(checkout, path));
  cpSync(checkout, source, { recursive: true, filter });
  const git = (...args: string[]) =>
    run(source, ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      GIT_CONFIG_GLOBAL: "/dev/null",
    });
  await git("init");
  await git("add", ".");
  await git("commit", "--message=Snapshot");
  gitUrl = `git+${pathToFileURL(source).href}#${await git("rev-parse", "HEAD")}`;
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  await run(source, ["npm", "pack"], installing);
  tarball = join(source, `pulumi-olm-${manifest.version}.tgz`);
});

function project(files: Record<string, string>, type = "commonjs") {
  const folder = sandbox.tempFolder("project");
  for (const [name, text] of Object.entries({ "package.json": JSON.stringify({ type }), ...files }))
    writeFileSync(join(folder, name), text);
  return folder;
}

const npm = (folder: string, ...args: string[]) => run(folder, ["npm", "install", ...args], installing);

function pnpm(folder: string, ...args: string[]) {
  const store = join(settingsFrom(process.env).cache, "pnpm");
  const flags = [`--store-dir=${store}/store`, `--cache-dir=${store}/metadata`];
  return run(folder, [join(checkout, "node_modules/.bin/pnpm"), "add", ...flags, ...args], installing);
}

/** The greeter's bundle is read, checked and rendered, so the libraries that load late must be there too. */
const UNDER_MOCKS = `
pulumi.runtime.setMocks({ newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) }).then(() => {
  const catalogs = [new Catalog("sample", { packagesDirectory: ${JSON.stringify(samplePackages)} })];
  const greeter = new Extension("greeter", { catalogs, config: { watchNamespace: "greeter" } });
  greeter.images.apply((images) => console.log(images.join()));
});`;

async function assertUsable(folder: string) {
  const headers = {
    "mocks.cjs": `const pulumi = require("@pulumi/pulumi"), { Catalog, Extension } = require("pulumi-olm");`,
    "mocks.mjs": `import * as pulumi from "@pulumi/pulumi"; import { Catalog, Extension } from "pulumi-olm";`,
  };
  for (const [name, header] of Object.entries(headers)) {
    writeFileSync(join(folder, name), header + UNDER_MOCKS);
    const printed = await run(folder, ["node", name], { KUBECONFIG: join(folder, "no-kubeconfig") });
    assert.match(printed, /^example\.com\/demo\/greeter:v1\.1\.0$/m);
  }
  assert.match(await run(folder, ["node_modules/.bin/pulumi-olm", "--help"]), /\bsearch\b/);
}

async function assertInstallsAndRemoves(folder: string, name: string) {
  writeFileSync(join(folder, "Pulumi.yaml"), `name: ${name}\nruntime: nodejs\n`);
  const pulumi = (...args: string[]) => run(folder, ["pulumi", ...args], { PULUMI_NODEJS_TRANSPILE_ONLY: undefined });
  const deployment = { apiVersion: "apps/v1", kind: "Deployment", name: "greeter", namespace: "greeter" };
  await pulumi("stack", "init", "test");
  await pulumi("up", "--yes", "--skip-preview", `--config=catalog=${catalog}`, "--config=package=greeter");
  assert.equal((await sandbox.get(deployment)).status.readyReplicas, 1);
  await pulumi("destroy", "--yes", "--skip-preview");
  assert.equal(await sandbox.get(deployment), undefined);
}

test("npm installs the tarball in a project with no TypeScript of its own", async (t) => {
  const folder = project({ "index.ts": quickstart });
  await npm(folder, tarball, `@pulumi/pulumi@${installedSdk}`);
  assert.ok(!existsSync(join(folder, "node_modules/typescript")));

  await t.test("mocks and the command work", () => assertUsable(folder));
  await t.test("Pulumi type-checks and runs the quickstart", () => assertInstallsAndRemoves(folder, "with-npm"));
  await t.test("Pulumi's own TypeScript 3.8 understands the declarations", () => {
    const ts = createRequire(join(folder, "index.js"))("@pulumi/pulumi/vendor/typescript@3.8.3/typescript.js");
    const file = join(folder, "typed.ts");
    const lines = [
      `import * as pulumi from "@pulumi/pulumi"; import * as olm from "pulumi-olm";`,
      `new olm.Catalog("good", { image: "a", registry: { credentials: { b: { password: pulumi.secret("c") } } } });`,
      `new olm.Catalog("bad", { image: "a", registry: { credentials: { b: { password: 1 } } } });`,
      `new olm.ExtensionSet("good", { extensions: { a: { force: ["readiness"], adopt: true } } });`,
      `new olm.ExtensionSet("bad", { extensions: { a: { force: ["everything"] } } });`,
    ];
    writeFileSync(file, lines.join("\n"));
    const options = { strict: true, target: ts.ScriptTarget.ES2020, module: ts.ModuleKind.CommonJS, types: [] };
    const program = ts.createProgram([file], options);
    const faultyLines = (path: string) => {
      const source = program.getSourceFile(path);
      return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
        ({ start }) => source.getLineAndCharacterOfPosition(start).line + 1,
      );
    };
    assert.deepEqual(faultyLines(join(folder, "node_modules/pulumi-olm", manifest.types)), []);
    assert.deepEqual(faultyLines(file), [3, 5]);
  });
});

test("pnpm installs the tarball in an ES module project with the oldest SDK that we allow", async (t) => {
  // The quickstart has no type annotations, so it is JavaScript too.
  const folder = project({ "index.js": quickstart }, "module");
  await pnpm(folder, tarball, `@pulumi/pulumi@${oldestSdk}`);

  await t.test("mocks and the command work", () => assertUsable(folder));
  await t.test("Pulumi runs the quickstart", () => assertInstallsAndRemoves(folder, "with-pnpm"));
});

test("npm builds it from a Git URL", async () => {
  const folder = project({});
  await npm(folder, gitUrl, `@pulumi/pulumi@${installedSdk}`);
  await assertUsable(folder);
});

test("pnpm builds it from a Git URL, once allowed to", async () => {
  const folder = project({});
  await pnpm(folder, `--allow-build=pulumi-olm@${gitUrl}`, gitUrl, `@pulumi/pulumi@${installedSdk}`);
  await assertUsable(folder);
});
