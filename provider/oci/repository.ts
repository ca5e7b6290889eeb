import { OlmError, UnavailableError } from "../common/errors.js";
import { parseQuietly, textAt } from "../common/json.js";
import { findLogin, type Login } from "./credentials.js";
import type { RegistryOptions } from "./options.js";
import { DOCKER_HUB, type ImageReference } from "./reference.js";
import {
  allowsPlainHttp,
  basicAuthorization,
  BusyError,
  readDocument,
  send,
  type HttpRequest,
  type HttpResponse,
  type SendOptions,
} from "./transport.js";

/** The source answers that it doesn't have the content. */
export class NotHeldError extends OlmError {}

interface Grant {
  readonly login: Login;
  readonly authorization?: string;
  /** Why the token service gave no token. */
  readonly explanation?: string;
}

type Access = "pull" | "push";

type Request = Omit<HttpRequest, "url">;

function challengeParameter(challenge: string, name: string): string | undefined {
  const match = new RegExp(`[\\s,]${name}\\s*=\\s*(?:"([^"]*)"|([^\\s,]+))`, "i").exec(challenge);
  return match?.[1] ?? match?.[2];
}

function basicOf({ username, password }: Login): string | undefined {
  return username || password ? basicAuthorization(username ?? "", password ?? "") : undefined;
}

/** One repository of a registry. It remembers the scheme and the token that worked. */
export class Repository {
  private origin: URL | undefined;
  private grant: Promise<Grant> | undefined;

  private constructor(
    readonly target: Pick<ImageReference, "name" | "registry" | "repository">,
    private readonly options: SendOptions,
    private readonly access: Access,
  ) {}

  static of(
    target: ImageReference,
    options: RegistryOptions | undefined,
    { repositories, pools }: Pick<SendOptions, "pools"> & { readonly repositories: Map<string, Repository> },
    access: Access = "pull",
  ): Repository {
    const key = JSON.stringify([target.registry, target.repository, options, access]);
    const repository = repositories.get(key) ?? new Repository(target, { ...options, pools }, access);
    repositories.set(key, repository);
    return repository;
  }

  /**
   * Requests a path such as `manifests/latest`, or the address of an upload, logging in if asked to. Any refusal but a
   * 401 is the caller's.
   */
  async request(path: string | URL, request: Request = {}): Promise<HttpResponse> {
    const held = this.grant;
    const authorization = (await held?.catch(() => undefined))?.authorization;
    const first = await this.reach(path, { ...request, authorization });
    // Only the registry itself may ask for credentials, not a host that it redirects to.
    if (first.url.origin !== this.origin?.origin) return first;
    const challenge = await this.challengeFor(first, authorization);
    if (challenge === undefined) return first;
    const explanation = await first.explanation();
    if (this.grant === held || !this.grant) this.grant = this.logIn(challenge);
    const grant = await this.grant;
    const second = grant.authorization && (await this.reach(path, { ...request, authorization: grant.authorization }));
    if (second && second.status !== 401) return second;
    // A stale login must not spoil later requests that need none.
    if (first.status !== 401) this.grant = undefined;
    throw this.refusal(grant.login, second ? await second.explanation() : grant.explanation || explanation);
  }

  /** As `request`, for a path that must be there. */
  async get(path: string, what: string, request: Request = {}): Promise<HttpResponse> {
    const response = await this.request(path, request);
    const { status } = response;
    if (status === 200 || (request.headers?.range && [206, 416].includes(status))) return response;
    const explanation = await response.explanation();
    if (response.url.origin !== this.origin?.origin)
      throw new OlmError(`${response.url.host}, where ${this.target.registry} keeps ${what}, answers ${status}.`);
    if (status === 403) throw this.refusal((await this.grant?.catch(() => undefined))?.login ?? {}, explanation);
    const name = `${this.target.registry}/${this.target.repository}`;
    if (status === 404)
      throw new NotHeldError(
        `${name} has no ${what}. Check the image's name and tag, and that it was pushed or mirrored there.${explanation}`,
      );
    throw new OlmError(
      `${name} answers ${status} when asked for ${what}. Check that it is an image registry.${explanation}`,
    );
  }

  /** Artifactory can answer an anonymous request with 403 or 404, and then only `/v2/` says how to log in. */
  private async challengeFor(response: HttpResponse, authorization?: string): Promise<string | undefined> {
    if (response.status === 401) return response.header("www-authenticate") ?? "";
    if (authorization !== undefined || ![403, 404].includes(response.status)) return undefined;
    if (!(await findLogin(this.target, this.options)).origin) return undefined;
    const ping = await send({ url: new URL("/v2/", response.url) }, this.options);
    await ping.discard();
    return ping.status === 401 && ping.url.origin === response.url.origin ? this.challengeFor(ping) : undefined;
  }

  private async reach(path: string | URL, request: Request): Promise<HttpResponse> {
    if (path instanceof URL) {
      const authorization = path.origin === this.origin?.origin ? request.authorization : undefined;
      return send({ ...request, url: path, authorization }, this.options);
    }
    const at = async (origin: URL): Promise<HttpResponse> => {
      const url = new URL(`/v2/${this.target.repository}/${path}`, origin);
      const response = await send({ ...request, url }, this.options);
      this.origin = origin;
      return response;
    };
    if (this.origin) return at(this.origin);
    const host = this.target.registry === DOCKER_HUB ? "registry-1.docker.io" : this.target.registry;
    const secure = new URL(`https://${host}`);
    try {
      return await at(secure);
    } catch (error) {
      if (!(error instanceof UnavailableError && allowsPlainHttp(secure, this.options))) throw error;
      if (error instanceof BusyError) throw error;
      return at(new URL(`http://${host}`));
    }
  }

  private async logIn(challenge: string): Promise<Grant> {
    const login = await findLogin(this.target, this.options);
    if (login.token) return { login, authorization: `Bearer ${login.token.trim()}` };
    const bearer = /(?:^|,)\s*(bearer\s.*)/i.exec(challenge)?.[1];
    if (bearer === undefined) return { login, authorization: basicOf(login) };

    const response = await send(this.tokenRequest(bearer, login), this.options);
    if (response.status !== 200) return { login, explanation: await response.explanation() };
    const answer = parseQuietly((await readDocument(response, `The token of ${response.url.host}`)).toString());
    const token = textAt(answer, "token") || textAt(answer, "access_token");
    return token ? { login, authorization: `Bearer ${token}` } : { login };
  }

  /** Mounting a blob also takes the right to pull from the repository that has it, which the challenge names. */
  private scopesFor(challenge: string): string[] {
    const own = `repository:${this.target.repository}:`;
    if (this.access === "pull") return [`${own}pull`];
    const asked = challengeParameter(challenge, "scope")?.split(" ") ?? [];
    return [`${own}pull,push`, ...asked.filter((scope) => scope.endsWith(":pull") && !scope.startsWith(own))];
  }

  private tokenRequest(challenge: string, login: Login): HttpRequest {
    const url = URL.parse(challengeParameter(challenge, "realm") ?? "");
    if (!url || !(url.protocol === "https:" || (url.protocol === "http:" && allowsPlainHttp(url, this.options))))
      throw new OlmError(
        `${this.target.registry} sends logins to ${url?.host || "an address"}, which is not HTTPS. ` +
          "To allow plain HTTP, list that host in registry.insecureHosts (CLI: --insecure-host).",
      );
    const service = challengeParameter(challenge, "service");
    const scopes = this.scopesFor(challenge);
    const query = { ...(service ? { service } : {}), scope: scopes.join(" ") };
    if (login.identityToken) {
      const form = {
        ...query,
        grant_type: "refresh_token",
        refresh_token: login.identityToken,
        client_id: "pulumi-olm",
      };
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      return { url, method: "POST", headers, body: new URLSearchParams(form).toString() };
    }
    if (service) url.searchParams.set("service", service);
    url.searchParams.delete("scope");
    for (const scope of scopes) url.searchParams.append("scope", scope);
    return { url, authorization: basicOf(login) };
  }

  private refusal({ origin, trouble }: Login, explanation: string): OlmError {
    const { registry, repository } = this.target;
    if (!origin && this.access === "push")
      return new OlmError(
        `${registry} wants credentials to push ${repository}${trouble ? ` (${trouble})` : ""}. ` +
          `Run "docker login ${registry}".${explanation}`,
      );
    return new OlmError(
      origin
        ? `${registry} refuses the credentials from ${origin} for ${repository}. ` +
            `Check that they are current, and that the repository exists and they may ${this.access} it.${explanation}`
        : `${registry} wants credentials for ${repository}, or has no such repository` +
            `${trouble ? ` (${trouble})` : ""}. Check the name, then set registry.credentials["${registry}"] ` +
            `or run "docker login ${registry}".${explanation}`,
    );
  }
}
