import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import ts from "typescript";
import { checkout } from "../../sandbox/checkout.js";
import { typeErrors } from "../support/type-check.js";

const PAGES = ["README.md", "examples/README.md", ...readdirSync(join(checkout, "docs")).map((name) => `docs/${name}`)];
const FENCE = /^ *```(\w*)\n([^]*?)^ *```$/gm;

const read = (path: string) => readFileSync(join(checkout, path), "utf8");
const proseOf = (page: string) => read(page).replace(FENCE, "");

/** What a block may use without declaring it, and the files that blocks import. */
const SURROUNDINGS = {
  "docs/globals.d.ts": `
    import * as fileSystem from "node:fs";
    import * as sdk from "@pulumi/pulumi";
    import * as library from "pulumi-olm";
    declare global {
      export import fs = fileSystem;
      export import pulumi = sdk;
      export import olm = library;
      const hub: library.Catalog;
    }`,
  "docs/index.ts": "export {};",
  "docs/ledger.ts":
    'export interface Ledger { kind: "Ledger"; metadata: { name: string; namespace?: string }; spec: { size: number } }',
};

test("every TypeScript block compiles against the published declarations", () => {
  const blocks = PAGES.flatMap((page) =>
    [...read(page).matchAll(FENCE)]
      .filter(([, language]) => language === "ts" || language === "typescript")
      .map(([, , code], index) => [`${page}.${index + 1}.ts`, code]),
  );
  assert.ok(blocks.length > 10);
  const wrong = { "docs/wrong.ts": 'new olm.Extension("a", { catalog: hub });' };
  const errors = typeErrors(
    { ...SURROUNDINGS, ...Object.fromEntries(blocks), ...wrong },
    {
      module: ts.ModuleKind.Preserve,
      moduleDetection: ts.ModuleDetectionKind.Force,
      target: ts.ScriptTarget.ES2022,
      noUnusedLocals: false,
      types: ["node"],
      typeRoots: [join(checkout, "node_modules/@types")],
      paths: { "pulumi-olm": [join(checkout, "api/index.d.ts")] },
    },
  );
  assert.deepEqual(errors.slice(0, -1), []);
  assert.match(errors.join(), /^docs\/wrong\.ts:1: .*'catalog' does not exist/);
});

/** As GitHub makes them: a repeated heading gets a number. */
function anchorsOf(page: string) {
  const prose = proseOf(page);
  const slugs = [...prose.matchAll(/^#+ (.*)/gm)].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
  const numbered = slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
  return [...numbered, ...[...prose.matchAll(/<a id="([^"]+)"/g)].map(([, id]) => id)];
}

function linksOf(page: string) {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

test("every link leads to a file, and to its anchor", () => {
  const anchors = new Map(PAGES.map((page) => [page, anchorsOf(page)]));
  const broken = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    linksOf(page)
      .filter(({ target, anchor }) =>
        anchor ? !anchors.get(target)?.includes(anchor) : !existsSync(join(checkout, target)),
      )
      .map(({ target, anchor = "" }) => `${page}: ${target}#${anchor}`),
  );
  assert.deepEqual(broken, []);
});

test("the README links every page", () => {
  const linked = ["README.md", ...linksOf("README.md").map(({ target }) => target)];
  assert.deepEqual(
    PAGES.filter((page) => !linked.includes(page)),
    [],
  );
});

test("the installed package has every file that its manual links", () => {
  const shipped = [...JSON.parse(read("package.json")).files, "README.md", "LICENSE", "package.json"];
  const missing = [...PAGES, "CHANGELOG.md"]
    .flatMap(linksOf)
    .filter(({ target }) => !shipped.some((path) => target === path || target.startsWith(`${path}/`)));
  assert.deepEqual(missing, []);
});

test("the manual has at most 25,000 words", () => {
  const text = PAGES.filter((page) => page !== "examples/README.md")
    .map(read)
    .join("\n");
  const words = text.match(/\S+/g)?.length ?? 0;
  assert.ok(words <= 25_000, `It has ${words}.`);
});
