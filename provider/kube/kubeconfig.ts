import { existsSync } from "node:fs";
import { dirname, join, posix, resolve, win32 } from "node:path";
import { messageOf, OlmError } from "../common/errors.js";
import { thisHost, type Host } from "../common/host.js";
import { isObject, objectsAt, textAt, type JsonObject } from "../common/json.js";
import { readTextFile } from "../common/text.js";
import { parseYamlDocuments } from "../common/yaml.js";

/** The options of `@pulumi/kubernetes` that choose a cluster. Stored in Pulumi state, as a secret. */
export interface Connection {
  /** A path, or the file's content. Unset: `$KUBECONFIG`, else `~/.kube/config`, else the pod's service account. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly deleteUnreachable?: boolean;
}

/** A kubeconfig's `cluster` or `user`, with the folder that its relative paths start from. */
export interface Section {
  readonly fields: JsonObject;
  readonly folder: string;
}

export interface Endpoint {
  readonly server: URL;
  readonly cluster: Section;
  readonly user: Section;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

function parse(text: string, folder: string, label: string): Section {
  let fields: unknown;
  try {
    fields = parseYamlDocuments(text, label)[0] ?? {};
  } catch {
    // The parser's message would quote the text, credentials and all.
  }
  if (!isObject(fields)) {
    throw new OlmError(
      `${label} is neither a valid kubeconfig nor the path of one. Check it with \`kubectl config view\`.`,
    );
  }
  return { fields, folder };
}

/** A kubeconfig, or a file that one names. */
export function textOfFile(path: string, label: string): string {
  try {
    return readTextFile(path);
  } catch (error) {
    if (error instanceof OlmError) throw new OlmError(`${label} ${error.message}`);
    throw new OlmError(`${label} ${path} can't be read: ${messageOf(error)}. Check its path and permissions.`);
  }
}

function parseFile(path: string): Section {
  return parse(textOfFile(path, "The kubeconfig"), dirname(resolve(path)), `The kubeconfig ${path}`);
}

function expandHome(path: string, { home }: Host): string {
  return /^~[/\\]/.test(path) ? home + path.slice(1) : path;
}

/** The files that kubectl would read. On Windows it has three ideas of the home folder. */
export function ambientPaths(host: Host, exists: (path: string) => boolean = existsSync): string[] {
  const { KUBECONFIG, HOME, HOMEDRIVE, HOMEPATH, USERPROFILE } = host.env;
  const paths = host.platform === "win32" ? win32 : posix;
  if (KUBECONFIG)
    return KUBECONFIG.split(paths.delimiter)
      .map((path) => expandHome(path, host))
      .filter((path) => exists(path));
  const homes = paths === win32 ? [HOME, HOMEDRIVE && HOMEPATH && HOMEDRIVE + HOMEPATH, USERPROFILE] : [];
  return [...homes, host.home]
    .flatMap((home) => (home ? paths.join(home, ".kube", "config") : []))
    .filter((path) => exists(path))
    .slice(0, 1);
}

function filesOf({ kubeconfig }: Connection): Section[] {
  const host = thisHost();
  if (kubeconfig) {
    const path = expandHome(kubeconfig, host);
    return [existsSync(path) ? parseFile(path) : parse(kubeconfig, process.cwd(), "The provider's kubeconfig")];
  }
  // A k8s.Provider takes KUBECONFIG as its default, and so accepts content there: YAML's lines, or a JSON object.
  const { KUBECONFIG = "" } = host.env;
  if (/^\{|\n/.test(KUBECONFIG.trim())) return [parse(KUBECONFIG, process.cwd(), "KUBECONFIG")];
  return ambientPaths(host).map(parseFile);
}

/** As client-go merges files, the first to define a name wins. */
function named(files: readonly Section[], kind: "cluster" | "user" | "context", name?: string): Section | undefined {
  for (const { fields, folder } of files) {
    const entry = objectsAt(fields, `${kind}s`).find((item) => String(item.name) === name)?.[kind];
    if (isObject(entry)) return { fields: entry, folder };
  }
  return undefined;
}

function inCluster(): Endpoint | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port || !existsSync(join(SERVICE_ACCOUNT, "token"))) return undefined;
  return {
    server: new URL(`https://${host.includes(":") ? `[${host}]` : host}:${port}`),
    cluster: { fields: { "certificate-authority": "ca.crt" }, folder: SERVICE_ACCOUNT },
    user: { fields: { tokenFile: "token" }, folder: SERVICE_ACCOUNT },
  };
}

export function endpointOf(connection: Connection): Endpoint {
  const files = filesOf(connection);
  const contextName = connection.context || files.map(({ fields }) => textAt(fields, "current-context")).find(Boolean);
  const context = named(files, "context", contextName);
  if (contextName && !context) {
    const known = files.flatMap(({ fields }) => objectsAt(fields, "contexts").map(({ name }) => String(name)));
    throw new OlmError(
      `The kubeconfig has no context "${contextName}". Choose one of: ${known.join(", ") || "(none)"}.`,
    );
  }
  const clusterName = connection.cluster || textAt(context?.fields, "cluster");
  const cluster = named(files, "cluster", clusterName);
  const server = textAt(cluster?.fields, "server");
  if (cluster && server) {
    const user = named(files, "user", textAt(context?.fields, "user")) ?? { fields: {}, folder: cluster.folder };
    const url = URL.parse(server.includes("://") ? server : `https://${server}`);
    if (url) return { server: url, cluster, user };
    throw new OlmError(
      `The server of the kubeconfig's cluster "${clusterName}" isn't a URL. Write it as https://host:port.`,
    );
  }
  const ambient = clusterName || connection.kubeconfig ? undefined : inCluster();
  if (ambient) return ambient;
  throw new OlmError(
    clusterName
      ? `The kubeconfig has no cluster "${clusterName}" with a server. Check it with \`kubectl config get-clusters\`.`
      : "No cluster is chosen. Pass a k8s.Provider, set `kubernetes:context`, or point KUBECONFIG at a kubeconfig with a current context.",
  );
}

/**
 * Leaves out a provider's kubeconfig that only repeats `$KUBECONFIG`, which differs from machine to machine.
 * It stays where the pod's own cluster would take its place, as the provider never goes there.
 */
export function withoutAmbientKubeconfig(connection: Connection): Connection {
  if (!connection.kubeconfig || connection.kubeconfig !== process.env.KUBECONFIG) return connection;
  const ambient = { ...connection, kubeconfig: undefined };
  try {
    return inCluster() && endpointOf(ambient).user.folder === SERVICE_ACCOUNT ? connection : ambient;
  } catch {
    // The first request reports what is wrong with it.
    return ambient;
  }
}

/** A PEM field that is given inline as `<name>-data` or as a path. */
export function pemOf({ fields, folder }: Section, name: string): string | undefined {
  const inline = textAt(fields, `${name}-data`);
  if (inline) return Buffer.from(inline, "base64").toString();
  const path = textAt(fields, name);
  return path ? textOfFile(resolve(folder, path), `The kubeconfig's ${name} file`) : undefined;
}
