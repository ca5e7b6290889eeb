import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { OlmError } from "../common/errors.js";
import { dig, isObject, objectsAt, textAt, textsAt, type JsonObject } from "../common/json.js";
import { printable } from "../common/printable.js";
import { runProgram } from "../common/subprocess.js";
import { pemOf, textOfFile, type Endpoint } from "./kubeconfig.js";

export interface Credentials {
  readonly authorization?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In ms since the epoch. */
  readonly expires?: number;
}

const TOKEN_FILE_LIFETIME = 60_000;
const PLUGIN_TIMEOUT = 300_000;

function execInfo({ server, cluster }: Endpoint, exec: JsonObject): string {
  const ca = pemOf(cluster, "certificate-authority");
  const details = {
    server: textAt(cluster.fields, "server") ?? server.href,
    "tls-server-name": cluster.fields["tls-server-name"],
    "insecure-skip-tls-verify": cluster.fields["insecure-skip-tls-verify"],
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster.fields["proxy-url"],
    config: objectsAt(cluster.fields, "extensions").find(({ name }) => name === "client.authentication.k8s.io/exec")
      ?.extension,
  };
  const spec = { interactive: false, cluster: exec.provideClusterInfo === true ? details : undefined };
  return JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
}

/** A plugin may ask for a login and wait. Pulumi shows what its programs and providers write here, but only whole lines. */
function relay(text: string): void {
  const lines = printable(stripVTControlCharacters(text)).trimEnd();
  if (lines) process.stderr.write(`${lines}\n`);
}

async function runPlugin(endpoint: Endpoint, exec: JsonObject): Promise<string> {
  const command = String(exec.command);
  const path = /[/\\]/.test(command) ? resolve(endpoint.user.folder, command) : command;
  const extra = Object.fromEntries(objectsAt(exec, "env").map(({ name, value }) => [String(name), String(value)]));
  const env = { ...process.env, ...extra, KUBERNETES_EXEC_INFO: execInfo(endpoint, exec) };
  const options = { env, timeoutMs: PLUGIN_TIMEOUT, onStderr: relay };
  const { stdout, stderr, failure, notFound } = await runProgram(path, textsAt(exec, "args"), options);
  if (failure === undefined) return stdout;
  const cause = notFound
    ? `is not installed. ${textAt(exec, "installHint") ?? "Put it on PATH."}`
    : `failed: ${stderr.trim() ? `${stderr.trim()} (${failure})` : failure}`;
  throw new OlmError(`The kubeconfig's credential plugin "${command}" ${cause}`);
}

async function fromPlugin(endpoint: Endpoint, exec: JsonObject): Promise<Credentials> {
  const output = await runPlugin(endpoint, exec);
  let status: unknown;
  try {
    status = dig(JSON.parse(output), "status");
  } catch {
    // Reported below, without the output.
  }
  const [token, cert, expiry] = ["token", "clientCertificateData", "expirationTimestamp"].map((key) =>
    textAt(status, key),
  );
  if (!token && !cert) {
    throw new OlmError(
      `The kubeconfig's credential plugin "${String(exec.command)}" printed no ExecCredential. Run it by hand to see why.`,
    );
  }
  return {
    authorization: token && `Bearer ${token}`,
    cert,
    key: textAt(status, "clientKeyData"),
    expires: expiry ? Date.parse(expiry) : undefined,
  };
}

export async function credentialsOf(endpoint: Endpoint): Promise<Credentials> {
  const { fields, folder } = endpoint.user;
  const pair = { cert: pemOf(endpoint.user, "client-certificate"), key: pemOf(endpoint.user, "client-key") };
  const tokenFile = textAt(fields, "tokenFile");
  if (tokenFile) {
    const token = textOfFile(resolve(folder, tokenFile), "The kubeconfig's tokenFile").trim();
    return { ...pair, authorization: `Bearer ${token}`, expires: Date.now() + TOKEN_FILE_LIFETIME };
  }
  const token = textAt(fields, "token") || textAt(fields, "auth-provider", "config", "id-token");
  if (token) return { ...pair, authorization: `Bearer ${token}` };
  const username = textAt(fields, "username");
  if (username) {
    return {
      ...pair,
      authorization: `Basic ${Buffer.from(`${username}:${textAt(fields, "password") ?? ""}`).toString("base64")}`,
    };
  }
  return isObject(fields.exec) && !pair.cert ? fromPlugin(endpoint, fields.exec) : pair;
}
