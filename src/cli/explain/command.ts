import type { Command } from 'commander';
import type { Cluster, HostDetail } from '../../http/admin/api.ts';
import { hasStatus } from '../../kube/api/client.ts';
import { isHost, normalizeName } from '../../model/names.ts';
import { addAdminOptions, withAdmin } from '../admin-client.ts';
import { type OutputFormat, outputOption, printable, printJson, printLine, UsageError } from '../output.ts';
import { printExplanation } from './text.ts';

type ExplainOptions = { client?: string; without?: string[]; output: OutputFormat };

export function define(command: Command): void {
  command
    .description('Says why a host gets its answer. Exits with 1 when the name is not served, and says why not.')
    .argument('<host>', 'a name, or a URL')
    .option('--client <ip>', 'also show what this client gets, and by which rule, tier and share')
    .option('--without <tags>', 'also show what would be answered if these clusters or externals were lost', append)
    .addOption(outputOption());
  addAdminOptions(command).action(async (text: string, { client, without, output }: ExplainOptions) => {
    const name = nameIn(text);
    await withAdmin(command, async (admin) => {
      try {
        const host = await admin.get<HostDetail>(`hosts/${encodeURIComponent(name)}`, {
          client,
          without: without?.join(),
        });
        if (output === 'json') printJson(host);
        else printExplanation(name, host, await admin.get<Cluster>('cluster'));
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
        process.exitCode = 1;
        if (output === 'json') printJson({ host: name, reason: error.reason, message: error.message });
        else printLine(`Not served (${error.reason}): ${error.message}`);
      }
    });
  });
}

function append(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** People paste what an alert or the browser gave them. */
function nameIn(text: string): string {
  const url = text.includes('://') ? text.trim() : `http://${text.trim()}`;
  const name = normalizeName(URL.canParse(url) ? new URL(url).hostname : text);
  if (!isHost(name)) throw new UsageError(`"${printable(text)}" is not a DNS name`);
  return name;
}
