import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Cluster, Context, User } from '@kubernetes/client-node';
// The whole library takes most of a second to load, and its parser next to nothing.
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import { parseDocuments } from '../manifests/documents.ts';
import { TextError } from '../manifests/reasons.ts';
import type { Credentials, KubeconfigQuestion } from './credentials.ts';
import { type CredentialPlugin, runPlugin } from './plugin.ts';

// What the library drops when it reads a file.
type UserExtras = {
  readonly tokenFile?: string;
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-groups'?: readonly string[];
  readonly 'as-user-extra'?: Readonly<Record<string, readonly string[]>>;
};
type ClusterExtras = {
  readonly 'disable-compression'?: boolean;
  readonly extensions?: readonly { readonly name: string; readonly extension: unknown }[];
};
type Document = {
  readonly 'current-context'?: string;
  readonly contexts?: unknown;
  readonly users?: readonly { name: string; user?: UserExtras }[];
  readonly clusters?: readonly { name: string; cluster?: ClusterExtras }[];
};
type WholeUser = User & UserExtras;
type WholeCluster = Cluster & ClusterExtras;
type KubeconfigFile = {
  readonly currentContext?: string;
  readonly contexts: readonly Context[];
  readonly clusters: readonly WholeCluster[];
  readonly users: readonly WholeUser[];
};

const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';

/** Runs the context's credential plugin, if it has one. As with kubectl, the first file to set a value wins. */
export async function readKubeconfig({ files, context: chosen, attended }: KubeconfigQuestion): Promise<Credentials> {
  const configs = (await Promise.all(files.map(load))).flat();
  const contexts = configs.flatMap((config) => config.contexts);
  const name = chosen || configs.find((config) => config.currentContext)?.currentContext;
  const context = contexts.find((entry) => entry.name === name);
  if (!context) {
    const known = contexts.map((entry) => entry.name).join(', ') || 'none';
    throw new Error(`${name ? `there is no context "${name}"` : 'no context is current'} (it has: ${known})`);
  }
  const cluster = configs.flatMap((config) => config.clusters).find((entry) => entry.name === context.cluster);
  if (!cluster) throw new Error(`context "${name}" names the cluster "${context.cluster}", which is not defined`);
  const users: WholeUser[] = configs.flatMap((config) => config.users);
  const user = users.find((entry) => entry.name === context.user) ?? { name: 'anonymous' };
  const impersonation = impersonationHeaders(user);

  const login = await logIn(user, cluster, attended);
  return {
    server: cluster.server,
    context: context.name,
    namespace: context.namespace ?? 'default',
    proxyUrl: cluster.proxyUrl,
    tls: {
      ca: pem(cluster.caFile, cluster.caData),
      cert: pem(login.certFile, login.certData),
      key: pem(login.keyFile, login.keyData),
      servername: cluster.tlsServerName || undefined,
      rejectUnauthorized: cluster.skipTLSVerify || cluster.server.startsWith('http:') ? false : undefined,
    },
    headers: { ...(await authorization(login)), ...impersonation },
    tokenFile: user.tokenFile,
  };
}

function pem(file?: string, base64?: string): string | undefined {
  if (file) return readFileSync(file, 'utf8');
  return base64 ? Buffer.from(base64, 'base64').toString() : undefined;
}

async function authorization(user: User): Promise<Credentials['headers']> {
  const bearer = user.authProvider ? await providedBearer(user) : user.token && `Bearer ${user.token}`;
  const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password}`).toString('base64')}`;
  const value = basic || bearer;
  return value ? { Authorization: value.trim() } : {};
}

/** For the auth providers that only the library knows, such as gcp and azure. */
async function providedBearer(user: User): Promise<string | undefined> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: 'unused', server: '', skipTLSVerify: false }, user);
  const headers: Record<string, string> = {};
  await config.applyToHTTPSOptions({ headers });
  return headers.Authorization;
}

/** Does the two kinds of login that the library does otherwise than kubectl. */
async function logIn(user: WholeUser, cluster: WholeCluster, attended?: boolean): Promise<User> {
  const { exec, authProvider, ...plain } = user;
  if (user.token || user.tokenFile) return plain;
  if (exec) {
    const { token, clientCertificateData, clientKeyData } = await runPlugin(exec, clusterInfo(cluster), attended);
    const certificate = clientCertificateData && {
      certFile: undefined,
      keyFile: undefined,
      certData: btoa(clientCertificateData),
      keyData: btoa(clientKeyData ?? ''),
    };
    return { ...plain, ...certificate, token: token ?? undefined };
  }
  if (authProvider?.name !== 'oidc') return user;
  // A refresh may use up the refresh token, and only kubectl writes the next one back to the file.
  const token = authProvider.config?.['id-token'];
  if (!token) throw new Error(`the user "${user.name}" has no OIDC id-token; run any kubectl command to fetch one`);
  return { ...plain, token };
}

function clusterInfo(cluster: WholeCluster): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'proxy-url': cluster.proxyUrl,
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension ?? null,
  };
}

function impersonationHeaders(user: WholeUser): Credentials['headers'] {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const headers = Object.entries({
    'Impersonate-User': user.as,
    'Impersonate-Uid': user['as-uid'],
    'Impersonate-Group': user['as-groups'],
    ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${escapeKey(key)}`, values])),
  }).filter(([, value]) => value && value.length !== 0);
  if (headers.length > 0 && !user.as) {
    throw new Error(`the user "${user.name}" has as-uid, as-groups or as-user-extra, which need "as"`);
  }
  // Node sends one byte for each character of a header, and the API server reads UTF-8.
  const bytes = (text: unknown) => Buffer.from(String(text)).toString('latin1');
  return Object.fromEntries(
    headers.map(([name, value]) => [name, Array.isArray(value) ? value.map(bytes) : bytes(value)]),
  );
}

function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

async function load(file: string): Promise<KubeconfigFile[]> {
  const content = await parse(file);
  if (!content) return [];

  const folder = dirname(resolve(file));
  const absolute = (path?: string) => path && resolve(folder, path);
  const lenient = { onInvalidEntry: 'filter' } as const;
  const clusters = newClusters(content.clusters, lenient).map((cluster) => ({
    ...content.clusters?.find((entry) => entry.name === cluster.name)?.cluster,
    ...cluster,
    caFile: absolute(cluster.caFile),
  }));
  const users = newUsers(content.users, lenient).map((user): WholeUser => {
    const written = content.users?.find((entry) => entry.name === user.name)?.user;
    const exec: CredentialPlugin | undefined = user.exec;
    return {
      ...written,
      ...user,
      impersonateUser: undefined,
      certFile: absolute(user.certFile),
      keyFile: absolute(user.keyFile),
      tokenFile: absolute(written?.tokenFile),
      exec: exec?.command?.includes('/') ? { ...exec, command: resolve(folder, exec.command) } : exec,
    };
  });
  return [
    { currentContext: content['current-context'], contexts: newContexts(content.contexts, lenient), clusters, users },
  ];
}

async function parse(file: string): Promise<Document | undefined> {
  try {
    return (await parseDocuments(readFileSync(file, 'utf8')).next()).value?.value;
  } catch (error) {
    if (!(error instanceof TextError)) throw error;
    // The parser's own message quotes the text, which may be a secret.
    throw new Error(`line ${error.problem.line ?? 1} of ${file} is not valid YAML`);
  }
}
