import { newRecord } from "../../../provider/record/next.js";
import { crd } from "../../support/bundles.js";

export const absent: any = { live: { is: "absent" } };
export const unknown: any = { is: "unknown", why: "forbidden" };
export const present = (value): any => ({ is: "present", value });

export const object = (kind, name = "x", rest: any = {}, apiVersion = "v1"): any => ({
  apiVersion,
  kind,
  ...rest,
  metadata: { name, namespace: "ns", uid: `${kind}-${name}`, ...rest.metadata },
});

export const marked = (live, metadata): any => ({ ...live, metadata: { ...live.metadata, ...metadata } });
export const ownedBy = (live, ...owners) =>
  marked(live, { labels: Object.fromEntries(owners.map((owner) => [`owner.pulumi-olm.dev/${owner}`, "true"])) });
export const ours = (live) => ownedBy(live, "pkg");
export const editedBy = (live, fieldsV1, manager = "kubectl") =>
  marked(live, { managedFields: [{ manager, operation: "Update", apiVersion: live.apiVersion, fieldsV1 }] });
export const filled = (live) => editedBy(live, { "f:data": { "f:key": {} } }, "operator");

export const widgets = ours({ ...crd(), status: { conditions: [{ type: "Established", status: "True" }] } });
export const widget = (annotations = {}) => object("Widget", "w", { metadata: { annotations } }, "example.com/v1");

export const entryOf = ({ apiVersion, kind, metadata: { name, namespace } }, facts = {}): any => ({
  ...{ apiVersion, kind, name, namespace, state: "Ready" },
  ...facts,
});
export const recordWith = (...inventory): any => ({ ...newRecord("pkg", "o/p/s", "claim"), inventory });
