// A stand-in for pulumi-language-nodejs, which a Pulumi CLI built from source lacks. It only launches programs and policy packs.
import * as grpc from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb.js";
import {
  GetRequiredPackagesResponse,
  RunPluginResponse,
  RunResponse,
  type RunPluginRequest,
  type RunRequest,
} from "@pulumi/pulumi/proto/language_pb.js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb.js";
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { messageOf } from "../../provider/common/errors.js";
import { dig, textAt } from "../../provider/common/json.js";
import { exitStatus } from "../processes.js";

/** The SDK's exit status for a failure that it has already shown. */
const ALREADY_REPORTED = 32;

function findRunner(folder: string, runner = "run"): string {
  try {
    return createRequire(join(folder, "index.js")).resolve(`@pulumi/pulumi/cmd/${runner}`);
  } catch {
    throw new Error(`@pulumi/pulumi isn't installed in ${folder}. Run npm install there.`);
  }
}

async function run(request: RunRequest): Promise<RunResponse> {
  const info = request.getInfo();
  const options = (info?.getOptions() as { toJavaScript(): unknown } | undefined)?.toJavaScript();
  const flags = {
    monitor: request.getMonitorAddress(),
    engine: process.argv.at(-1),
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info?.getRootDirectory(),
    stack: request.getStack(),
    pwd: request.getPwd(),
    parallel: request.getParallel(),
  };
  const args = [
    ...(textAt(options, "nodeargs")?.split(/\s+/).filter(Boolean) ?? []),
    findRunner(info?.getProgramDirectory() ?? request.getPwd()),
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    ...(request.getDryrun() ? ["--dry-run"] : []),
    info?.getEntryPoint() ?? ".",
    ...request.getArgsList(),
  ];
  const config = (request.getConfigMap() as { toArray(): [string, string][] }).toArray();
  const env = {
    ...process.env,
    PULUMI_NODEJS_TYPESCRIPT: String(dig(options, "typescript") !== false),
    PULUMI_NODEJS_TSCONFIG_PATH: textAt(options, "tsconfig"),
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(config)),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
  };
  const status = await exitStatus(spawn(process.execPath, args, { env, stdio: ["ignore", "inherit", "inherit"] }));
  if (status === 0 || status === ALREADY_REPORTED) return new RunResponse().setBail(status !== 0);
  throw new Error(`Program exited with non-zero exit code: ${status}`);
}

/** Pulumi reads the pack's port from its output, and cancels the call to stop it. */
function runPolicyPack(call: grpc.ServerWritableStream<RunPluginRequest, RunPluginResponse>): void {
  const cwd = call.request.getInfo()?.getProgramDirectory() ?? call.request.getPwd();
  const env = Object.fromEntries(
    call.request.getEnvList().map((entry) => entry.split(/=(.*)/s, 2) as [string, string]),
  );
  const pack = spawn(process.execPath, [findRunner(cwd, "run-policy-pack"), ...call.request.getArgsList(), cwd], {
    cwd,
    env,
  });
  pack.stdout.on("data", (chunk: Buffer) => call.write(new RunPluginResponse().setStdout(chunk)));
  pack.stderr.on("data", (chunk: Buffer) => call.write(new RunPluginResponse().setStderr(chunk)));
  pack.on("close", (status) => {
    call.write(new RunPluginResponse().setExitcode(status ?? 1));
    call.end();
  });
  call.on("cancelled", () => pack.kill());
}

function answer<Request>(handler: (request: Request) => unknown): grpc.handleUnaryCall<Request, unknown> {
  return (call, callback) => void Promise.resolve(handler(call.request)).then((response) => callback(null, response));
}

const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
server.addService(LanguageRuntimeService, {
  getPluginInfo: answer(() => new PluginInfo().setVersion("0.0.0")),
  getRequiredPackages: answer(() => new GetRequiredPackagesResponse()),
  runPlugin: runPolicyPack,
  run: answer((request: RunRequest) => run(request).catch((error) => new RunResponse().setError(messageOf(error)))),
});
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  process.stdout.write(`${port}\n`);
});
