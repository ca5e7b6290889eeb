import { mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { OlmError } from "../../provider/common/errors.js";
import type { Sandbox } from "../index.js";
import { start, type Running } from "../processes.js";
import { writeProject } from "../pulumi/project.js";
import { OPERAND, PREREQUISITES, writeCopies, type Version } from "./operator.js";

/** With fewer, held resources would keep the others from starting. */
const FLAGS = ["--yes", "--skip-preview", "--continue-on-error", "--parallel=100"];

function programFor(packages: readonly string[]): string {
  return `const olm = require("pulumi-olm");
const catalogs = [new olm.Catalog("local", { packagesDirectory: "packages" })];
for (const name of ${JSON.stringify(packages)}) {
  const prerequisites = ${JSON.stringify(PREREQUISITES)};
  const extension = new olm.Extension(name, { catalogs, stableSeconds: 0, version: process.env.OPERATOR_VERSION, prerequisites });
  new olm.Operand(name, { extension, object: ${JSON.stringify(OPERAND)} });
}
`;
}

/** A stack with an extension and an operand for each package. */
export class Project {
  private constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  static async create(
    sandbox: Pick<Sandbox, "folder" | "env">,
    kubeconfig: string,
    packages: readonly string[],
  ): Promise<Project> {
    const folder = await mkdtemp(join(sandbox.folder, "faults-"));
    await writeProject(folder, basename(folder), programFor(packages));
    await writeCopies(join(folder, "packages"), packages);
    // Reading extra certificates slows the start of each Node process.
    const project = new Project(folder, { ...sandbox.env, KUBECONFIG: kubeconfig, NODE_EXTRA_CA_CERTS: undefined });
    await project.housekeep("stack", "init", "faults");
    return project;
  }

  up(version: Version): Running {
    return this.pulumi(["up", ...FLAGS], { OPERATOR_VERSION: version });
  }

  destroy(): Running {
    return this.pulumi(["destroy", ...FLAGS]);
  }

  cancel(): Promise<void> {
    return this.housekeep("cancel", "--yes");
  }

  private async housekeep(...args: string[]): Promise<void> {
    const { code, output } = await this.pulumi(args).result;
    if (code !== 0) throw new OlmError(`pulumi ${args.join(" ")} failed:\n${output}`);
  }

  private pulumi(args: readonly string[], env: NodeJS.ProcessEnv = {}): Running {
    const options = { cwd: this.folder, env: { ...this.env, ...env } };
    return start("pulumi", ["--non-interactive", "--color=never", ...args], options);
  }
}
