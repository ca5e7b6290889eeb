import { compareText } from "../provider/common/json.js";
import { someOf } from "../provider/common/plural.js";
import { blocker } from "../provider/model/findings.js";
import { compareVersions } from "../provider/model/versions.js";
import { usablePackage } from "../provider/resolve/candidate.js";
import { channelOrder } from "../provider/resolve/graph.js";
import { versionText } from "../provider/resolve/index.js";
import type { RankedCatalog, ResolvedPackage } from "../provider/resolve/model.js";
import { lockAdvice } from "./advice.js";
import { Exit, type Answer, type Invocation } from "./command.js";
import { lockPathOf, readLock, requireLocked } from "./lock-file.js";
import { resolveUpdate } from "./lock-update.js";
import { LockedBundles } from "./locked-bundles.js";
import { table } from "./text.js";

interface Row {
  readonly installed: string;
  /** Where `update` would take it. */
  readonly wanted: string;
  /** The head of its channel. */
  readonly latest?: string;
  readonly channel?: string;
  readonly range?: string;
  /** The other channels whose heads are ahead of this one's, with those heads. */
  readonly newerChannels?: Readonly<Record<string, string>>;
}

function newerChannels(
  member: ResolvedPackage,
  installed: string,
  catalogs: readonly RankedCatalog[],
): Row["newerChannels"] {
  const catalog = catalogs.find(({ name }) => name === member.catalog);
  const pkg = catalog && usablePackage(catalog, member.package);
  const ahead = (pkg?.channels ?? []).flatMap((channel) => {
    const [head] = pkg ? channelOrder(pkg, channel) : [];
    const isNewer =
      head && [installed, member.latestVersion ?? installed].every((version) => compareVersions(head, version) > 0);
    return isNewer && channel.name !== member.channel && channel.deprecation === undefined
      ? [[channel.name, versionText(head)] as const]
      : [];
  });
  return ahead.length > 0 ? Object.fromEntries(ahead) : undefined;
}

function tableOf(rows: readonly (readonly [string, Row])[]): string {
  const cells = rows.map(([name, { installed, wanted, latest, channel, range, newerChannels: newer = {} }]) => {
    const others = Object.entries(newer).map(([other, head]) => `${other} (${head})`);
    return [name, installed, wanted, latest, channel, range, someOf(others, 3)];
  });
  return table([["PACKAGE", "INSTALLED", "WANTED", "LATEST", "CHANNEL", "RANGE", "NEWER CHANNELS"], ...cells]).join(
    "\n",
  );
}

export async function outdated(invocation: Invocation): Promise<Answer> {
  const { words } = invocation;
  const path = lockPathOf(invocation);
  const packages = readLock(path);
  requireLocked(packages, words, path);
  const bundles = await LockedBundles.open(invocation, packages);
  const current = await bundles.current(packages);
  const chartApis = await bundles.chartApis(packages);
  const { members } = resolveUpdate({
    current,
    catalogs: bundles.catalogs,
    provided: bundles.provided(),
    chartApis,
    advice: lockAdvice(invocation),
  });
  const isAsked = (name: string): boolean => words.length === 0 || words.includes(name);
  const shown = members.filter((member) => isAsked(member.package));
  invocation.show(shown.flatMap(({ findings }) => findings).filter(({ severity }) => severity !== "info"));
  const rows = shown
    .flatMap((member): [string, Row][] => {
      const { package: name, path: hops, latestVersion, channel } = member;
      const { bundle, locked } = current.find((each) => each.bundle.package === name) ?? {};
      if (!bundle) return [];
      const [installed, wanted] = [versionText(bundle), versionText(hops.at(-1) ?? bundle)];
      const newer = newerChannels(member, installed, bundles.catalogs);
      if (hops.length === 0 && (latestVersion ?? bundle.version) === bundle.version && !newer) return [];
      const row = { installed, wanted, latest: latestVersion, channel, range: locked?.range, newerChannels: newer };
      return [[name, row]];
    })
    .sort(([a], [b]) => compareText(a, b));
  const unlisted = current
    .filter(({ isStandalone }) => !isStandalone)
    .map(({ bundle }) => bundle.package)
    .filter((name) => isAsked(name) && bundles.listed(name).length === 0);
  const problem = `No catalog lists ${unlisted.join(", ")}, so this can't tell what is outdated. Add the missing catalog, or name only the other packages.`;
  if (unlisted.length > 0) invocation.show([blocker("operation-failed", problem)]);
  const wouldMove = rows.some(([, { installed, wanted }]) => installed !== wanted);
  const status = unlisted.length > 0 ? Exit.failed : wouldMove ? Exit.found : Exit.ok;
  return { data: Object.fromEntries(rows), text: () => (rows.length > 0 ? tableOf(rows) : ""), status };
}
