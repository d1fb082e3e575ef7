import { type Command, Option } from 'commander';
import type { OrderPreview } from '../../http/admin/orders-api.ts';
import { compareText } from '../../model/collections.ts';
import { MAX_WEIGHT, WEIGHTS } from '../../model/forms.ts';
import type { ShiftOrder } from '../../model/order.ts';
import type { Weight } from '../../model/steering.ts';
import { quote } from '../../model/text.ts';
import { readSpan } from '../orders/arguments.ts';
import { checkMembers, coversNothing, needOrders, object, previewOf } from '../orders/checks.ts';
import { give, isInForce, signed } from '../orders/give.ts';
import { addOrderOptions, type OrderRequest, type OrderResult, runOrderCommand } from '../orders/request.ts';
import { hostsText, sharesText, subjectText, untilText } from '../orders/text.ts';
import { UsageError } from '../output.ts';

type ShiftOptions = { all?: boolean; cancel?: boolean; over?: string; for?: string };

export function define(command: Command): void {
  addOrderOptions(command)
    .description("Override the members' shares of the traffic, in every cluster.")
    .argument('[shares...]', 'such as eu:90,us:10')
    .option('--over <time>', 'move there gradually, such as 10m')
    .option('--for <time>', 'end by itself, such as 2h')
    .option('--force', 'also when the subject covers no host that can be shifted')
    .addOption(new Option('--cancel', 'go back to the annotations').conflicts(['over', 'for']))
    .action((first: string | undefined, rest: string[], options: ShiftOptions) => {
      const [subject, words] = options.all && !options.cancel ? [undefined, [first ?? '', ...rest]] : [first, rest];
      if (options.cancel) {
        if (words.length > 0) throw new UsageError('--cancel takes no shares');
        return runOrderCommand(command, subject, cancel);
      }
      const shares = readShares(words.join(' ').trim());
      const overMs = options.over === undefined ? undefined : readSpan('--over', options.over);
      if (overMs && options.for !== undefined && readSpan('--for', options.for) <= overMs) {
        throw new UsageError('--for counts from now, so it must be longer than --over');
      }
      return runOrderCommand(command, subject, (request) => shift(request, shares, overMs));
    });
}

function readShares(text: string): Weight[] {
  if (text === '') throw new UsageError('give a subject or --all, and then shares such as eu:90,us:10, or --cancel');
  const shares = WEIGHTS.read(text);
  if (!shares) throw new UsageError(`the shares are ${quote(text)}; expected ${WEIGHTS.expected}`);
  if (shares.every(({ weight }) => weight === 0)) throw new UsageError('at least one share must be above 0');
  return shares;
}

async function shift(request: OrderRequest, shares: Weight[], overMs: number | undefined): Promise<OrderResult> {
  needOrders(request);
  const preview = await previewOf(request, {
    kind: 'shift',
    shares: sharesText(shares),
    ...(overMs !== undefined && { ramp: 'true' }),
  });
  const ending = 'Nothing was shifted; --force gives the order anyway';
  object(request, await coversNothing(request, preview), ending);
  checkMembers(
    request,
    shares.map(({ tag }) => tag),
    preview,
  );
  const refusals = preview.refused.map((refused) => `${hostsText(refused)} cannot be shifted: ${refused.message}`);
  const unmoved = preview.refused.reduce((sum, { count }) => sum + count, 0);
  if (unmoved >= preview.covered.count) object(request, refusals.join('; '), ending);
  else for (const refusal of refusals) request.warn(refusal);
  if (preview.stranded.count > 0) {
    object(request, `the IPv4 or IPv6 clients of ${hostsText(preview.stranded)} would get no address`, ending);
  }

  const ramp = overMs === undefined ? undefined : { ms: overMs, from: startingShares(request, preview) };
  const order = await give(request, { ...(await signed(request)), kind: 'shift', shares, ramp });
  const pace = overMs ? ` over ${overMs / 1000} s` : '';
  const line = `Shifted ${subjectText(request.subject)} to ${sharesText(shares)}${pace}${untilText(order.until)}`;
  return { lines: [line], orders: [order], preview };
}

/** Undefined lets each host start where its Policy has it, which is where it is unless another shift has moved it. */
function startingShares(request: OrderRequest, preview: OrderPreview): Weight[] | undefined {
  const shifts = request.known?.items.filter(({ kind, state }) => kind === 'shift' && state === 'inForce') ?? [];
  if (shifts.length === 0) return undefined;
  const weights = (shares: Readonly<Record<string, number>>, scale: number) =>
    Object.entries(shares)
      .map(([tag, share]) => ({ tag, weight: Math.round(share * scale) }))
      .sort((a, b) => compareText(a.tag, b.tag));
  if (preview.shares && Object.keys(preview.shares).length > 0) return weights(preview.shares, MAX_WEIGHT);
  const { shares, ramp } = shifts.find(({ subject }) => subject === request.subject) ?? {};
  if (shares && (!ramp || Date.parse(ramp.endsAt) <= request.now())) return weights(shares, 1);
  request.warn('the hosts have different shares now, so each starts from those of its annotations');
  return undefined;
}

async function cancel(request: OrderRequest): Promise<OrderResult> {
  needOrders(request);
  const { subject, known, warn } = request;
  const withdrawal: ShiftOrder = { ...(await signed(request)), kind: 'shift', shares: [], withdrawn: true };
  const preview = await previewOf(request, { kind: 'shift', withdraw: 'true' });
  const others = known?.items.filter(
    (each) => each.kind === 'shift' && each.state === 'inForce' && each.subject !== subject,
  );
  const stands = await isInForce(request, withdrawal);
  if (!stands) object(request, await coversNothing(request, preview), 'Nothing was changed');
  if (others?.length) {
    const hosts = others.slice(0, 10).map((each) => subjectText(each.subject));
    warn(`other shifts stay in force, for ${hostsText({ count: others.length, hosts })}`);
  }
  if (!stands) return { lines: [`No shift was given for ${subjectText(subject)}`], orders: [], preview };
  return {
    lines: [`Cancelled the shift of ${subjectText(subject)}`],
    orders: [await give(request, withdrawal)],
    preview,
  };
}
