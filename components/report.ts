import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../provider/common/errors.js";
import type { Finding } from "../provider/common/findings.js";
import { compareText } from "../provider/common/json.js";
import type { KubeObject, ObjectRef } from "../provider/common/objects.js";
import { printableJson } from "../provider/common/printable.js";
import type { Action } from "../provider/model/action.js";
import type { ExtensionRecord } from "../provider/model/record.js";
import { plannedRemoval } from "../provider/observe/change.js";
import type { ClusterFacts } from "../provider/plan/facts.js";
import {
  extensionReport,
  messagesOf,
  objectsToCompare,
  removalReport,
  type LiveObjects,
} from "../provider/report/extension.js";
import { markdownOf } from "../provider/report/markdown.js";
import { REPORT_FORMAT, type ExtensionReport, type Report, type ResourceReport } from "../provider/report/model.js";
import type { DeclaredExtensions } from "./declared-extensions.js";
import { urnOf } from "./dynamic.js";
import type { Outcome } from "./outcome.js";

interface Entry {
  readonly name: string;
  planned?: ExtensionReport;
}

async function liveObjects(facts: ClusterFacts | undefined, record: ExtensionRecord | undefined): Promise<LiveObjects> {
  const objects: KubeObject[] = [];
  const unreadable: ObjectRef[] = [];
  const reads = (record ? objectsToCompare(record) : []).map(async (ref) => {
    const live = await facts?.cluster.get(ref).catch(() => void unreadable.push(ref));
    if (live) objects.push(live);
  });
  await Promise.all(reads);
  return { objects, unreadable };
}

/** Keeps the file that `PULUMI_OLM_REPORT` names up to date, as a failing preview may end the program at any moment. */
export class PreviewReport {
  private readonly extensions = new Map<pulumi.Resource, Entry>();
  private readonly resources = new Map<string, ResourceReport>();
  private readonly removed = new Map<ExtensionRecord, [LiveObjects, Action[]]>();
  private failed = false;
  private unwritable = false;

  constructor(
    private readonly path: string,
    private readonly stack: string,
    private readonly declaredExtensions: DeclaredExtensions,
  ) {
    this.write();
  }

  expect(resource: pulumi.Resource, name: string): void {
    const wasComplete = [...this.extensions.values()].every(({ planned }) => planned);
    this.extensions.set(resource, { name });
    if (wasComplete) this.write();
  }

  async addExtension(resource: pulumi.Resource, outcome: Outcome): Promise<void> {
    const entry = this.extensions.get(resource);
    const live = await liveObjects(outcome.facts, outcome.plan?.work ? outcome.record : undefined);
    if (entry) entry.planned = extensionReport(entry.name, outcome, live);
    const unread = this.declaredExtensions.removals().filter(({ record }) => !this.removed.has(record));
    await Promise.all(
      unread.map(async ({ facts, record }) =>
        this.removed.set(
          record,
          await Promise.all([liveObjects(facts, record), plannedRemoval(facts.cluster, record)]),
        ),
      ),
    );
    this.write();
  }

  /** For any other resource. The findings must be free of secrets. */
  async addFindings(resource: pulumi.Resource, findings: readonly Finding[]): Promise<void> {
    if (this.extensions.has(resource) || findings.every(({ severity }) => severity === "info")) return;
    const urn = await urnOf(resource);
    const [, , type = "", ...name] = urn.split("::");
    this.resources.set(urn, { type: type.replace(/.*:/, ""), name: name.join("::"), ...messagesOf(findings) });
    this.write();
  }

  fail(): void {
    this.failed = true;
    this.write();
  }

  private current(): Report {
    const entries = [...this.extensions.values()];
    const reports = entries.flatMap((entry) => entry.planned ?? []);
    const unplanned = entries.filter((entry) => !entry.planned).map(({ name }) => name);
    const resources = [...this.resources.values()].sort((a, b) => compareText(a.name, b.name));
    // A program that crashed may not have come to all of its extensions.
    const crashed = this.failed && [...reports, ...resources].every(({ blockers }) => blockers.length === 0);
    const removals = (crashed ? [] : this.declaredExtensions.removals()).flatMap(({ record, objections }) => {
      const [live, actions = []] = this.removed.get(record) ?? [];
      return live ? removalReport(record, live, objections, actions) : [];
    });
    const extensions = [...reports, ...removals].sort((a, b) => compareText(a.package, b.package));
    return { format: REPORT_FORMAT, stack: this.stack, failed: this.failed, unplanned, extensions, resources };
  }

  /** Synchronous, so that it also works while the process exits. */
  private write(): void {
    if (this.unwritable) return;
    const report = this.current();
    const text = /\.json$/i.test(this.path)
      ? `${printableJson(JSON.stringify(report, null, 2))}\n`
      : markdownOf(report);
    try {
      replaceFile(this.path, text);
    } catch (error) {
      this.unwritable = true;
      void pulumi.log.error(`Can't write the report (${messageOf(error)}). Set PULUMI_OLM_REPORT to a writable file.`);
    }
  }
}

function replaceFile(path: string, text: string): void {
  const scratch = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(scratch, text);
    renameSync(scratch, path);
  } finally {
    rmSync(scratch, { force: true });
  }
}

/** Unset unless a report is asked for. */
export function reportFor(stack: string, declaredExtensions: DeclaredExtensions): PreviewReport | undefined {
  const path = process.env.PULUMI_OLM_REPORT;
  if (!path) return undefined;
  const report = new PreviewReport(resolve(path), stack, declaredExtensions);
  // An inline Automation API program shares its process with other work, so the exit status says nothing of it.
  if (process.env.PULUMI_NODEJS_MONITOR)
    process.once("exit", (code) => {
      if (code !== 0 || process.exitCode) report.fail();
    });
  return report;
}
