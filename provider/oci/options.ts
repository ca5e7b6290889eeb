export interface RegistryCredentials {
  readonly username?: string;
  readonly password?: string;
  /** A bearer token that the registry accepts as it is. */
  readonly token?: string;
}

/**
 * How to reach image registries. Docker's config file and credential helpers fill in what is not given here.
 *
 * A 429 is tried five times, with pauses that double from 2 s. A 408, a 5xx, a connection that times out and a broken
 * download are tried four times in quick succession. A `Retry-After` sets the pause, up to 60 s. A broken layer goes on
 * from where it stopped.
 *
 * `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` are honoured, and plain HTTP needs no tunnel. A multi-platform image is
 * read as `linux/amd64` on every machine, or else as its first Linux image. Layers may be gzip, zstd or uncompressed.
 * Every manifest, configuration and layer is checked against its digest.
 */
export interface RegistryOptions {
  /**
   * A `username` and `password`, or a `token`, by host, such as `registry.example.com:5000`.
   *
   * For a mirrored image, give the mirror's host.
   *
   * Without `credentials` for a host, the first of these that has a login for it is used, with its credential helpers:
   *
   * 1. The JSON in `DOCKER_AUTH_CONFIG`.
   * 2. The file that `REGISTRY_AUTH_FILE` names.
   * 3. Docker's `config.json`, in `$DOCKER_CONFIG` or `~/.docker`.
   * 4. Unless `REGISTRY_AUTH_FILE` is set, Podman's `auth.json`: in `$XDG_RUNTIME_DIR/containers` (else
   *    `/run/containers/<uid>`, or `~/.config/containers` on macOS and Windows), then in `$XDG_CONFIG_HOME/containers`
   *    (else `~/.config/containers`).
   * 5. What `helm registry login` stored. For a Helm repository over HTTP, only what `helm repo add` stored.
   *
   * A login is sent when the registry answers 401, or when it answers 403 or 404 and its `/v2/` asks for one.
   * Credentials go to the registry and its token service, never to a host that it redirects to. An error quotes the
   * cause that the registry gives.
   */
  readonly credentials?: Readonly<Record<string, RegistryCredentials>>;
  /**
   * PEM certificates to trust besides Node's and the system's.
   *
   * An intermediate CA is enough.
   */
  readonly ca?: string;
  /** Hosts that may use plain HTTP or an unverified certificate. Loopback hosts may always use plain HTTP. */
  readonly insecureHosts?: readonly string[];
  /** Image prefixes to rewrite before pulling, such as `{ "quay.io": "mirror.example.com/quay" }`. The longest wins. */
  readonly mirrors?: Readonly<Record<string, string>>;
  /**
   * Files or folders of OpenShift's mirror sets, such as oc-mirror's `cluster-resources`. Their mirrors are tried for
   * an image that `mirrors` doesn't cover.
   *
   * An image that `registry.mirrors` covers is pulled from that mirror alone. For any other, these are tried in order
   * until one has it:
   *
   * 1. The mirror sets in the files and folders of `registry.mirrorSets`, or of the CLI's `--mirror-set`.
   * 2. The mirror sets on the cluster (OpenShift).
   * 3. The mirrors of this machine's `registries.conf`.
   * 4. The image's own registry, or the `location` that `registries.conf` gives it. `NeverContactSource` and
   *    `blocked = true` leave this one out.
   *
   * In each of the first three, only the longest prefix that covers the image counts. A mirror for digests is never
   * asked for a tag. A mirror for tags is also asked for a digest, after the others, because every tag is pinned before
   * it is pulled. Locks and state keep the original names. So do the pods: their nodes need the same mirrors, or the
   * extension needs `imageMirrors`.
   *
   * A mirror set is an ImageDigestMirrorSet, an ImageTagMirrorSet or an ImageContentSourcePolicy.
   *
   * Bundles use the mirror sets of their extension's cluster. A `Catalog` uses a cluster's only if it has a Kubernetes
   * provider, its own or a parent's, and `render()` and the CLI use none. They need `list` on each kind; without it
   * they are passed over, `NeverContactSource` included. The cluster's pull secret and CAs aren't read, so give the
   * mirror's to `registry` or to Docker.
   *
   * `registries.conf` is the file that `CONTAINERS_REGISTRIES_CONF` names. Otherwise it is the first in
   * `$XDG_CONFIG_HOME/containers` (else `~/.config/containers`), `/etc/containers` and `/usr/share/containers`,
   * followed by the `registries.conf.d/*.conf` of all three. `insecure`, `mirror-by-digest-only` and `pull-from-mirror`
   * are honoured, and so are the lists of version 1. Aliases and search registries are not: a short name means Docker
   * Hub.
   */
  readonly mirrorSets?: readonly string[];
}

export interface PullLocation {
  /** What takes the place of a rule's prefix. Empty: the prefix stays. */
  readonly location: string;
  readonly insecure?: boolean;
  /** The one kind of reference that a mirror is meant for. */
  readonly only?: "digest" | "tag";
}

/** An entry of a mirror set, or a table of `registries.conf`. */
export interface MirrorRule {
  /** Where it is written, for messages. */
  readonly origin: string;
  /** A host, namespace or repository, or `*.host`. */
  readonly prefix: string;
  readonly mirrors: readonly PullLocation[];
  readonly source?: PullLocation;
  /** Only the mirrors may be contacted. */
  readonly blocked: boolean;
}
