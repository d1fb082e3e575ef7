import { POLL_TIMEOUT_MS } from '../../src/peers/core/timing.ts';

const CLOSED = { reason: 'LinkUnreachable', message: 'the connection was closed' };
const TIMED_OUT = { type: 'unanswered', detail: 'no reply' };
const REFUSED = { type: 'unanswered', detail: 'port unreachable' };

/**
 * Carries links and polls between nodes, whose address is their name. A node is `{ process, accept?, answer }`.
 *
 * A cut from A to B stops whatever A starts, as a firewall would; B may still reach A. Frames on a cut connection are
 * held back and arrive when it heals, as TCP's would.
 */
export class Network {
  nodes = new Map();
  /** The share of polls that are lost. */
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

  /** `cut` is undefined, `link` for the link's port alone, or `all`. */
  route(from, to) {
    const key = `${from} ${to}`;
    if (!this.#routes.has(key)) this.#routes.set(key, { cut: undefined, delayMs: 5, bytesPerMs: Infinity });
    return this.#routes.get(key);
  }

  cut(from, to, what = 'all') {
    this.route(from, to).cut = what;
  }

  heal(from, to) {
    this.route(from, to).cut = undefined;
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
    return ({ host: to }, name, type, done) => {
      this.traffic.queries++;
      const route = this.route(from, to);
      const node = this.nodes.get(to);
      const lost = route.cut === 'all' || node?.process.state === 'paused' || this.#random.chance(this.loss);
      const reply = lost ? TIMED_OUT : node ? (node.answer(name, type) ?? TIMED_OUT) : REFUSED;
      const ms = reply === TIMED_OUT ? POLL_TIMEOUT_MS : 2 * route.delayMs;
      this.#clock.after(ms, () => process.deliver(() => done(reply)));
    };
  }

  dialler(from, process) {
    return ({ host: to }, handler) => {
      const route = this.route(from, to);
      const dialling = { process, handler };
      const listening = { process: undefined, handler: undefined };
      const channel = this.#channel(route, dialling, listening);
      // TCP, then TLS: two round trips.
      this.#clock.after(4 * route.delayMs, () => {
        const node = this.nodes.get(to);
        if (route.cut) return;
        if (!node?.accept) return process.deliver(() => dialling.handler?.closed(CLOSED));
        node.process.deliver(() => {
          if (!dialling.handler || process.state === 'dead') return;
          listening.process = node.process;
          listening.handler = node.accept(this.#channel(route, listening, dialling));
          process.deliver(() => dialling.handler?.opened());
        });
      });
      return channel;
    };
  }

  #channel(route, near, far) {
    const held = [];
    let arrivesAt = 0;
    const carry = (arrive, bytes = 0) => {
      if (route.cut || held.length > 0) return void held.push(arrive);
      arrivesAt = Math.max(arrivesAt, this.#clock.now() + route.delayMs) + bytes / route.bytesPerMs;
      this.#clock.after(arrivesAt - this.#clock.now(), () => far.process?.deliver(arrive));
    };
    const pipe = {
      sender: near.process,
      release: () => route.cut || held.splice(0).map((arrive) => carry(arrive)),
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
