import { OlmError } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import { didYouMean } from "../provider/common/suggest.js";
import { versionText } from "../provider/resolve/index.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { lockPathOf, readLock } from "./lock-file.js";
import { resolveUpdate } from "./lock-update.js";
import { LockedBundles } from "./locked-bundles.js";
import { columns, oneLine } from "./text.js";

interface Row {
  readonly installed: string;
  /** Where `update` would take it. */
  readonly wanted: string;
  /** The head of its channel. */
  readonly latest?: string;
  readonly channel?: string;
  readonly range?: string;
}

function tableOf(rows: readonly (readonly [string, Row])[]): string {
  const cells = rows.map(([name, { installed, wanted, latest, channel, range }]) =>
    [name, installed, wanted, latest, channel, range].map((cell) => oneLine(cell ?? "")),
  );
  return columns([["PACKAGE", "INSTALLED", "WANTED", "LATEST", "CHANNEL", "RANGE"], ...cells]).join("\n");
}

export async function outdated(invocation: Invocation): Promise<Answer> {
  const { words } = invocation;
  const path = lockPathOf(invocation);
  const packages = readLock(path);
  const names = Object.keys(packages);
  const unknown = words.filter((word) => !names.includes(word));
  if (unknown.length > 0)
    throw new OlmError(unknown.map((word) => `${path} has no ${word}.${didYouMean(word, names)}`));
  const bundles = await LockedBundles.open(invocation, names);
  const current = await bundles.current(packages);
  const chartApis = await bundles.chartApis(packages);
  const { members } = resolveUpdate({ current, catalogs: bundles.catalogs, provided: bundles.provided(), chartApis });
  const shown = members.filter((member) => words.length === 0 || words.includes(member.package));
  invocation.show(shown.flatMap(({ findings }) => findings).filter(({ severity }) => severity !== "info"));
  const rows = shown
    .flatMap(({ package: name, path: hops, latestVersion, channel }): [string, Row][] => {
      const { bundle, locked } = current.find((each) => each.bundle.package === name) ?? {};
      if (!bundle || (hops.length === 0 && (latestVersion ?? bundle.version) === bundle.version)) return [];
      const [installed, wanted] = [versionText(bundle), versionText(hops.at(-1) ?? bundle)];
      return [[name, { installed, wanted, latest: latestVersion, channel, range: locked?.range }]];
    })
    .sort(([a], [b]) => compareText(a, b));
  if (rows.length === 0) return { data: {}, text: () => "" };
  return { data: Object.fromEntries(rows), text: () => tableOf(rows), status: Exit.failed };
}
