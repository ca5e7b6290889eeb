/** The parts of OLM v0's `api.Registry` service that list a catalog. Fields that we don't read are left out. */

interface Deprecation {
  readonly message?: string;
}

interface TypedText {
  readonly type?: string;
  /** JSON. */
  readonly value?: string;
}

interface GvkMessage {
  readonly group?: string;
  readonly version?: string;
  readonly kind?: string;
}

export interface PackageMessage {
  readonly name?: string;
  readonly channels?: readonly { readonly name?: string; readonly deprecation?: Deprecation }[];
  readonly defaultChannelName?: string;
  readonly deprecation?: Deprecation;
}

/** One bundle in one channel, with that channel's edges. */
export interface BundleMessage {
  readonly csvName?: string;
  readonly packageName?: string;
  readonly channelName?: string;
  readonly csvJson?: string;
  readonly object?: readonly string[];
  readonly bundlePath?: string;
  readonly providedApis?: readonly GvkMessage[];
  readonly requiredApis?: readonly GvkMessage[];
  readonly version?: string;
  readonly skipRange?: string;
  readonly dependencies?: readonly TypedText[];
  readonly properties?: readonly TypedText[];
  readonly replaces?: string;
  readonly skips?: readonly string[];
  readonly deprecation?: Deprecation;
}

/** Each field is its number and its type; `[]` marks a repeated one. */
function message(fields: Record<string, readonly [id: number, type: string]>): object {
  const described = Object.entries(fields).map(([name, [id, type]]): [string, object] => [
    name,
    type.endsWith("[]") ? { id, type: type.slice(0, -2), rule: "repeated" } : { id, type },
  ]);
  return { fields: Object.fromEntries(described) };
}

/** In the JSON form of protobuf.js, which needs no .proto file at run time. */
export const REGISTRY_PROTOCOL = {
  nested: {
    api: {
      nested: {
        Registry: {
          methods: {
            ListPackages: { requestType: "Empty", responseType: "PackageName", responseStream: true },
            GetPackage: { requestType: "PackageName", responseType: "Package" },
            ListBundles: { requestType: "Empty", responseType: "Bundle", responseStream: true },
          },
        },
        Empty: message({}),
        PackageName: message({ name: [1, "string"] }),
        Deprecation: message({ message: [1, "string"] }),
        TypedText: message({ type: [1, "string"], value: [2, "string"] }),
        Gvk: message({ group: [1, "string"], version: [2, "string"], kind: [3, "string"] }),
        Channel: message({ name: [1, "string"], deprecation: [3, "Deprecation"] }),
        Package: message({
          name: [1, "string"],
          channels: [2, "Channel[]"],
          defaultChannelName: [3, "string"],
          deprecation: [4, "Deprecation"],
        }),
        Bundle: message({
          csvName: [1, "string"],
          packageName: [2, "string"],
          channelName: [3, "string"],
          csvJson: [4, "string"],
          object: [5, "string[]"],
          bundlePath: [6, "string"],
          providedApis: [7, "Gvk[]"],
          requiredApis: [8, "Gvk[]"],
          version: [9, "string"],
          skipRange: [10, "string"],
          dependencies: [11, "TypedText[]"],
          properties: [12, "TypedText[]"],
          replaces: [13, "string"],
          skips: [14, "string[]"],
          deprecation: [15, "Deprecation"],
        }),
      },
    },
  },
};
