import { mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkout } from "../checkout.js";

/** Lets programs in `folder` load `pulumi-olm` and the Pulumi packages from a built checkout, by default this one. */
export async function linkPackages(folder: string, from = checkout): Promise<void> {
  await mkdir(join(folder, "node_modules"), { recursive: true });
  await symlink(from, join(folder, "node_modules/pulumi-olm"));
  for (const name of ["@pulumi", "@types", "typescript"]) {
    await symlink(join(from, "node_modules", name), join(folder, "node_modules", name));
  }
}

/** A Pulumi project whose program is CommonJS JavaScript. */
export async function writeProject(folder: string, name: string, program: string, from = checkout): Promise<void> {
  await linkPackages(folder, from);
  await writeFile(
    join(folder, "Pulumi.yaml"),
    JSON.stringify({ name, runtime: { name: "nodejs", options: { typescript: false } } }),
  );
  await writeFile(join(folder, "package.json"), "{}");
  await writeFile(join(folder, "index.js"), program);
}
