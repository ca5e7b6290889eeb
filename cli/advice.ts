import type { Advice } from "../provider/resolve/advice.js";
import { listOf } from "../provider/resolve/words.js";

function channelFlags(names: readonly string[]): string {
  return listOf(
    names.map((name) => `--channel ${name}`),
    "or",
    20,
  );
}

/** For the commands that look into a package, none of which can waive a check. */
export const LOOKUP_ADVICE: Advice = {
  channel: (names) => `give ${channelFlags(names)}`,
  provided: () => "give --no-dependencies",
  force: () => undefined,
};

/** For `update` and `outdated`. A lock that starts afresh has no hops, so each cluster judges the jump for itself. */
export const LOCK_ADVICE: Advice = {
  channel: (names) => `run \`pulumi-olm update\` for that package with ${channelFlags(names)}`,
  provided: (names) => `give ${names.map((name) => `--provided ${name}`).join(" ")}`,
  force: (check, { package: name, version }) =>
    check === "upgradeEdges"
      ? `run \`pulumi-olm update ${name}@${version} --remove ${name}\`. A cluster then needs \`force\` in its program`
      : undefined,
};
