import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Result } from "../../sandbox/processes.js";
import { linkPackages } from "../../sandbox/pulumi/project.js";
import type { TestSandbox } from "./sandbox.js";

export interface StackOptions {
  /** By default a new project each time. Give two stacks the same project and name to open one stack from two folders. */
  project?: string;
  name?: string;
  /** CommonJS by default. */
  language?: "javascript" | "esm" | "typescript";
  env?: NodeJS.ProcessEnv;
}

const QUICK_START = `--require ${JSON.stringify(join(__dirname, "quick-start.js"))}`;
const ENTRY_POINTS = { javascript: "index.js", esm: "index.js", typescript: "index.ts" };
const OPERATIONS = {
  preview: ["preview"],
  up: ["up", "--yes", "--skip-preview"],
  refresh: ["refresh", "--yes", "--skip-preview"],
  destroy: ["destroy", "--yes", "--skip-preview"],
};
type Operation = keyof typeof OPERATIONS;

/** A stack of a temporary Pulumi project, which gets `pulumi-olm` from this checkout. */
export class Stack {
  readonly folder: string;
  readonly project: string;
  readonly name: string;
  /** Added to the sandbox's environment. A test may change it between commands. */
  readonly env: NodeJS.ProcessEnv;
  private readonly language;

  /** Each operation, failing the test with Pulumi's output unless it succeeds. Resolves to the output. */
  readonly ok = this.expecting(true);
  /** The same, for an operation that must fail. */
  readonly fails = this.expecting(false);

  private constructor(
    private readonly sandbox: TestSandbox,
    options: StackOptions,
  ) {
    this.folder = sandbox.tempFolder("project");
    this.project = options.project ?? basename(this.folder).toLowerCase();
    this.name = options.name ?? "test";
    this.language = options.language ?? "javascript";
    // Reading extra certificates slows the start of each Node process, and the sandbox has no use for them.
    this.env = { NODE_EXTRA_CA_CERTS: undefined, NODE_OPTIONS: QUICK_START, GOGC: "400", ...options.env };
  }

  static async create(sandbox: TestSandbox, program = "", options: StackOptions = {}) {
    const stack = new Stack(await sandbox.start(), options);
    const runtime = { name: "nodejs", options: { typescript: stack.language === "typescript" } };
    await stack.writeFile("Pulumi.yaml", JSON.stringify({ name: stack.project, runtime }));
    await stack.writeFile("package.json", JSON.stringify({ type: stack.language === "esm" ? "module" : "commonjs" }));
    await linkPackages(stack.folder);
    await stack.write(program);
    await stack.pulumi("stack", "select", "--create", stack.name);
    return stack;
  }

  write(program: string) {
    return this.writeFile(ENTRY_POINTS[this.language], program);
  }

  async writeFile(path: string, content: string | Uint8Array) {
    await mkdir(dirname(join(this.folder, path)), { recursive: true });
    await writeFile(join(this.folder, path), content);
  }

  /** Starts `pulumi`. The result's `kill()` is a `kill -9` of the CLI, the program and the providers at once. */
  spawn(...args: string[]) {
    return this.sandbox.spawn("pulumi", ["--non-interactive", "--color=never", ...args], {
      cwd: this.folder,
      env: this.env,
    });
  }

  run(...args: string[]) {
    return this.spawn(...args).result;
  }

  /** Any command that must succeed. Resolves to its stdout. */
  async pulumi(...args: string[]) {
    return expect(true, args, await this.run(...args)).stdout;
  }

  preview(...flags: string[]) {
    return this.run(...OPERATIONS.preview, ...flags);
  }
  up(...flags: string[]) {
    return this.run(...OPERATIONS.up, ...flags);
  }
  refresh(...flags: string[]) {
    return this.run(...OPERATIONS.refresh, ...flags);
  }
  destroy(...flags: string[]) {
    return this.run(...OPERATIONS.destroy, ...flags);
  }

  async setConfig(key: string, value: string) {
    await this.pulumi("config", "set", "--plaintext", key, "--", value);
  }

  async setSecret(key: string, value: string) {
    await this.pulumi("config", "set", "--secret", key, "--", value);
  }

  /** Read from the state's file, which takes no command. Secrets are encrypted. */
  async outputs() {
    return (await this.state()).resources.find(({ type }) => type === "pulumi:pulumi:Stack").outputs;
  }

  async outputsWithSecrets() {
    return JSON.parse(await this.pulumi("stack", "output", "--json", "--show-secrets"));
  }

  /** The deployment as the backend stores it, with secrets encrypted: `{ resources, pending_operations, … }`. */
  async state() {
    const file = join(this.sandbox.folder, "state/.pulumi/stacks", this.project, `${this.name}.json`);
    return { resources: [], ...JSON.parse(await readFile(file, "utf8")).checkpoint.latest };
  }

  private expecting(success: boolean) {
    const checked =
      (operation: Operation) =>
      async (...flags: string[]) =>
        expect(success, [operation, ...flags], await this[operation](...flags)).output;
    return { preview: checked("preview"), up: checked("up"), refresh: checked("refresh"), destroy: checked("destroy") };
  }
}

function expect(success: boolean, args: string[], result: Result) {
  const verdict = success ? `failed with status ${result.code}` : "should have failed";
  assert.ok((result.code === 0) === success, `pulumi ${args.join(" ")} ${verdict}:\n${result.output}`);
  return result;
}
