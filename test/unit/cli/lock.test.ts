import assert from "node:assert/strict";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { commandLine } from "../../../cli/advice.js";
import { parseFlags, SHARED_FLAGS } from "../../../cli/flags.js";
import { pinOf } from "../../../provider/model/history.js";
import type { BundleSource } from "../../../provider/model/properties.js";
import type { Pin } from "../../../provider/model/record.js";
import { fetchBundle, releaseOf } from "../../../provider/plan/bundles.js";
import { lockText, skippedBy } from "../../../provider/plan/lock.js";
import { crd, writePackages, type BundleOptions } from "../../support/bundles.js";
import { startChartRepository } from "../../support/chart-repository.js";
import { serve } from "../../support/registry.js";
import { folder, terminalWith } from "./terminal.js";

const needs = (packageName: string, version: string) => [{ type: "olm.package", value: { packageName, version } }];

/** Versions of a package, each replacing the one before. */
const line = (name: string, versions: string[], more: (version: string) => BundleOptions = () => ({})) =>
  versions.map((version, index) => ({ package: name, version, replaces: versions[index - 1], ...more(version) }));

function project(bundles: BundleOptions[]) {
  const root = mkdtempSync(join(folder, "project-"));
  const [catalog, file] = [join(root, "packages"), join(root, "olm.lock.json")];
  const publish = (more: BundleOptions[]) => writePackages(catalog, more);
  const terminal = terminalWith(publish(bundles));
  const cli = (...args: string[]) => terminal(...args, "--lock", file);
  const text = () => readFileSync(file, "utf8");
  const lock = () => JSON.parse(text());
  return {
    ...{ root, catalog, file, publish, cli, text, lock },
    update: async (...args: string[]) => {
      const result = await cli("update", ...args);
      assert.equal(result.status, 0, result.stderr);
      return result;
    },
    paths: () =>
      Object.entries<any>(lock().packages).map(
        ([name, { bundles }]) => `${name} ${bundles.map(({ version }) => version).join(" ")}`,
      ),
  };
}

const app = (...versions: string[]) =>
  line("app", versions, (version) => ({ dependencies: needs("db", `>=${version}`) }));

test("update creates a lock, and moves what is named, with its dependencies and hops", async () => {
  const { update, cli, publish, paths, lock } = project([...app("1.0.0"), { package: "db" }, { package: "other" }]);
  await update("app", "other");
  assert.deepEqual(paths(), ["app 1.0.0", "db 1.0.0", "other 1.0.0"]);
  assert.deepEqual(await cli("outdated").then(({ status, stdout }) => [status, stdout]), [0, ""]);

  publish([...line("db", ["1.0.0", "1.1.0"]), ...line("other", ["1.0.0", "2.0.0"])]);
  assert.equal((await update("app")).stdout, "", "a dependency that will do stays");
  publish([...app("1.0.0", "1.1.0", "1.2.0"), ...line("db", ["1.0.0", "1.1.0", "1.2.0"])]);
  assert.equal(
    (await update("app")).stdout,
    "upgrade app 1.0.0 -> 1.1.0 -> 1.2.0 (channel stable)\nupgrade db 1.0.0 -> 1.1.0 -> 1.2.0 (channel stable)\n",
  );
  assert.equal(paths()[2], "other 1.0.0");

  publish([{ package: "db", version: "1.3.0", replaces: "1.2.0" }]);
  assert.deepEqual((await update("--json")).json(), [
    { package: "db", action: "upgrade", versions: ["1.2.0", "1.3.0"], channel: "stable" },
    { package: "other", action: "upgrade", versions: ["1.0.0", "2.0.0"], channel: "stable" },
  ]);
  assert.deepEqual(paths(), ["app 1.0.0 1.1.0 1.2.0", "db 1.0.0 1.1.0 1.2.0 1.3.0", "other 1.0.0 2.0.0"]);
  assert.equal(lock().format, 1);
});

test("a range and a channel are remembered, and outdated tells wanted from latest", async () => {
  const { update, cli, publish, paths, lock } = project([{}]);
  await update("widgets@^1");
  assert.deepEqual([lock().format, lock().packages.widgets.range], [2, "^1"]);
  publish(line("widgets", ["1.0.0", "1.1.0", "2.0.0"], () => ({ channels: ["stable", "fast"] })));
  publish([{ version: "3.0.0", replaces: "2.0.0", channels: ["fast"], defaultChannel: "stable" }]);
  const behind = await cli("outdated");
  assert.equal(behind.status, 4);
  assert.match(
    behind.stdout,
    /^PACKAGE +INSTALLED +WANTED +LATEST.*\nwidgets +1\.0\.0 +1\.1\.0 +2\.0\.0 +stable +\^1 +fast \(3\.0\.0\)\n$/,
  );
  await update();
  assert.match(
    (await update("widgets")).stderr,
    /note: widgets is locked at 1\.1\.0, as its range \^1 leaves out 2\.0\.0\. .*widgets@latest/,
  );
  const held = await cli("outdated", "--json");
  const row = { installed: "1.1.0", wanted: "1.1.0", latest: "2.0.0", channel: "stable", range: "^1" };
  assert.deepEqual([held.status, held.json()], [0, { widgets: { ...row, newerChannels: { fast: "3.0.0" } } }]);

  await update("widgets", "--channel", "fast");
  assert.equal((await cli("outdated", "--json")).json().widgets.latest, "3.0.0");
  await update("widgets@latest");
  assert.deepEqual([lock().format, paths()], [1, ["widgets 1.0.0 1.1.0 2.0.0 3.0.0"]]);
  assert.deepEqual((await cli("outdated", "--json")).json(), {});
});

test("a range behind the lock goes back along its path, unless that breaks a dependent", async () => {
  const { update, cli, publish, paths, lock } = project([...app("1.0.0"), { package: "db" }]);
  await update("app");
  publish([...app("1.0.0", "2.0.0"), ...line("db", ["1.0.0", "2.0.0"])]);
  await update();
  const refused = await cli("update", "db@1");
  assert.equal(refused.status, 1);
  assert.match(refused.stderr, /app 2\.0\.0 needs db/);
  assert.match((await update("app@1", "db@1")).stdout, /^downgrade app 2\.0\.0 -> 1\.0\.0/);
  assert.deepEqual([paths(), lock().packages.app.backFrom], [["app 1.0.0", "db 1.0.0"], "app.v2.0.0"]);
  await update("app@2", "db@2");
  assert.deepEqual([paths()[0], lock().packages.app.backFrom], ["app 1.0.0 2.0.0", undefined]);
});

test("a range behind the lock's whole path is a downgrade too, for each cluster to judge", async () => {
  const { update, paths } = project(line("widgets", ["1.0.0", "2.0.0"]));
  await update("widgets");
  const { stdout, stderr } = await update("widgets@1");
  assert.match(stdout, /^downgrade widgets 2\.0\.0 -> 1\.0\.0/);
  assert.doesNotMatch(stderr, /forced/);
  assert.deepEqual(paths(), ["widgets 1.0.0"]);
});

const AROUND: Record<string, { fix: BundleOptions[]; path: string }> = {
  "a fix that skips it": { fix: [{ version: "1.2.1", replaces: "1.2.0", skipRange: "<1.2.1" }], path: "1.2.1" },
  "a detour": {
    fix: [
      { version: "1.1.5", replaces: "1.1.0" },
      { version: "1.2.1", replaces: "1.2.0", skips: ["widgets.v1.1.5"] },
    ],
    path: "1.1.5 1.2.1",
  },
};

for (const [way, { fix, path }] of Object.entries(AROUND))
  for (const lockedAt of ["1.2.0", "1.2.1"])
    test(`an excluded version leaves the path of a lock at ${lockedAt}, by ${way}`, async () => {
      const { update, publish, paths, lock, text } = project(line("widgets", ["1.1.0"]));
      await update("widgets");
      publish(line("widgets", ["1.1.0", "1.2.0"]));
      await update();
      publish(fix);
      if (lockedAt === "1.2.1") await update();
      assert.match((await update("widgets@!=1.2.0")).stderr, /leaves out 1\.2\.0, and is now 1\.1\.0 -> /);
      assert.deepEqual(paths(), [`widgets 1.1.0 ${path}`]);
      const { bundles, backFrom } = lock().packages.widgets;
      const marked = bundles.filter((pin: Pin) => skippedBy(pin).includes("widgets.v1.2.0"));
      assert.deepEqual([marked.map(({ version }: Pin) => version), backFrom, lock().format], [["1.2.1"], undefined, 2]);
      const written = text();
      await update();
      assert.equal(text(), written);
    });

test("an excluded chart leaves the path, and the stop of its minor version goes to the release before it", async (t) => {
  const charts = (...versions: string[]) => versions.map((version) => ({ name: "shop", version }));
  const repository = await startChartRepository(charts("1.1.0"));
  t.after(repository.stop);
  const { update, paths } = project([{}]);
  const move = (word: string) => update(word, "--helm-repository", repository.url, "--upgrade-through", "minors");
  await move("shop");
  await repository.publish(charts("1.1.0", "1.2.0"));
  await move("shop");
  await repository.publish(charts("1.1.0", "1.2.0", "1.2.1"));
  await move("shop@!=1.2.0");
  assert.deepEqual(paths(), ["shop 1.1.0 1.2.1"]);
  await repository.publish(charts("1.1.0", "1.2.0", "1.2.1", "1.3.0", "1.3.1", "1.4.0"));
  await move("shop");
  await move("shop@!=1.3.1");
  assert.deepEqual(paths(), ["shop 1.1.0 1.2.1 1.3.0 1.4.0"]);
});

test("exclusions add to the stored range, and an excluded chart gives way to another patch without a flag", async (t) => {
  const versions = ["1.0.0", "1.1.0", "1.1.1", "1.2.0", "1.3.0", "1.3.1", "2.0.0"];
  const repository = await startChartRepository(versions.map((version) => ({ name: "pipe", version })));
  t.after(repository.stop);
  const { update, paths, lock } = project([{}]);
  const move = async (range: string, ...flags: string[]) => {
    await update(`pipe@${range}`, "--helm-repository", repository.url, ...flags);
    return [lock().packages.pipe.range, ...paths()];
  };
  await move("1.0.0");
  assert.deepEqual(await move("^1", "--upgrade-through", "minors"), ["^1", "pipe 1.0.0 1.1.1 1.2.0 1.3.1"]);
  assert.deepEqual(await move("!=1.1.1"), ["^1, !=1.1.1", "pipe 1.0.0 1.1.0 1.2.0 1.3.1"]);
  assert.deepEqual(await move("!=1.3.1"), ["^1, !=1.1.1, !=1.3.1", "pipe 1.0.0 1.1.0 1.2.0 1.3.0"]);
  assert.deepEqual(await move("!=1.2.0"), ["^1, !=1.1.1, !=1.3.1, !=1.2.0", "pipe 1.0.0 1.1.0 1.3.0"]);
  assert.deepEqual(await move("~1.1 || ~1.3.0, != 1.3.1"), ["~1.1 || ~1.3.0, != 1.3.1", "pipe 1.0.0 1.1.0 1.3.0"]);
  assert.deepEqual(await move("!=1.3.1 !=1.1.1"), [
    "~1.1, !=1.3.1, !=1.1.1 || ~1.3.0, != 1.3.1, !=1.1.1",
    "pipe 1.0.0 1.1.0 1.3.0",
  ]);
  assert.deepEqual(await move("latest"), [undefined, "pipe 1.0.0 1.1.0 1.3.0 2.0.0"]);
});

test("a version that its publisher withdrew is left by the edges of the one before", async () => {
  const { update, publish, paths, catalog } = project(line("widgets", ["1.1.0"]));
  await update("widgets");
  publish(line("widgets", ["1.1.0", "1.2.0"]));
  await update();
  rmSync(join(catalog, "widgets"), { recursive: true });
  publish(line("widgets", ["1.1.0", "1.2.1"]));
  assert.match((await update("widgets@!=1.2.0")).stderr, /No upgrade edge leads from widgets 1\.2\.0 to the lock's/);
  assert.deepEqual(paths(), ["widgets 1.1.0 1.2.1"]);
});

test("with no way around an excluded version, update says so, and never adds it as a hop", async () => {
  const { update, cli, publish, paths } = project(line("widgets", ["1.1.0"]));
  await update("widgets");
  publish(line("widgets", ["1.1.0", "1.2.0", "1.2.1"]));
  await update();
  const { status, stderr } = await cli("update", "widgets@!=1.2.0");
  assert.match(stderr, /no upgrade path from widgets 1\.1\.0 to 1\.2\.1 around .* update widgets@1\.1\.0 /);
  assert.deepEqual([status, paths()], [1, ["widgets 1.1.0 1.2.0 1.2.1"]]);
  await update("widgets@1.1.0");
  assert.match((await update("widgets@^1, !=1.2.0")).stderr, /leads through an excluded version, such as 1\.2\.0/);
  assert.deepEqual(paths(), ["widgets 1.1.0"]);
  await update("widgets@>=1.2.1");
  assert.deepEqual(paths(), ["widgets 1.1.0 1.2.0 1.2.1"], "only != bars a hop");
});

test("a dependency is held by its dependents, stays when unneeded, and leaves on request", async () => {
  const first = { package: "app", dependencies: needs("db", "<2.0.0") };
  const { update, cli, publish, paths } = project([first, ...line("db", ["1.0.0", "2.0.0"])]);
  await update("app");
  await update("db");
  assert.deepEqual((await cli("outdated", "--json")).json().db.wanted, "1.0.0");
  assert.match((await cli("update", "--remove", "db")).stderr, /db can't be removed, as app 1\.0\.0 needs db/);
  publish([{ package: "app", version: "2.0.0", replaces: "1.0.0" }]);
  assert.match((await update("app")).stderr, /note: Nothing in .* needs db any more.* \[lock-has-unused-packages\]/);
  assert.deepEqual(paths(), ["app 1.0.0 2.0.0", "db 1.0.0"]);
  assert.equal((await update("--remove", "db")).stdout, "remove db 1.0.0\n");
  await update("app@1.0.0", "--remove", "app", "--provided", "db");
  assert.deepEqual(paths(), ["app 1.0.0"]);
});

test("packages that need each other move together", async () => {
  const pair = (...versions: string[]) => [
    ...line("a", versions, (version) => ({ dependencies: needs("b", version) })),
    ...line("b", versions, (version) => ({ dependencies: needs("a", version) })),
  ];
  const { update, publish, paths } = project(pair("1.0.0"));
  await update("a");
  publish(pair("1.0.0", "2.0.0"));
  await update();
  assert.deepEqual(paths(), ["a 1.0.0 2.0.0", "b 1.0.0 2.0.0"]);
});

test("a version that left the catalog is still upgraded from, and an edited folder is pinned again", async () => {
  const { update, catalog, publish, paths, lock } = project([{}]);
  await update("widgets");
  const { digest } = lock().packages.widgets.bundles[0];
  publish([{ crds: [crd()] }]);
  assert.equal((await update()).stdout, "update widgets 1.0.0 (channel stable)\n");
  assert.notEqual(lock().packages.widgets.bundles[0].digest, digest);
  rmSync(join(catalog, "widgets"), { recursive: true });
  publish([{ version: "2.0.0", skipRange: "<2.0.0" }]);
  await update();
  assert.deepEqual(paths(), ["widgets 1.0.0 2.0.0"]);
});

test("no byte changes where there is nothing to do or the update fails; a link and the mode stay", async () => {
  const { update, cli, root, file, catalog, publish, text, lock, paths } = project([{}]);
  await update("widgets");
  const saved = `\uFEFF${JSON.stringify(lock(), null, "\t").replaceAll("\n", "\r\n")}`;
  const real = join(root, "real.json");
  writeFileSync(real, saved);
  chmodSync(real, 0o640);
  rmSync(file);
  symlinkSync(real, file);
  await update();
  await update("widgets");
  publish([{ version: "1.1.0", replaces: "1.0.0" }]);
  assert.equal((await cli("update", "widgets", "absent")).status, 1);
  assert.equal(text(), saved);
  await update("--catalog", catalog);
  assert.deepEqual(paths(), ["widgets 1.0.0 1.1.0"]);
  assert.deepEqual([lstatSync(file).isSymbolicLink(), statSync(real).mode & 0o777], [true, 0o640]);
  assert.deepEqual(readdirSync(root).sort(), ["olm.lock.json", "packages", "real.json"]);
});

test("bad input is named, and the file is left as it is", async () => {
  const { cli, root, file, catalog, text } = project([{}]);
  const fails = async (result: ReturnType<typeof cli>, status: number, cause: RegExp) => {
    assert.match((await result).stderr, cause);
    assert.equal((await result).status, status);
  };
  await fails(cli("update"), 1, /There is no file .* name the packages/);
  await fails(cli("outdated"), 1, /--lock can't be read/);
  await fails(cli("update", "widgets@"), 2, /Write a range/);
  await fails(cli("update", "widgets@one"), 2, /one/);
  await fails(cli("update", "widgets@1", "widgets@2"), 2, /named twice/);
  await fails(cli("update", "--channel", "fast"), 2, /--channel applies to one package/);
  await fails(terminalWith(catalog)("update", "widgets"), 2, /--lock <file>/);
  await fails(terminalWith(catalog)("update", "widgets", "--lock", join(root, "no/lock")), 1, /can't be written/);
  for (const [content, cause] of [
    ["<<<<<<< HEAD\n{}", /olm\.lock\.json: lock isn't JSON/],
    ['{\n"format": 1,\n}', /isn't JSON: .*line 3/],
    ['{"name":"app","lockfileVersion":3}', /olm\.lock\.json: /],
    ['{"format":99,"packages":{}}', /format 99.*Upgrade pulumi-olm/],
    ['{"format":1,"packages":{"db":{"bundles":[]}}}', /no bundle of db.*--remove db/],
  ] as const) {
    writeFileSync(file, content);
    await fails(cli("update", "widgets"), 1, cause);
    assert.equal(text(), content);
  }
  assert.equal((await cli("update", "widgets", "--remove", "db")).status, 0);
  await fails(cli("outdated", "wigdets"), 1, /has no wigdets\. Did you mean "widgets"/);
  await fails(cli("update", "--remove", "db"), 1, /has no db/);
});

test("a lock is never moved by a catalog that nobody named", async (t) => {
  const { update, file } = project([{}]);
  await update("widgets");
  // Should the check ever fail, the default catalog is looked for on this server.
  const { host, stop } = await serve((_request, response) => response.writeHead(404).end());
  t.after(stop);
  const { status, stderr } = await terminalWith("")("outdated", "--lock", file, "--registry-mirror", `quay.io=${host}`);
  assert.equal(status, 2);
  assert.match(stderr, /Name the lock's catalogs with --catalog/);
});

test("what came from the bundle option needs no catalog, and stays as it is beside any", async () => {
  const { root, file, catalog, update, cli, publish, paths, text } = project([{ package: "db" }]);
  const manifests = join(root, "install.yaml");
  writeFileSync(manifests, JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "aa" } }));
  const own = writePackages(join(root, "own"), [{ package: "bb" }]);
  const chart = join(root, "chart");
  mkdirSync(chart);
  writeFileSync(join(chart, "Chart.yaml"), "{ apiVersion: v2, name: cc, version: 1.0.0 }");
  const entryOf = async (name: string, source: BundleSource) => {
    const loaded = await fetchBundle({ package: name, options: {}, catalogs: [] }, source);
    return { [name]: { bundles: [pinOf(releaseOf(loaded, source))] } };
  };
  const outcome = async (terminal: typeof cli, ...args: string[]) => {
    const { status, stdout, stderr } = await terminal(...args, "--lock", file);
    return [status, stdout, stderr.replace(/.* stays as it is\.\n/, "")];
  };
  const aa = await entryOf("aa", { manifests, version: "1.0.0" });
  const bb = await entryOf("bb", { directory: join(own, "bb", "1.0.0") });
  publish([...line("aa", ["1.0.0", "2.0.0"]), ...line("cc", ["1.0.0", "2.0.0"])]);
  for (const packages of [await entryOf("cc", { chart }), { ...aa, ...bb }]) {
    writeFileSync(file, lockText(packages));
    for (const terminal of [terminalWith(""), terminalWith(catalog)])
      for (const args of [["outdated"], ["update"], ["update", ...Object.keys(packages)]])
        assert.deepEqual(await outcome(terminal, ...args), [0, "", ""], args.join(" "));
    assert.equal(text(), lockText(packages));
  }
  const alone = (...args: string[]) => terminalWith("")(...args, "--lock", file);
  assert.match((await alone("show", "aa")).stdout, /^aa 1\.0\.0/);
  assert.equal(
    (await alone("update", "--pin-images", "--skip-image", "example.com")).stdout,
    "update aa 1.0.0\nupdate bb 1.0.0\n",
  );
  assert.match((await alone("update", "db")).stderr, /Name the lock's catalogs/);
  assert.match((await cli("update", "aa@2")).stderr, /takes no range or channel.* update aa --remove aa /);
  await update("aa", "--remove", "aa", "--skip-image", "example.com");
  assert.deepEqual(paths(), ["aa 2.0.0", "bb 1.0.0"]);
});

test("update gives advice that it can follow itself", async () => {
  const { update, cli, publish, paths, catalog } = project([
    {},
    { package: "app", dependencies: needs("db", "1.0.0") },
  ]);
  await update("widgets");
  publish([{ version: "2.0.0", channels: ["next"], defaultChannel: "stable" }]);
  const advice = async (...args: string[]) => (await cli("update", ...args)).stderr;
  // It has no default catalog, so each command must bring all that it needs.
  const follow = (stderr: string) => {
    const words = /`pulumi-olm (.*?)`/.exec(stderr)![1]!.split(" ");
    return terminalWith("")(...words.map((word) => word.replace(/^'|'$/g, "")));
  };
  const toChannel = await follow(await advice("widgets@>=2", "--catalog", catalog));
  assert.match(toChannel.stderr, /run `pulumi-olm update widgets@2\.0\.0 --channel next --remove widgets --lock /);
  assert.equal((await follow(toChannel.stderr)).status, 0);
  publish([{ version: "2.1.0", replaces: "2.0.0", channels: ["next"], defaultChannel: "stable" }]);
  assert.equal((await follow(await advice("--catalog", catalog))).status, 0);
  assert.match((await follow(await advice("unheard-of", "--catalog", catalog))).stdout, /widgets/);
  const missing = await advice("app");
  assert.match(missing, /give --provided db\./);
  assert.doesNotMatch(missing, /force|dependsOn/);
  await update("app", "--provided", "db");
  assert.deepEqual(paths(), ["app 1.0.0", "widgets 2.0.0 2.1.0"]);
});

test("a stored range that excludes a whole channel is named as the cause", async () => {
  const { update, cli, publish, paths } = project([{}]);
  await update("widgets@<2");
  publish([{ version: "2.0.0", skipRange: "<2.0.0", channels: ["next"], defaultChannel: "stable" }]);
  const { status, stderr } = await cli("update", "widgets", "--channel", "next");
  assert.equal(status, 1);
  assert.match(
    stderr,
    /range for widgets, <2, excludes every version of channel "next".* update widgets@latest --channel next /,
  );
  await update("widgets@latest", "--channel", "next");
  assert.deepEqual(paths(), ["widgets 1.0.0 2.0.0"]);
});

test("a suggested command keeps the order of catalogs, and no login", () => {
  const args = ["--url", "https://me:pw@a.test/all", "-c", "my catalog", "--context", "prod", "--json"];
  const given = parseFlags(args, [...SHARED_FLAGS, "context"]);
  assert.equal(commandLine(given, "search"), "pulumi-olm search --url <url> --catalog 'my catalog'");
  assert.equal(commandLine(given, "history", "db"), "pulumi-olm history db --context prod");
});

test("a suggested command keeps --config, but none of its values", () => {
  const given = parseFlags(["--config", "a=@a.yaml", "--config", 'b={"token":"hunter2"}'], ["config"]);
  assert.equal(commandLine(given, "update"), "pulumi-olm update --config a=@a.yaml --config b=<json>");
});

test("outdated fails where no catalog lists a package that it is asked about", async () => {
  const { update, cli, root } = project([{}, { package: "db" }]);
  await update("widgets", "db");
  const other = writePackages(join(root, "other"), [{ package: "db" }]);
  const { status, stderr } = await cli("outdated", "--catalog", other);
  assert.equal(status, 1);
  assert.match(stderr, /No catalog lists widgets, so/);
  assert.equal((await cli("outdated", "db", "--catalog", other)).status, 0);
});

test("a channel that is gone is named, with those that exist", async () => {
  const { update, cli, publish, catalog } = project([{ channels: ["old"] }]);
  await update("widgets");
  rmSync(join(catalog, "widgets"), { recursive: true });
  publish(line("widgets", ["1.0.0", "1.1.0"], () => ({ channels: ["fast", "stable"], defaultChannel: "stable" })));
  const gone =
    /Channel "old" of widgets is gone .* default channel "stable" .* update widgets --channel fast --lock .*, or the same with --channel stable\. \[channel-removed\]/;
  assert.match((await cli("outdated")).stderr, gone);
  assert.match((await update()).stderr, gone);
  assert.doesNotMatch((await update()).stderr, /gone/);
});

test("types, render, images and show take the locked version, with no catalog", async () => {
  const { update, cli, publish, file } = project([
    ...app("1.0.0"),
    { package: "db", crds: [crd()] },
    { package: "other" },
  ]);
  await update("app", "other");
  publish([...app("1.0.0", "2.0.0"), ...line("db", ["1.0.0", "2.0.0"])]);
  const alone = async (...args: string[]) => (await terminalWith("")(...args, "--lock", file)).stdout;
  assert.match(await alone("types", "db"), /db 1\.0\.0[^]*Widget/);
  assert.match(await alone("render", "app"), /image: example\.com\/app:v1\.0\.0/);
  assert.equal(await alone("images", "app"), "example.com/app:v1.0.0\nexample.com/db:v1.0.0\n");
  assert.equal(await alone("images"), "example.com/app:v1.0.0\nexample.com/db:v1.0.0\nexample.com/other:v1.0.0\n");
  assert.equal((await cli("show", "app", "--json")).json().version, "1.0.0");
  const { catalog, defaultChannel, channels, graph, snippet, ...ofBundle } = (
    await cli("show", "app", "--json")
  ).json();
  assert.ok(catalog && defaultChannel && channels && graph && snippet);
  assert.deepEqual(JSON.parse(await alone("show", "app", "--json")), ofBundle);
  assert.match(await alone("show", "app"), /^app 1\.0\.0\n +Channel: +stable\n[^]*Dependencies\n +db /);
  assert.match(
    (await terminalWith("")("show", "app", "--graph", "text", "--lock", file)).stderr,
    /Name the lock's catalogs/,
  );
  assert.match((await cli("render", "ap")).stderr, /has no ap\. Did you mean "app"/);
  assert.equal((await cli("render", "app", "--version", "2")).status, 2);
});
