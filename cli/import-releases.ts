// Helm doesn't record where a chart came from, or which of its values are secret.
import { objectsOfRelease, type DeployedRelease } from "../provider/chart/releases.js";
import { isObject, textAt } from "../provider/common/json.js";
import { countOf } from "../provider/common/plural.js";
import { isCrd } from "../provider/k8s/objects.js";
import { withDecodedData } from "../provider/model/generated.js";
import { Code, literal, wrapped } from "./snippet.js";
import { oneLine } from "./text.js";

const SECRET_KEY =
  /pass(word|wd|phrase)?$|secret|token|credential|licen[sc]e|(api|access|private|account|encryption|signing|auth)[-_]?(key|id)|^key$|dsn|webhook.?url|dockerconfig/i;
/** Such a key names a Secret, and holds none. */
const NAMING_KEY = /^existing|(name|ref|path|file|policy)$/i;
const SECRET_TEXT = /PRIVATE KEY-----|:\/\/[^/\s]*:[^/\s]*@|(password|secret|token)\w*["']?\s*[=:]/i;
/** Kubernetes' own fields, whose `key` is a label's. */
const SCHEDULING = /tolerations|affinity|selector|topologySpread|Ref$/i;

/** The releases that are operators, by their CRDs, or that `names` asks for. */
export function releasesToImport(releases: readonly DeployedRelease[], names: readonly string[]): DeployedRelease[] {
  return releases.filter((each) => {
    if (each.manifest === "") return false;
    return names.length > 0
      ? names.includes(each.chart) || names.includes(each.name)
      : each.shipsCrds || objectsOfRelease(each).some(isCrd);
  });
}

/** What a bare `import` says of the releases that it passes over. One that is taken over already has no manifest. */
export function skippedReleases(releases: readonly DeployedRelease[]): string | undefined {
  const imported = releasesToImport(releases, []);
  const skipped = releases.filter((each) => each.manifest !== "" && !imported.includes(each));
  const [first] = skipped;
  return (
    first &&
    `Skipped ${countOf(skipped.length, "Helm release")} without CRDs. To get one, name it, as in \`pulumi-olm import ${first.name}\`.`
  );
}

/** The values, with a read of the stack's config in place of each that may be secret, and those keys. */
function valuesOf(release: DeployedRelease): { values: unknown; keys: string[] } {
  const inSecrets = objectsOfRelease(release)
    .filter(({ kind }) => kind === "Secret")
    .flatMap((secret) => Object.values(withDecodedData(secret).stringData ?? {}).map(String))
    .join("\n");
  const keys: string[] = [];
  const isSecret = (text: string, path: readonly string[], name = ""): boolean => {
    const key = path.at(-1) ?? "";
    const isNamedSo = [...path, key === "value" ? name : ""].some((each) => SECRET_KEY.test(each));
    const isPlain = NAMING_KEY.test(key) || path.some((each) => SCHEDULING.test(each));
    return text !== "" && (inSecrets.includes(text) || SECRET_TEXT.test(text) || (isNamedSo && !isPlain));
  };
  const visit = (value: unknown, path: readonly string[], name?: string): unknown => {
    if (Array.isArray(value)) return value.map((item, at) => visit(item, [...path, String(at)]));
    if (isObject(value))
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [key, visit(item, [...path, key], textAt(value, "name"))]),
      );
    const isPin = typeof value === "number" && /pass(word)?$/i.test(path.at(-1) ?? "");
    if (!isPin && (typeof value !== "string" || !isSecret(value, path, name))) return value;
    keys.push([release.chart, ...path].join("-").replace(/[^\w-]/g, "_"));
    return new Code(`config.${isPin ? "requireSecretNumber" : "requireSecret"}(${literal(keys.at(-1))})`);
  };
  return { values: visit(release.values, []), keys };
}

/** The statements that take one release over. `options` is the text of the resources' last argument. */
export function releaseParagraph(release: DeployedRelease, options: string): string[] {
  const { chart, name, namespace, version } = release;
  const { values, keys } = valuesOf(release);
  const repository = `${chart}-repository`;
  const source = { helmRepository: new Code(`config.require(${literal(repository)})`) };
  const args = {
    catalogs: [new Code(`new olm.Catalog(${literal(chart)}, ${literal(source)}${options})`)],
    version,
    namespace,
    releaseName: name,
    adopt: true,
    config: Object.keys(release.values).length > 0 ? values : undefined,
  };
  return [
    ...[
      `// Helm release ${release.id}. \`helm get values\` shows what it was given.`,
      `// pulumi config set ${repository.replace(/[^\w.-]/g, "_")} <the URL of its chart's repository>`,
      ...keys.map((key) => `// pulumi config set --secret ${key}`),
    ].map((line) => oneLine(line)),
    `new olm.Extension(${literal(chart)}, ${wrapped(args, Infinity)}${options});`,
  ];
}
