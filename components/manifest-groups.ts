import { allFinished } from "../provider/common/async.js";
import { messageOf, OlmError } from "../provider/common/errors.js";
import { UNKNOWN } from "../provider/common/unknown.js";
import type { Declarations, ExtensionDeclaration } from "../provider/manifests/model.js";
import { groupOptions, liveGroup, type OperatorGroup } from "../provider/manifests/olm-v0.js";
import { listIfServed } from "../provider/observe/olm.js";
import { saysWhatToWatch } from "../provider/plan/joins.js";
import { withDefaults, type ProgramOptions } from "./member-options.js";
import type { Target } from "./target.js";

async function groupIn(namespace: string, at: string, { cluster, connection }: Target): Promise<OperatorGroup> {
  // With no cluster to ask, nothing is written either.
  if (!cluster || namespace === UNKNOWN) return { targets: cluster || connection === UNKNOWN ? [UNKNOWN] : [] };
  const query = { kind: "OperatorGroup", namespace };
  const found = await listIfServed(cluster, "operators.coreos.com", query).catch((error: unknown) => {
    throw new OlmError(
      `${at}: the files have no OperatorGroup in ${namespace}, and the cluster's can't be read. Add it to the files. ${messageOf(error)}`,
    );
  });
  return liveGroup(found, namespace, at);
}

/** A Subscription with no OperatorGroup in the files gets the cluster's, unless the program says what it watches. */
export async function withClusterGroups(
  declarations: Declarations,
  { defaults, extensions }: ProgramOptions,
  target: Target,
): Promise<Declarations> {
  const grouped = async (extension: ExtensionDeclaration): Promise<ExtensionDeclaration> => {
    const { package: name, options, lacksGroupAt, lacksNamespaceAt } = extension;
    const own = extensions[name] ?? {};
    const { namespace, version } = withDefaults(defaults, options, own);
    if (version === UNKNOWN && namespace === undefined) return extension;
    if (lacksNamespaceAt && namespace === undefined)
      throw new OlmError(
        `${lacksNamespaceAt}: ${name} has no namespace. Set metadata.namespace, or \`namespace\` in defaults.`,
      );
    if (!lacksGroupAt || !namespace || saysWhatToWatch(defaults?.config) || saysWhatToWatch(own.config))
      return extension;
    const group = await groupIn(options.namespace ?? namespace, lacksGroupAt, target);
    return { ...extension, options: groupOptions(options, group) };
  };
  return { ...declarations, extensions: await allFinished(declarations.extensions.map(grouped)) };
}
