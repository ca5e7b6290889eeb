import { OlmError } from "../provider/common/errors.js";
import { compareText } from "../provider/common/json.js";
import { countOf } from "../provider/common/plural.js";
import { printable } from "../provider/common/printable.js";
import { copyArtifacts } from "../provider/mirror/copy.js";
import { LayoutTarget } from "../provider/mirror/layout.js";
import { absentIn, isSignature, nameOf, type Artifact } from "../provider/mirror/model.js";
import { RegistryTarget, tagCollisions } from "../provider/mirror/registry-target.js";
import { sizeText } from "../provider/oci/limits.js";
import { canonicalHost, isImageReference, parseReference } from "../provider/oci/reference.js";
import { commandLine } from "./advice.js";
import type { Answer, Invocation } from "./command.js";
import { checkUsage, VERIFY_FLAGS, type Flags } from "./flags.js";
import { lockPathOf, readLock } from "./lock-file.js";
import { contentsOfFolder, contentsOfLock } from "./mirror-contents.js";
import { Code, literal, wrapped } from "./snippet.js";
import { pullOptionsOf } from "./sources.js";

const PARALLEL = { usual: 6, most: 16 };

/** What the far side's program needs beside the lock. */
interface Settings {
  readonly registry: { readonly mirrors: Record<string, string>; readonly insecureHosts?: readonly string[] };
  readonly imageMirrors: Record<string, string>;
}

/** A mistyped folder must not become a push to Docker Hub, so a prefix has to name its registry. */
function isPrefix(prefix: string): boolean {
  const image = `${prefix}/image`;
  return isImageReference(image) && parseReference(image).registry === canonicalHost(prefix.replace(/\/.*/, ""));
}

function checkFlags({ words, flags, sources }: Invocation, prefix: string | undefined, parallel: number): void {
  const ofFolder = (isGiven: unknown, fix: string): [unknown, string] => [
    flags["from-dir"] !== undefined && isGiven,
    `--from-dir copies what the folder holds. ${fix} the run that writes it.`,
  ];
  checkUsage([
    [words.length > 0, "mirror takes no package: it copies all of the lock."],
    [(prefix === undefined) === (flags["to-dir"] === undefined), "Give one of --to <prefix> and --to-dir <folder>."],
    [
      prefix !== undefined && !isPrefix(prefix),
      "--to takes a registry with an optional path, such as mirror.example.com/olm, and no scheme, login or tag. For a folder, use --to-dir.",
    ],
    ofFolder(flags.config, "Give --config to"),
    ofFolder(flags["add-image"], "Give --add-image to"),
    ofFolder(flags["no-signatures"], "Give --no-signatures to"),
    ofFolder(
      VERIFY_FLAGS.some((name) => flags[name] !== undefined),
      "Demand signatures of",
    ),
    [
      flags.verify?.includes("catalog") === true && sources.length === 0,
      "--verify catalog needs a catalog. Name it with --catalog.",
    ],
    [
      !(Number.isInteger(parallel) && parallel >= 1 && parallel <= PARALLEL.most),
      `--parallel takes a number from 1 to ${PARALLEL.most}.`,
    ],
    [
      !(flags["add-image"] ?? []).every(isImageReference),
      "--add-image takes an image, such as quay.io/example/operand:v1.",
    ],
  ]);
}

function settingsFor(artifacts: readonly Artifact[], prefix: string, flags: Flags): Settings {
  const registries = [...new Set(artifacts.map(({ registry }) => registry))].sort(compareText);
  const mirrors = Object.fromEntries(registries.map((registry) => [registry, prefix]));
  const host = prefix.replace(/\/.*/, "");
  const insecureHosts = flags["insecure-host"]?.filter((one) => [host, host.replace(/:\d+$/, "")].includes(one));
  return { registry: { mirrors, ...(insecureHosts?.length && { insecureHosts }) }, imageMirrors: mirrors };
}

function settingsText({ registry, imageMirrors }: Settings, { lock = "olm.lock.json", ca }: Flags): string {
  const contentOf = (path: string): Code => new Code(`fs.readFileSync(${literal(path)}, "utf8")`);
  const options = { lock: contentOf(lock), registry: { ...registry, ca: ca && contentOf(ca) }, imageMirrors };
  return [
    "// Options for an Extension. In an ExtensionSet, all but lock go in defaults.",
    ...Object.entries(options).map(([name, value]) => `${name}: ${wrapped(value, name.length + 2)},`),
  ].join("\n");
}

export async function mirror(invocation: Invocation): Promise<Answer> {
  const { flags, progress } = invocation;
  const [prefix, parallel] = [flags.to?.replace(/\/+$/, ""), Number(flags.parallel ?? PARALLEL.usual)];
  checkFlags(invocation, prefix, parallel);
  const { "from-dir": fromDir, "to-dir": toDir = "" } = flags;
  const packages = fromDir && !flags.lock ? {} : readLock(lockPathOf(invocation));
  const artifacts = await (fromDir
    ? contentsOfFolder(fromDir, packages, invocation)
    : contentsOfLock(packages, invocation));
  for (const artifact of artifacts.filter(({ manifest }) => absentIn(manifest).length > 0))
    invocation.warn(
      "images-incomplete",
      `The source lacks ${countOf(absentIn(artifact.manifest).length, "platform")} of ${nameOf(artifact)}, and so will the copy.`,
    );
  const collisions = tagCollisions(artifacts);
  if (collisions.length > 0)
    throw new OlmError([
      ...collisions,
      "Mirror their registries to different prefixes, each with --skip-image for the other.",
    ]);

  const target = prefix ? new RegistryTarget(prefix, pullOptionsOf(invocation)) : await LayoutTarget.open(toDir);
  const sizes = await copyArtifacts(artifacts, target, { parallel, onProgress: progress });
  const images = artifacts
    .filter((artifact) => !isSignature(artifact))
    .map((artifact) => ({
      image: nameOf(artifact),
      digest: artifact.manifest.digest,
      copy: prefix && nameOf({ ...artifact, registry: prefix }),
    }))
    .sort((a, b) => compareText(a.image, b.image));
  const signatures = artifacts.length - images.length;
  progress(
    `${prefix ?? toDir} has ${countOf(images.length, "image")} and ${countOf(signatures, "signature manifest")}. ` +
      `Copied ${sizeText(sizes.copiedBytes)} of their ${sizeText(sizes.totalBytes)}.`,
  );
  const settings = prefix ? settingsFor(artifacts, prefix, flags) : undefined;
  const next = `On the far side, run: ${commandLine(invocation, "mirror", "--from-dir", toDir, "--to", "<prefix>")}`;
  return {
    data: { images, signatures, ...sizes, settings },
    text: () => printable(settings ? settingsText(settings, flags) : next),
  };
}
