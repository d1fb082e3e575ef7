import { TIMING } from '../../src/peers/core/timing.ts';

const CLOSED = { reason: 'LinkUnreachable', message: 'the connection was closed' };
const TIMED_OUT = { type: 'unanswered', detail: 'no reply' };
const REFUSED = { type: 'unanswered', detail: 'port unreachable' };
const NO_SOCKET = { type: 'unsent', detail: 'EMFILE' };
const NO_SOCKET_TO_DIAL = { reason: 'LinkUnreachable', message: 'EMFILE', ours: true };
/** TCP's least wait before it sends a lost segment again. */
const RETRANSMIT_MS = 200;
/** A route's loss is bounded, so that what must hold under it holds for every seed, however unlucky. */
const MAX_LOST_IN_A_ROW = 4;
const MAX_LOST_MS = 1000;

/**
 * Carries links and polls between nodes, whose address is their name. A node is `{ process, accept?, answer }`, or a
 * load balancer, `{ backends() }`. Names such as `eu/0` and `eu/1` share the routes of `eu`.
 *
 * A cut from A to B stops whatever A starts, as a firewall would; B may still reach A. Frames on a cut connection are
 * held back and arrive when it heals, as TCP's would.
 */
export class Network {
  nodes = new Map();
  /** The share of polls that are lost, on every route. */
  loss = 0;
  /** May change a frame, or lose it by returning undefined. */
  tamper = (frame) => frame;
  traffic = { frames: 0, bytes: 0, queries: 0 };
  #clock;
  #random;
  #routes = new Map();
  #pipes = new Set();

  constructor(clock, random) {
    this.#clock = clock;
    this.#random = random;
  }

  /**
   * `cut` is undefined, `link` for the link's port alone, or `all`. `loss` is the share of packets lost, and while it is
   * `refusing`, polls get "port unreachable". With `repliesCut`, what `from` sends on an open connection arrives, and
   * nothing comes back.
   */
  route(from, to) {
    const routes = this.#routes.get(from) ?? this.#routes.set(from, new Map()).get(from);
    if (!routes.has(to)) {
      const [place] = to.split('/');
      const clear = { cut: undefined, repliesCut: false, delayMs: 5, bytesPerMs: Infinity, loss: 0, refusing: false };
      routes.set(to, place === to ? clear : this.route(from, place));
    }
    return routes.get(to);
  }

  cut(from, to, what = 'all') {
    this.route(from, to).cut = what;
  }

  heal(from, to) {
    const route = this.route(from, to);
    if (!route.cut && !route.repliesCut) return;
    Object.assign(route, { cut: undefined, repliesCut: false });
    this.release();
  }

  /** Sends what was held back on routes that are no longer cut. */
  release() {
    for (const pipe of this.#pipes) pipe.release();
  }

  /** Its kernel closes its connections. */
  remove(name) {
    const { process } = this.nodes.get(name);
    process.kill();
    this.nodes.delete(name);
    for (const pipe of this.#pipes) if (pipe.sender === process) pipe.hangUp();
  }

  asker(from, process) {
    const losses = new Map();
    return ({ host: to }, name, type, done) => {
      if (process.outOfSockets) return void process.after(0, () => done(NO_SOCKET));
      this.traffic.queries++;
      const route = this.route(from, to);
      const node = this.#reach(to, (backends) => this.#random.pick(backends));
      if (route.loss > 0 && !losses.has(to)) losses.set(to, { since: undefined, inARow: new Map() });
      const unlucky =
        route.loss > 0 ? this.#loses(route.loss, losses.get(to), `${name} ${type}`) : this.#random.chance(this.loss);
      const lost = route.cut === 'all' || route.repliesCut || node?.process.state === 'paused' || unlucky;
      const reply = lost ? TIMED_OUT : node && !route.refusing ? (node.answer(name, type) ?? TIMED_OUT) : REFUSED;
      const ms = reply === TIMED_OUT ? TIMING.pollTimeoutMs : 2 * route.delayMs;
      this.#clock.after(ms, () => process.deliver(() => done(reply)));
    };
  }

  dialler(from, process) {
    const turns = new Map();
    return ({ host: to }, handler) => {
      const route = this.route(from, to);
      const dialling = { process, handler };
      const listening = { process: undefined, handler: undefined };
      const channel = this.#channel(route, dialling, listening, () => route.cut);
      if (process.outOfSockets) {
        process.after(0, () => dialling.handler?.closed(NO_SOCKET_TO_DIAL));
        return channel;
      }
      // TCP, then TLS: two round trips.
      this.#clock.after(4 * route.delayMs, () => {
        const node = this.#reach(to, (backends) => {
          turns.set(to, (turns.get(to) ?? this.#random.between(0, backends.length)) + 1);
          return backends[turns.get(to) % backends.length];
        });
        if (route.cut || route.repliesCut) return;
        if (!node?.accept) return process.deliver(() => dialling.handler?.closed(CLOSED));
        node.process.deliver(() => {
          if (!dialling.handler || process.state === 'dead') return;
          listening.process = node.process;
          listening.handler = node.accept(
            this.#channel(route, listening, dialling, () => route.cut || route.repliesCut),
          );
          process.deliver(() => dialling.handler?.opened());
        });
      });
      return channel;
    };
  }

  #reach(to, choose) {
    const node = this.nodes.get(to);
    return node?.backends ? choose(node.backends()) : node;
  }

  #loses(share, losses, question) {
    const now = this.#clock.now();
    const inARow = losses.inARow.get(question) ?? 0;
    const lost = inARow < MAX_LOST_IN_A_ROW && now - (losses.since ?? now) < MAX_LOST_MS && this.#random.chance(share);
    losses.inARow.set(question, lost ? inARow + 1 : 0);
    losses.since = lost ? (losses.since ?? now) : undefined;
    return lost;
  }

  #channel(route, near, far, isCut) {
    const held = [];
    let arrivesAt = 0;
    const carry = (arrive, bytes = 0) => {
      if (isCut() || held.length > 0) return void held.push(arrive);
      let delayMs = route.delayMs;
      for (let lost = 0; lost < 3 && route.loss > 0 && this.#random.chance(route.loss); lost++) {
        delayMs += RETRANSMIT_MS * 2 ** lost;
      }
      arrivesAt = Math.max(arrivesAt, this.#clock.now() + delayMs) + bytes / route.bytesPerMs;
      this.#clock.after(arrivesAt - this.#clock.now(), () => far.process?.deliver(arrive));
    };
    const pipe = {
      sender: near.process,
      release: () => held.length === 0 || isCut() || held.splice(0).map((arrive) => carry(arrive)),
      hangUp: () => {
        near.handler = undefined;
        carry(() => {
          const { handler } = far;
          far.handler = undefined;
          handler?.closed(CLOSED);
          this.#pipes.delete(pipe);
        });
      },
    };
    this.#pipes.add(pipe);
    return {
      close: pipe.hangUp,
      send: (sent) => {
        this.traffic.frames++;
        this.traffic.bytes += sent.length + 1;
        const frame = this.tamper(sent);
        if (frame !== undefined) carry(() => far.handler?.receive(frame), frame.length);
        return true;
      },
    };
  }
}
